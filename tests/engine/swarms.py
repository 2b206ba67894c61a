"""What the engine's tests share."""

import numpy as np

from mesa_rc import SwarmModel

SIZE = np.array([10.0, 8.0, 6.0])
#: Each kind of edge, in each number of dimensions that has it.
SPACES = [(edges, d) for d in (2, 3) for edges in ("torus", "walls", "open")] + [("flipped", 2)]


def swarm(Agent, edges="torus", dimensions=2, **attributes):
    sides = dict(zip(("width", "height", "depth")[:dimensions], SIZE.tolist(), strict=False))
    space = {"edges": edges, "dimensions": dimensions}
    return type("Swarm", (SwarmModel,), {"Agent": Agent} | space | sides | attributes)


def shortest(start, points, edges):
    """The vectors from a point to others, by trying each of their images."""
    size, d = SIZE[: len(start)], len(start)
    images = [points]
    for laps in np.ndindex((3,) * d) if edges in ("torus", "flipped") else ():
        laps = np.array(laps) - 1
        is_mirrored = edges == "flipped" and laps[0]
        images.append((points * [1, -1] + [0, size[1]] if is_mirrored else points) + laps * size)
    offsets = np.array(images) - start
    return offsets[np.linalg.norm(offsets, axis=2).argmin(axis=0), np.arange(len(points))]
