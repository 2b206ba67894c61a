"""Tracked agents as arrays, with a row for each frame and a column for each agent."""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mesa_rc.checks import LARGEST_VALUE, Array, require_memory
from mesa_rc.swarms.track import Track

type Rows = NDArray[np.intp]

#: What a tracker may measure of an agent.
MEASURES = ("x", "y", "z", "longitude", "latitude", "vx", "vy", "vz", "heading")
EARTH_RADIUS = 6_371_000.0  # m


@dataclass(frozen=True, eq=False)
class Agents:
    """The frames of a recorded swarm. `agents[t]` is one frame, as `RecordedReadout.step` takes it.

    Attributes
    ----------
    measures : dict of ndarray of shape (frames, columns)
        Some of x, y, z, longitude, latitude, vx, vy, vz and heading (rad). NaN marks an absence.
    identity : ndarray of shape (frames, columns), or None
        Who is in each column, as an index into `names`; -1 for an agent that was not recognised.
        An agent keeps its column, and a newcomer may take it once that agent has left for good.
    names : tuple
    """

    measures: dict[str, Array]
    identity: NDArray[np.int32] | None = None
    names: tuple[str, ...] = ()

    @classmethod
    def in_columns(cls, measures: Mapping[str, Array], names: Iterable[object] = ()) -> Self:
        """Take arrays (frames, agents), in which an infinite value is an absence too."""
        arrays = {name: _finite(values) for name, values in measures.items()}
        n_frames, n_agents = next(iter(arrays.values())).shape
        identity = np.broadcast_to(np.arange(n_agents, dtype=np.int32), (n_frames, n_agents))
        return cls(arrays, identity, tuple(map(str, [*names] or range(n_agents))))

    @classmethod
    def in_rows(
        cls,
        measures: Mapping[str, Array],
        frame_of: Rows,
        n_frames: int,
        who: Rows,
        names: Sequence[str],
    ) -> Self:
        """Take a value for each detection. `who` indexes `names`, and is -1 where unknown."""
        column_of = _assign_columns(frame_of, who, len(names))
        shape = n_frames, int(column_of.max()) + 1
        require_memory(8 * len(measures) * math.prod(shape), "so many frames and agents")

        def spread(values: np.ndarray, absent: float | np.int32) -> np.ndarray:
            grid = np.full(shape, absent)
            grid[frame_of, column_of] = values
            return grid

        arrays = {name: _finite(spread(values, np.nan)) for name, values in measures.items()}
        return cls(arrays, spread(who, np.int32(-1)) if names else None, tuple(names))

    @classmethod
    def in_turn(cls, parts: Sequence["Agents"]) -> Self:
        """Put recordings of the same measures one after another."""
        width = max(part.width for part in parts)

        def stacked(arrays: list[np.ndarray], absent: float) -> np.ndarray:
            pad = partial(np.pad, constant_values=absent)
            return np.vstack([pad(a, [(0, 0), (0, width - a.shape[1])]) for a in arrays])

        measures = {n: stacked([p.measures[n] for p in parts], np.nan) for n in parts[0].measures}
        names = list(dict.fromkeys(name for part in parts for name in part.names))
        if any(part.identity is None for part in parts):
            return cls(measures)
        code = {name: k for k, name in enumerate(names)}
        renumbered = [np.array([*map(code.get, p.names), -1], np.int32)[p.identity] for p in parts]
        return cls(measures, stacked(renumbered, -1), tuple(names))

    @property
    def width(self) -> int:
        """The number of columns."""
        return next(iter(self.measures.values())).shape[1]

    @property
    def present(self) -> NDArray[np.bool_]:
        """Where an agent was seen, as (frames, columns)."""
        return ~np.isnan(next(iter(self.measures.values())))

    def __len__(self) -> int:
        return len(next(iter(self.measures.values())))

    @overload
    def __getitem__(self, rows: int) -> dict[str, np.ndarray]: ...
    @overload
    def __getitem__(self, rows: slice | Rows) -> Self: ...
    def __getitem__(self, rows: int | slice | Rows) -> Self | dict[str, np.ndarray]:
        measures = {name: values[rows] for name, values in self.measures.items()}
        who = None if self.identity is None else self.identity[rows]
        if isinstance(rows, slice) or np.ndim(rows):
            return replace(self, measures=measures, identity=who)
        return measures if who is None else {"id": np.array([*self.names, None])[who]} | measures

    def __str__(self) -> str:
        counts = self.present.sum(axis=1)
        if self.names:
            what = f"{len(self.names):,} agent{'s' * (len(self.names) > 1)}"
        else:
            what = f"up to {counts.max(initial=0):,} agents without identities"
        measures = ", ".join(self.well_known().measures)
        return f"{what} ({measures}; {counts.mean():,.1f} seen in a mean frame)"

    def well_known(self) -> Self:
        """Leave out measures that are never known, and velocities that positions give more often.

        The two kinds of velocity cannot be mixed, as their units differ.
        """
        known = {m: values for m, values in self.measures.items() if not np.isnan(values).all()}
        place = known.get("x", known.get("longitude"))
        if place is not None and "vx" in known and self.identity is not None:
            seen = ~np.isnan(place) & (self.identity >= 0)
            followed = seen[1:] & seen[:-1] & (np.diff(self.identity, axis=0) == 0)
            axes = ("vx", "vy", "vz")[: 2 + ("z" in known)]
            stated = ~np.isnan(sum(known.get(axis, np.nan) for axis in axes))
            if stated.sum() < followed.sum():
                known = {m: values for m, values in known.items() if m not in ("vx", "vy", "vz")}
        return replace(self, measures=known or self.measures)

    @property
    def y_is_up(self) -> bool:
        """Whether agents move along x and z and hardly along y, as motion capture often has it."""
        if not {"y", "z"} <= self.measures.keys():
            return False
        same = True if self.identity is None else np.diff(self.identity, axis=0) == 0
        y, z = (np.nansum(np.abs(np.diff(self.measures[a], axis=0)) * same) for a in "yz")
        return bool(y < z / 2)

    def positions(self, rows: Rows, origin: Sequence[float] | None = None) -> Array:
        """Give (2 or 3, rows, columns). Degrees become metres east and north of `origin`."""
        axes = [self.measures[name][rows] for name in ("x", "y", "z") if name in self.measures]
        if "longitude" in self.measures:
            longitude, latitude = origin or self.origin
            east = (self.measures["longitude"][rows] - longitude + 180) % 360 - 180
            north = self.measures["latitude"][rows] - latitude
            metres = math.radians(EARTH_RADIUS)
            axes = [east * metres * math.cos(math.radians(latitude)), north * metres, *axes]
        positions = np.array(axes) if axes else np.full((2, len(rows), self.width), np.nan)
        positions[:, np.isnan(positions).any(axis=0)] = np.nan
        return positions

    @property
    def origin(self) -> tuple[float, ...]:
        """The longitude and latitude of the westernmost agent in the first frame that has one."""
        if "longitude" not in self.measures:
            return ()
        longitude, latitude = self.measures["longitude"], self.measures["latitude"]
        known = ~np.isnan(longitude + latitude)
        t = known.any(axis=1).argmax()
        first = np.where(known[t], longitude[t], np.inf).argmin()
        return float(longitude[t, first]), float(latitude[t, first])

    @property
    def has_speeds(self) -> bool:
        """Whether velocities were measured, or follow from the positions of known agents."""
        followed = self.identity is not None and self.measures.keys() != {"heading"}
        return "vx" in self.measures or followed

    def track(
        self,
        rows: Rows,
        elapsed: Array,
        origin: Sequence[float] | None = None,
        y_is_up: bool = False,
    ) -> Track:
        """Complete some frames, each `elapsed` steps after the one before it, to a `Track`.

        What was not measured follows from what was: a velocity from the last frame's position,
        or else from the heading, and a heading from the horizontal velocity. The rest is NaN.
        """
        given = {name: values[rows] for name, values in self.measures.items()}
        position = self.positions(rows, origin)
        velocity = np.full_like(position, np.nan)
        if "vx" in given:
            for axis, name in zip(velocity, ("vx", "vy", "vz"), strict=False):
                axis[:] = given.get(name, np.nan)
        elif self.identity is not None and self.has_speeds:
            before, who = np.maximum(rows - 1, 0), self.identity[rows]
            move = (position - self.positions(before, origin)) / elapsed[:, None]
            followed = (who >= 0) & (who == self.identity[before]) & np.isfinite(elapsed)[:, None]
            velocity = np.where(followed, move, np.nan)
        elif "heading" in given:
            velocity[:2] = np.cos(given["heading"]), np.sin(given["heading"])
        vx, vy = velocity[:2]
        if (heading := given.get("heading")) is None:
            across = -velocity[2] if y_is_up else vy
            heading = np.where((vx != 0) | (across != 0), np.arctan2(across, vx), np.nan)
        z, vz = (position[2], velocity[2]) if len(position) == 3 else (None, None)
        return Track(position[0], position[1], vx, vy, heading, z, vz)


