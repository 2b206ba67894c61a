"""What an observer can see of a swarm."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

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
    def arrays(self) -> list[Array]:
        """All that is seen of the agents: the fields, any third dimension, and the columns."""
        return [a for a in (*self[:7], *self.columns.values()) if a is not None]

    def take(self, rows: np.ndarray) -> "Track":
        """Copy some rows, given by their numbers."""
        ids = None if self.ids is None else self.ids[rows]
        return self.with_arrays([array[rows] for array in self.arrays])._replace(ids=ids)

    def with_arrays(self, arrays: Sequence[Array]) -> "Track":
        """Make a track like this one, from a value for each of its `arrays`."""
        names = [name for name in self._fields[:7] if getattr(self, name) is not None]
        columns = dict(zip(self.columns, arrays[len(names) :], strict=True))
        return self._replace(**dict(zip(names, arrays, strict=False)), columns=columns)  # type: ignore[arg-type]

    @property
    def position(self) -> Array:
        """The positions as one array of shape (T, 2 or 3, agents)."""
        return np.stack([a for a in (self.x, self.y, self.z) if a is not None], axis=1)

    @property
    def velocity(self) -> Array:
        """The velocities as one array of shape (T, 2 or 3, agents)."""
        return np.stack([a for a in (self.vx, self.vy, self.vz) if a is not None], axis=1)


type Tracks = Mapping[str, Track]  # by species


def joined(tracks: list[Track]) -> Track:
    """Put tracks one after another, with NaN where there were fewer agents than at most."""
    width = max(track.x.shape[1] for track in tracks)
    ends = np.cumsum([len(track.x) for track in tracks]).tolist()

    def stacked(pieces: Sequence[Any]) -> Array:
        array = np.full((ends[-1], width), np.nan)
        for piece, end in zip(pieces, ends, strict=True):
            array[end - len(piece) : end, : piece.shape[1]] = piece
        return array

    arrays = [stacked(rows) for rows in zip(*(track.arrays for track in tracks), strict=True)]
    ids = None if tracks[0].ids is None else stacked([track.ids for track in tracks])
    return tracks[0].with_arrays(arrays)._replace(ids=ids)
