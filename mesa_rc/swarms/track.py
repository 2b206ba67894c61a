"""What an observer can see of a swarm."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from mesa_rc.checks import Array

#: The arrays that every track has.
FIELDS = ("x", "y", "vx", "vy", "heading")


class Arena(NamedTuple):
    """Where agents move: from 0 to `width` in x, and from 0 to `height` in y.

    Attributes
    ----------
    edges : {"open", "walls", "torus", "flipped"}
        "flipped" is a torus whose left and right edges turn y into `height` - y (Fig. 3.3).
    width, height : float
        Infinite on the open plane.
    travels : bool
        Whether the group as a whole moves on, so that an observer has to follow it.
    depth : float
        The size in z. Infinite in the open, and in two dimensions.

    Examples
    --------
    >>> Arena("torus", 100.0, 50.0)
    Arena(edges='torus', width=100.0, height=50.0, travels=True, depth=inf)
    """

    edges: Literal["open", "walls", "torus", "flipped"] = "open"
    width: float = math.inf
    height: float = math.inf
    travels: bool = True
    depth: float = math.inf


class Track(NamedTuple):
    """The agents of one species, sampled once for each input.

    Attributes
    ----------
    x, y, vx, vy, heading : ndarray of shape (T, agents)
        Positions, velocities and headings (rad). NaN marks an agent that is absent.
    z, vz : ndarray of shape (T, agents), or None
        The third dimension, where there is one.
    arena : Arena
    columns : mapping of str to ndarray of shape (T, agents)
        The columns that the model names in `tracked`.
    ids : ndarray of shape (T, agents), or None
        The `unique_id` of the agent in each place, since a death moves another into its place.
        None where each place keeps to one agent.

    Examples
    --------
    >>> track = Track(*np.ones((5, 3, 10)))
    >>> track.vx.mean(axis=1)
    array([1., 1., 1.])
    """

    x: Array
    y: Array
    vx: Array
    vy: Array
    heading: Array
    z: Array | None = None
    vz: Array | None = None
    arena: Arena = Arena()
    columns: Mapping[str, Array] = {}
    ids: Array | None = None

    @property
    def position(self) -> Array:
        """The positions as one array of shape (T, 2 or 3, agents)."""
        return np.stack([a for a in (self.x, self.y, self.z) if a is not None], axis=1)

    @property
    def velocity(self) -> Array:
        """The velocities as one array of shape (T, 2 or 3, agents)."""
        return np.stack([a for a in (self.vx, self.vy, self.vz) if a is not None], axis=1)


type Tracks = Mapping[str, Track]  # by species
