"""An imperfect observer: the track of a swarm as a camera and its tracker would report it.

An error is a hash of the seed, the row and the agent. So it does not depend on how a signal is cut
into pieces, and the number of rows so far is all the random state there is.
"""

import functools
import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array, Snapshot
from mesa_rc.compiled import inlined, kernel
from mesa_rc.observation.geometry import gaps
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.swarms.track import Track

type Headings = Callable[[Array, Array], Array]  # from vx and vy

SPACING_ROWS = 10  # of the warm-up, in which the spacing is measured
BITS = 16  # of a hash that pick one Gaussian error, so that a hash gives four
_GOLDEN, _A, _B = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


class TrackerParameters(Parameters):
    tracking_error: float = parameter(
        0.0,
        "Gaussian error of what is seen, as a share of the spacing and of the speed.",
        0,
        10,
        (0, 0.1),
    )
    missed: float = parameter(
        0.0, "Share of the agents that go unseen in a row, at random.", 0, 1, (0, 0.5)
    )


class Tracker:
    """Adds errors to the rows of one species, which it must be given in order, each once.

    With `fills_gaps`, a missed agent is reported as it was last seen, and otherwise as absent.
    """

    def __init__(self, values: TrackerParameters, key: int, fills_gaps: bool) -> None:
        self.error, self.missed = values.tracking_error, values.missed
        self.key, self.fills_gaps = key, fills_gaps and values.missed > 0
        #: The deviation of the error for each of `_fields`.
        self.deviations = np.empty(0)
        self.n_rows = np.zeros(1, np.int64)  # an array, so that compiled code can count on
        self.last_seen = np.empty((0, 0))

    def fit(self, track: Track, duration: float) -> Self:
        """Fix the errors' scales from a warm-up, in which each input lasts for this time.

        A speed under one spacing for each input counts as that, so that tiny motions gain nothing.
        """
        if np.isnan(track.vx).all():
            raise ValueError(
                "the observer's errors are scaled to a warm-up, in which no agent lived"
            )
        n_axes, spacing = 2 + (track.z is not None), _spacing(track)
        speed = max(_root_mean_square(track.velocity) * math.sqrt(n_axes), spacing / duration)
        columns = map(_root_mean_square, track.columns.values())
        self.deviations = self.error * np.array([*[spacing] * n_axes, *[speed] * n_axes, *columns])
        return self

    def __call__(self, track: Track, headings: Headings | None) -> Track:
        """Give the track as it is seen. Without `headings`, nothing may read those."""
        values, n_axes = np.array(_fields(track), float), 2 + (track.z is not None)
        if len(values) != len(self.deviations):
            raise ValueError("the swarm's dimensions or tracked columns differ from its warm-up's")
        add_errors(*self.arguments, values)
        if self.fills_gaps and values.size:
            values = self._filled(values, track)
        (x, y, *z), (vx, vy, *vz) = values[:n_axes], values[n_axes : 2 * n_axes]
        heading = headings(vx, vy) if headings else track.heading
        return track.with_arrays([x, y, vx, vy, heading, *z, *vz, *values[2 * n_axes :]])

    @property
    def arguments(self) -> tuple[int, NDArray[np.int64], Array, float, NDArray[np.float32]]:
        """The first arguments of `add_errors`."""
        return self.key, self.n_rows, self.deviations, self.missed, _quantiles()

    def snapshot(self) -> Snapshot:
        return {name: getattr(self, name).copy() for name in ("deviations", "n_rows", "last_seen")}

    def restore(self, snapshot: Snapshot) -> None:
        self.deviations = np.array(snapshot["deviations"], float).ravel()
        self.n_rows = np.array(snapshot["n_rows"], np.int64).reshape(1)
        self.last_seen = np.array(snapshot["last_seen"], float)

    def _filled(self, values: Array, track: Track) -> Array:
        """Repeat each missed agent's last values. At first, those are where it truly is."""
        if self.last_seen.shape != values[:, 0].shape:
            self.last_seen = np.array([field[0] for field in _fields(track)])
        missed = np.isnan(values).all(axis=0) & ~np.isnan(track.vx)
        source = np.maximum.accumulate(~missed * np.arange(1, len(missed) + 1)[:, None])
        known = np.concatenate([self.last_seen[:, None], values], axis=1)
        values = np.ascontiguousarray(np.take_along_axis(known, source[None], axis=1))
        self.last_seen = values[:, -1].copy()
        return values


