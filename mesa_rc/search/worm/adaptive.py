"""The adaptive worm: the paper's, with its five future works and a crawl back."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.search.space import Point
from mesa_rc.search.worm.evaluator import Evaluator
from mesa_rc.search.worm.surrogate import GaussianProcess, to_levels

#: Scores points, given by name and as unit coordinates. Higher is more worth probing.
type Acquisition = Callable[[list[Point], Array], Array]

N_RAYS = 64
SPREADS = (0.4, 0.2, 0.1, 0.03)  # in steps, for each round of closing in

FIRST_STEP, MIN_STEP, MAX_STEP = 0.35, 0.12, 0.3  # shares of each dimension's range
OVERSHOOT = 1.3  # the step, over the estimated distance to the target
MIN_SIGHT = math.radians(72)  # the paper's
MAX_POINTS = 3
COST_EXPONENT = 0.7  # short of the target, a point's worth goes as its cost to minus this power
STALL = 0.05  # a probe that closes less than this share of the gap has got nowhere
SIZE_JUMP = 0.15  # how far past the largest size so far the worm then goes
MIN_CHANCE = 0.04  # a chance of meeting the target that is worth no probe, whatever the saving
TURN_ROUND = 0.8  # the worm turns round if what lies ahead has less of the best acquisition
TIE_BREAK = 5  # a saving in a lesser cost has to be this many times the tolerance
PATIENCE = 2  # misses after which a worm stops descending, if another has met the target
N_REFITS = 3  # the surrogate is random, so one fit that offers nothing is no reason to stop


@dataclass(frozen=True)
class Fan:
    """What lies within `step` of a worm's head, and `sight / 2` radians of its heading.

    Coordinates are those of the unit cube, so a step is a share of each dimension's range.
    """

    head: Array
    heading: Array
    step: float
    sight: float

    def all_round(self, share: float = 1) -> Self:
        """The full circle, out to a share of the space's diagonal but no less than a step."""
        step = max(self.step, share * math.sqrt(len(self.head)))
        return replace(self, step=step, sight=2 * math.pi)

    def confine(self, units: Array) -> Array:
        """Bring those of the points (n, dimensions) that lie outside the fan to its edge."""
        offsets = units - self.head
        lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
        along = offsets @ self.heading[:, None]
        sideways = offsets - along * self.heading
        across = np.linalg.norm(sideways, axis=1, keepdims=True)
        angles = np.minimum(np.arctan2(across, along), self.sight / 2)
        rays = np.cos(angles) * self.heading + np.sin(angles) * sideways / (across + 1e-12)
        return self.head + np.minimum(lengths, self.step) * rays

    def maximise(
        self, evaluator: Evaluator, acquisition: Acquisition, rng: np.random.Generator
    ) -> tuple[Point | None, float]:
        """The best point of the fan that is new and allowed, and its acquisition.

        It scatters points over the fan, then closes in on the leaders. Nothing is evaluated.
        """
        space = evaluator.space
        best, most, leaders = None, -math.inf, self.head[None]
        for spread in (None, *SPREADS):
            units = self._scatter(rng) if spread is None else self._near(leaders, spread, rng)
            points = space.from_unit(self.confine(units))
            points = [p for p in points if p not in evaluator and not space.forbids(p)]
            if not points:
                continue
            units = space.to_unit(points)
            scores = acquisition(points, units)
            order = np.argsort(-scores)
            if scores[order[0]] > most:
                best, most = points[order[0]], float(scores[order[0]])
            if best is not None:
                leaders = np.vstack([space.to_unit([best]), units[order[:3]], self.head])
        return best, most

    def _scatter(self, rng: np.random.Generator) -> Array:
        rays = rng.standard_normal((N_RAYS, len(self.head)))
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        return self.head + self.step * 2 ** rng.uniform(-6, 2, (N_RAYS, 1)) * rays

    def _near(self, leaders: Array, spread: float, rng: np.random.Generator) -> Array:
        centres = rng.choice(leaders, N_RAYS)
        # Each coordinate has a scale of its own, so that points slide along bounds and ridges.
        scales = spread * self.step * 2 ** rng.uniform(-7, 1, centres.shape)
        return centres + scales * rng.standard_normal(centres.shape)