def _finite(values: ArrayLike) -> Array:
    array = np.asarray(values, float)
    return np.where(np.abs(array) <= LARGEST_VALUE, array, np.nan)


def _assign_columns(frame_of: Rows, who: Rows, n_names: int) -> Rows:
    """Give each identity a column from its first frame to its last, and the unknown ones the rest.

    Columns are used again, since a crowd or a broken track has many more identities than agents.
    """
    first, last = np.full(n_names + 1, frame_of.max()), np.zeros(n_names + 1, np.intp)
    np.minimum.at(first, who, frame_of)
    np.maximum.at(last, who, frame_of)
    columns = np.zeros(n_names + 1, np.intp)
    taken: list[tuple[int, int]] = []  # a heap of (last frame, column)
    for k in np.argsort(first[:-1], kind="stable"):
        columns[k] = heapq.heappop(taken)[1] if taken and taken[0][0] < first[k] else len(taken)
        heapq.heappush(taken, (last[k], columns[k]))
    column_of = columns[who]
    unknown = np.flatnonzero(who < 0)
    unknown = unknown[np.argsort(frame_of[unknown], kind="stable")]
    frames = frame_of[unknown]
    column_of[unknown] = len(taken) + np.arange(len(frames)) - frames.searchsorted(frames)
    return column_of