def _fields(track: Track) -> list[Array]:
    """The positions, the velocities and the tracked columns."""
    motion = track.x, track.y, track.z, track.vx, track.vy, track.vz
    return [field for field in (*motion, *track.columns.values()) if field is not None]


def _spacing(track: Track) -> float:
    """The median distance to the nearest neighbour.

    Agents that lie on top of each other, or a lone one, must not get a perfect observer: they have
    the extent of their motion as a spacing or, if they never move, 1.
    """
    position = track.position
    if np.isnan(position).all():  # a Mesa model that shows headings alone
        return 0.0
    rows = np.unique(np.linspace(0, len(position) - 1, SPACING_ROWS).astype(int))
    distances = np.concatenate([gaps(position[t], track.arena) for t in rows])
    if distances.any():
        return float(np.median(distances) or np.median(distances[distances > 0]))
    return float(np.nanstd(position, axis=(0, 2)).max()) or 1.0


def _root_mean_square(values: Array) -> float:
    present = values[~np.isnan(values)]
    return math.sqrt(np.square(present).sum() / max(present.size, 1))


@functools.cache
def _quantiles() -> NDArray[np.float32]:
    """Equally likely values of a standard Gaussian. To pick one is far quicker than to draw one."""
    n, quantile = 2**BITS, NormalDist().inv_cdf
    return np.array([quantile((k + 0.5) / n) for k in range(n)], np.float32)


@inlined
def _hash(state: np.uint64, count: int) -> np.uint64:
    """The output of SplitMix64 (Steele, Lea and Flood 2014), `count` steps on from a state."""
    z = state + _GOLDEN * np.uint64(count + 1)
    z = (z ^ (z >> np.uint64(30))) * _A
    z = (z ^ (z >> np.uint64(27))) * _B
    return z ^ (z >> np.uint64(31))


@kernel
def add_errors(
    key: int,
    n_rows: NDArray[np.int64],
    deviations: Array,
    missed: float,
    quantiles: NDArray[np.float32],
    values: Array,
) -> None:
    """Add errors to (fields, T, agents) values in place, with NaN for a missed agent.

    An agent is known by its rank among those present, as empty places depend on the piece.
    """
    n_fields, n_agents = len(values), values.shape[2]
    rank, bits = np.empty(n_agents, np.int64), np.empty(n_agents, np.uint64)
    for t in range(values.shape[1]):
        row = _hash(np.uint64(key), n_rows[0])
        n_rows[0] += 1
        n_present = 0
        for a in range(n_agents):
            rank[a] = n_present
            n_present += not math.isnan(values[3, t, a])  # a velocity, in any dimension
        for field in range(n_fields):
            if field % (64 // BITS) == 0:
                stream = _hash(row, field + 1)
                for a in range(n_agents):
                    bits[a] = _hash(stream, rank[a])
            shift, deviation = np.uint64(BITS * field % 64), deviations[field]
            for a in range(n_agents):
                chosen = (bits[a] >> shift) & np.uint64(2**BITS - 1)
                values[field, t, a] += deviation * quantiles[chosen]
        stream = _hash(row, 0)
        for a in range(n_agents if missed else 0):
            if np.int64(_hash(stream, rank[a]) >> np.uint64(11)) < missed * 2.0**53:
                for field in range(n_fields):
                    values[field, t, a] = np.nan