class AdaptiveWorm:
    """Probes the most promising points of a fan that it reshapes at every move.

    A Gaussian process, the surrogate, predicts the error. Short of the target, a point is
    promising if the error is expected to fall there. After that, it is promising if it costs
    less than the winner and is likely to meet the target.
    """

    def __init__(
        self, evaluator: Evaluator, path: list[Point], tolerance: float, rng: np.random.Generator
    ) -> None:
        self.evaluator = evaluator
        self.space = evaluator.space
        self.path = path
        self.tolerance = tolerance
        self.rng = rng
        self.surrogate = GaussianProcess(self.space, rng)
        self.evaluated: list[Point] = []
        self.step = FIRST_STEP
        self.roughness = 0.0  # the running share of the changes in error that were a surprise
        self.misses = 0  # moves in a row that found nothing better
        self.stalled = False
        self.trust_radius = 1.0  # how far it looks when reducing the cost, as a share of the space
        self.explorations_left = len(self.space) - 1
        # As in the paper, the first heading favours the other dimensions over size.
        heading = 0.5 - self.space.to_unit(path)[0]
        heading[self.space.size_axis] = 0.3
        self.heading = heading / np.linalg.norm(heading)

    @property
    def sight(self) -> float:
        """The fan's width in radians, which grows with roughness and is all round after a miss."""
        return MIN_SIGHT + (1 if self.misses else self.roughness) * (2 * math.pi - MIN_SIGHT)

    @property
    def n_points(self) -> int:
        """How many points of the fan are evaluated, which grows with roughness."""
        return 1 + round(self.roughness * (MAX_POINTS - 1))

    def move(self) -> bool:
        """Probe a fan and move to its best point. False means that none was worth probing."""
        if not self.evaluated:
            self.evaluator.evaluate(self.path[0])
            self.evaluated.append(self.path[0])
            return True
        self._advance()  # the head may have failed its confirmation
        fan = Fan(self.space.to_unit(self.path[-1:])[0], self.heading, self.step, self.sight)
        n_evaluated = len(self.evaluated)
        try:
            for _ in range(self.n_points):
                if (point := self._choose(fan)) is None:
                    break
                self._evaluate(point)
        finally:
            self.misses = 0 if self._advance() else self.misses + 1
        self._set_step()
        return len(self.evaluated) > n_evaluated

    def _evaluate(self, point: Point) -> None:
        """Evaluate a point, and learn from how it differs from what the surrogate predicted."""
        head, there = self.space.to_unit([self.path[-1], point])
        expected = self.surrogate.predict(there[None])[0].mean()
        self.evaluator.evaluate(point)
        self.evaluated.append(point)
        level, before = self._level(point), self._level(self.path[-1])
        surprise = abs(level - expected) / (abs(level - before) + abs(expected - before) + 1e-9)
        self.roughness += (surprise - self.roughness) / 3
        self.stalled = level > (1 - STALL) * before
        if before < 0 < level and np.linalg.norm(there - head) > self.step:
            self.trust_radius *= 0.75

    def _advance(self) -> bool:
        """Move to the best point that this worm has evaluated, unless it is there already."""
        best = self._own_best()
        if best == self.path[-1]:
            return False
        self.path.append(best)
        before, after = self.space.to_unit(self.path[-2:])
        self.heading = (after - before) / np.linalg.norm(after - before)
        if self.evaluator.meets_target(best) != self.evaluator.meets_target(self.path[-2]):
            self.heading = -self.heading
        return True

    def _set_step(self) -> None:
        """Reach as far as the last slope needs to get to the target, and further when lost."""
        if self.misses:
            if not self.evaluator.meets_target(self.path[-1]):
                self.step = min(1.5 * self.step, math.sqrt(len(self.space)))
            return
        before, after = self.space.to_unit(self.path[-2:])
        level = self._level(self.path[-1])
        slope = abs(level - self._level(self.path[-2])) / np.linalg.norm(after - before)
        self.step = float(np.clip(OVERSHOOT * abs(level) / (slope + 1e-9), MIN_STEP, MAX_STEP))

    def _choose(self, fan: Fan) -> Point | None:
        result = self.evaluator.result()
        arrived = self.evaluator.meets_target(self._own_best())
        reducing_error = not result.found or (not arrived and self.misses < PATIENCE)
        cost = self.space.cost(result.best)
        points, levels = self._levels()
        failed = [e.worst_error == math.inf for e in result.evaluations]
        for _ in range(N_REFITS):
            self.surrogate.fit(self.space.to_unit(points), levels, failed, fan.head)
            if (
                point := self._reduce_error(fan, cost)
                if reducing_error
                else self._reduce_cost(fan, cost)
            ):
                return point
        if reducing_error or not self.explorations_left:
            return None
        self.explorations_left -= 1
        return self._explore(fan, cost)

    def _reduce_error(self, fan: Fan, cost: tuple[float, ...]) -> Point | None:
        """The point with the greatest expected fall in error for its cost.

        Reservoirs that are far too small all fail alike, and their errors point nowhere. So a
        worm that has stalled first tries a size larger than any so far.
        """
        level, axis = self._level(self._own_best()), self.space.size_axis

        def acquisition(least_size: float, points: list[Point], units: Array) -> Array:
            cheapness = np.maximum(1 + self._saving(points, cost), 1e-3)
            fall = self.surrogate.expected_improvement(units, level) * cheapness**COST_EXPONENT
            return np.where(units[:, axis] >= least_size, fall, -np.inf)

        regions = [(fan, 0.0), (fan.all_round(), 0.0)]
        largest = self.space.to_unit(self._levels()[0])[:, axis].max()
        if self.stalled and largest < 0.99:
            regions.insert(0, (fan.all_round(), min(largest + SIZE_JUMP, 0.99)))
        points = (
            where.maximise(self.evaluator, partial(acquisition, least_size), self.rng)[0]
            for where, least_size in regions
        )
        return next(filter(None, points), None)

    def _reduce_cost(self, fan: Fan, cost: tuple[float, ...]) -> Point | None:
        """The point with the greatest expected saving, in the first cost that offers any."""

        def acquisition(rank: int, points: list[Point], units: Array) -> Array:
            chance = self.surrogate.chance_of_target(units)
            # Unlikely points keep a trace of worth, which leads the fan's search to better points.
            odds = np.maximum(chance - MIN_CHANCE, 1e-3 * chance)
            return np.maximum(self._saving(points, cost, rank), 0) * odds

        for rank in range(len(cost)):
            (near, ahead), (far, anywhere) = (
                where.maximise(self.evaluator, partial(acquisition, rank), self.rng)
                for where in (fan, fan.all_round(self.trust_radius))
            )
            if max(ahead, anywhere) > self.tolerance * (TIE_BREAK if rank else 1):
                return near if ahead > TURN_ROUND * anywhere else far
        return None

    def _explore(self, fan: Fan, cost: tuple[float, ...]) -> Point | None:
        """The point, no dearer than the winner, that could have the lowest error.

        A worm that has moved in a straight line knows little of what lies beside it.
        """

        def acquisition(points: list[Point], units: Array) -> Array:
            mean, deviation = self.surrogate.predict(units)
            cheap = self._saving(points, cost) >= 0
            worthwhile = cheap & (self.surrogate.chance_of_working(units) > 0.5)
            optimism = (1.5 * deviation - mean).mean(0)
            return np.where(worthwhile, optimism, -np.inf)

        return fan.all_round().maximise(self.evaluator, acquisition, self.rng)[0]

    def _saving(self, points: list[Point], cost: tuple[float, ...], rank: int = 0) -> Array:
        """The share of `cost[rank]` that each point saves, at no more of the costs before it."""
        costs = np.array([self.space.cost(point) for point in points], dtype=float)
        larger = np.maximum(abs(cost[rank]), np.abs(costs[:, rank]))
        share = (cost[rank] - costs[:, rank]) / np.where(larger > 0, larger, 1)
        return np.where((costs[:, :rank] <= cost[:rank]).all(1), share, -1)

    def _own_best(self) -> Point:
        return min(
            map(self.evaluator.evaluate, self.evaluated), key=self.evaluator.result().rank
        ).point

    def _levels(self) -> tuple[list[Point], Array]:
        evaluations = self.evaluator.result().evaluations
        errors = np.array([e.worst_error for e in evaluations])
        return [e.point for e in evaluations], to_levels(errors, self.evaluator.target)

    def _level(self, point: Point) -> float:
        points, levels = self._levels()
        return float(levels[points.index(point)])
