"""A scene in three dimensions as a camera sees it: a flat scene, which any painter can draw.

Depth shows in four ways. Far agents are smaller and paler, near ones cover them, each casts a
shadow on the floor, and the box around them is drawn in perspective.
"""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_hex, to_rgb
from matplotlib.ticker import MaxNLocator

from mesa_rc.checks import Array
from mesa_rc.plots.scene import Layer, Scene, lines

DISTANCE = 3.0  # from the camera to the box's centre, in radii of the box
HAZE = 0.75  # the share of white in the colour of the farthest agents
GRID, EDGE, SHADOW = "#e3e6ea", "#9aa3af", "#d3d7dd"
#: Where "x", "y" and "z" stand, in shares of the box: each just outside an edge along its axis.
NAME_PLACES = np.array([[0.5, -0.05, -0.05], [1.05, 0.5, -0.05], [-0.05, -0.05, 0.5]])


class Viewpoint(NamedTuple):
    """Where the camera stands (rad). At (0, 0) it looks along y, with x to the right and z up."""

    azimuth: float = 0.5  # anticlockwise around the z axis
    elevation: float = 0.4  # above the xy plane


class Lens:
    """Looks at the centre of a box, given as its (2, 3) corners."""

    def __init__(self, corners: Array, viewpoint: Viewpoint) -> None:
        self.centre = corners.mean(axis=0)
        self.radius = float(np.linalg.norm(corners[1] - corners[0])) / 2
        (sin_a, sin_e), (cos_a, cos_e) = np.sin(viewpoint), np.cos(viewpoint)
        right, towards = [cos_a, sin_a, 0], [sin_a * cos_e, -cos_a * cos_e, sin_e]
        self.axes = np.array([right, np.cross(towards, right), towards])

    def nearness(self, points: Array) -> Array:
        """From -1 for the farthest place that the box can reach, to 1 for the nearest."""
        return (points - self.centre) @ self.axes[2] / self.radius

    def place(self, points: Array) -> Array:
        """Find (N, 3) points in the picture, as (N, 2). Lengths at the centre keep their size."""
        magnified = DISTANCE / (DISTANCE - self.nearness(points))
        return (points - self.centre) @ self.axes[:2].T * magnified[:, None]


def project(scene: Scene, viewpoint: Viewpoint) -> Scene:
    """Flatten a scene whose corners have three coordinates. It then fits from any viewpoint."""
    lens, floor = Lens(scene.corners, viewpoint), scene.corners[0, 2]
    solid = [layer for layer in scene.layers if "z" in layer]
    shadows = [_shadows(layer, lens, floor) for layer in solid if layer["kind"] == "agents"]
    grid, *box = _box(scene.corners, lens)
    layers = [grid, *shadows, *box, *(_flat(layer, lens) for layer in solid)]
    reach = lens.radius * DISTANCE / np.sqrt(DISTANCE**2 - 1)  # of the sphere around the box
    return Scene(layers, np.array([[-reach, -reach], [reach, reach]]), in_perspective=True)


def _points(layer: Layer, prefix: str = "") -> Array:
    return np.column_stack([layer[prefix + axis] for axis in "xyz"])


def _flat(layer: Layer, lens: Lens) -> Layer:
    flat = {key: value for key, value in layer.items() if key not in ("z", "from_z", "direction")}
    points = _points(layer)
    if layer["kind"] == "lines":
        flat["from_x"], flat["from_y"] = lens.place(_points(layer, "from_")).T
    if layer["kind"] == "agents":
        far_to_near = np.argsort(lens.nearness(points))
        points, direction = points[far_to_near], layer["direction"][far_to_near]
        nearness = lens.nearness(points)
        dx, dy = (lens.place(points + 1e-3 * lens.radius * direction) - lens.place(points)).T
        pale = to_hex(HAZE + (1 - HAZE) * np.array(to_rgb(layer["colour"])))
        flat |= {
            "angle": np.arctan2(dy, dx),
            # Perspective alone would change their size too little to be read.
            "scale": layer.get("scale", 1) * 2 ** (0.8 * nearness),
            "tint": np.interp(nearness, [-0.6, 0.4], [1, 0]),
            "tint_colour": pale,
            "label": layer["label"] and f"{layer['label']}, paler when far",
        }
    flat["x"], flat["y"] = lens.place(points).T
    return flat


def _shadows(layer: Layer, lens: Lens, floor: float) -> Layer:
    x, y = lens.place(_points(layer | {"z": np.full(len(layer["z"]), floor)})).T
    look = {"kind": "agents", "shape": "dot", "scale": 0.7, "colour": SHADOW}
    return look | {"x": x, "y": y, "angle": np.zeros(len(x))}


def _box(corners: Array, lens: Lens) -> list[Layer]:
    """Draw a grid on the floor, which shows a flock's travel; the edges; and the axes' names."""
    low, high = corners
    rules = []
    for axis in (0, 1):
        for value in MaxNLocator(6).tick_values(low[axis], high[axis]):
            if low[axis] < value < high[axis]:
                ends = corners.copy()
                ends[:, axis], ends[:, 2] = value, low[2]
                rules.append(ends)
    vertices = np.array([*product(*corners.T)])
    edges = [pair for pair in combinations(vertices, 2) if np.sum(pair[0] != pair[1]) == 1]
    x, y = lens.place(low + (high - low) * NAME_PLACES).T
    grid, frame = _thin_lines(np.array(rules), lens, GRID), _thin_lines(np.array(edges), lens, EDGE)
    return [grid, frame, {"kind": "names", "x": x, "y": y, "texts": [*"xyz"]}]


def _thin_lines(ends: Array, lens: Lens, colour: str) -> Layer:
    return lines(lens.place(ends[:, 0]), lens.place(ends[:, 1]), "", colour) | {"width": 1}
