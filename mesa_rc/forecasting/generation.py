"""Generation in closed loop: a reservoir whose readout gives the next row is fed that output."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from mesa_rc.checks import Array
from mesa_rc.parallel import one_blas_thread
from mesa_rc.readout.loop import close_loop
from mesa_rc.readout.ridge import Readout
from mesa_rc.reservoirs.base import Reservoir

INPUT_SPREAD = 0.35  # The deviation of the inputs: swarms take them as angles.
VALID_ERROR = 0.4  # in deviations of the series
FEWEST_ROWS = 48
RECENT_ROWS = 5000  # Only these choose a loop and outline its attractor, which bounds the cost.
LAGS = (0, 1, 2, 4, 8, 16)  # of a delay embedding
LEAST_RADIUS = 0.3 * INPUT_SPREAD
PATIENCE, WARM_UP_ROWS = 100, 300


def valid_steps(errors: Array, spread: Array) -> Array:
    """For errors (runs, steps, D), how many steps each run takes before it strays.

    A run has strayed once the root mean square of its errors, each in units of its column's
    deviation `spread`, exceeds 0.4.
    """
    strayed = np.sqrt(np.mean((errors / spread) ** 2, axis=2)) > VALID_ERROR
    return np.where(strayed.any(axis=1), strayed.argmax(axis=1), errors.shape[1])


def spread_of(y: Array) -> Array:
    """The deviation of each column, or 1 for a constant."""
    spread = y.std(axis=0)
    return np.where(spread > 0, spread, 1.0)


def scaled(y: Array) -> tuple[Array, Array, Array, tuple[float, float]]:
    """The inputs `(y - centre) / scale`, the centre, the scale, and bounds for a loop's outputs."""
    centre, scale = y.mean(axis=0), spread_of(y) / INPUT_SPREAD
    u = (y - centre) / scale
    margin = 0.1 * np.ptp(u)
    return u, centre, scale, (float(u.min() - margin), float(u.max() + margin))


class Attractor:
    """The states that rows u have visited, as points of a delay embedding.

    A state is off the attractor if it is twice as far from all of them as any of the last fifth
    was from those before, and at least 0.3 deviations.
    """

    def __init__(self, u: Array) -> None:
        self.lags = LAGS[: -(-len(LAGS) // u.shape[1])]
        points = self._embedded(u)
        earlier, later = np.split(points, [len(points) * 4 // 5])
        novelty = KDTree(earlier).query(later)[0].max()
        self.tree = KDTree(points)
        self.radius = max(2 * novelty, LEAST_RADIUS * points[0].size ** 0.5)

    def holds(self, rows: Array) -> np.ndarray:
        """Whether each row is on the attractor, but the first few, which lack a past."""
        distances, _ = self.tree.query(self._embedded(rows), distance_upper_bound=self.radius)
        return np.isfinite(distances)

    def neighbour(self, rows: Array, rank: int) -> int:
        """The row of u whose state is nearest (rank 0), or next nearest, to that after `rows`."""
        _, (index,) = self.tree.query(self._embedded(rows)[-1], [rank % self.tree.n + 1])
        return int(index) + self.lags[-1]

    def _embedded(self, rows: Array) -> Array:
        return np.hstack([rows[self.lags[-1] - lag : len(rows) - lag] for lag in self.lags])


@dataclass(frozen=True)
class Generator:
    """A reservoir at its start, and a readout of the next row of `(y - centre) / scale`."""

    reservoir: Reservoir
    readout: Readout
    centre: Array
    scale: Array
    bounds: tuple[float, float]

    @one_blas_thread()
    def run(self, y: Array, n_steps: int) -> tuple[Array, list[int]]:
        """The rows (n_steps, D) that follow y, and the steps at which the loop was restarted.

        Off the attractor a readout has learnt nothing. A loop that does not come back within 100
        steps, or hits a bound out there, is cut where it left, and goes on from a nearby row of y:
        from another each time, or it would repeat itself.
        """
        past = (y - self.centre) / self.scale
        known = past[-RECENT_ROWS:]
        attractor, reservoir = Attractor(known), self.reservoir.fresh()
        reservoir.run(past[:-1])
        rows, restarts, away = list[Array](), list[int](), past[:0]
        while len(rows) < n_steps:
            past = np.vstack([past[-LAGS[-1] - 1 :], away])
            new = close_loop(reservoir, self.readout, past[-1], PATIENCE, bounds=self.bounds)
            past, new = np.vstack([past, new]), np.vstack([away, new])
            held = attractor.holds(past)[-len(new) :]
            lost = np.logical_or.accumulate(np.isin(new, self.bounds).any(axis=1) & ~held)
            kept, away = np.split(new, [np.flatnonzero(held & ~lost).max(initial=-1) + 1])
            rows.extend(kept)
            past = past[: len(past) - len(away)]
            if len(rows) < n_steps and (lost.any() or len(away) >= PATIENCE):
                end = attractor.neighbour(past, len(restarts)) + 2
                past, away = known[:end][-WARM_UP_ROWS:], away[:0]
                reservoir.reset()
                reservoir.run(past[:-1])
                restarts.append(len(rows))
                rows.append(past[-1])
        return np.array(rows[:n_steps]) * self.scale + self.centre, restarts
