"""The adaptive worm: the paper's, with its five future works and a crawl back."""

import math
from functools import partial

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.search.fan import Fan
from mesa_rc.search.scent import Scent, to_levels
from mesa_rc.search.space import Point
from mesa_rc.search.surface import Surface

FIRST_STEP, MIN_STEP, MAX_STEP = 0.35, 0.12, 0.3  # shares of each dimension's range
OVERSHOOT = 1.3  # the step, over the estimated distance to the target
MIN_SIGHT = math.radians(72)  # the paper's
MAX_POINTS = 3
THRIFT = 0.7  # short of the target, a point's promise goes as its cost to minus this power
STALL = 0.05  # a probe that closes less than this share of the gap has got nowhere
LUNGE = 0.15  # how far past the largest size so far the worm then goes
LONG_SHOT = 0.04  # a chance of meeting the target that is worth no probe, whatever the saving
TURN_ROUND = 0.8  # the worm turns round if what lies ahead has less of the best promise
TIE_BREAK = 5  # a saving in a lesser cost has to be this many times the tolerance
PATIENCE = 2  # misses after which a worm gives up its own trail, if another has met the target
N_LOOKS = 3  # the scent is random, so one look that finds nothing is no reason to rest


class AdaptiveWorm:
    """Probes the most promising points of a fan that it reshapes at every move.

    Short of the target, a point is promising if the error is expected to fall there. After
    that, it is promising if it costs less than the winner and is likely to meet the target.
    """

    def __init__(
        self, surface: Surface, path: list[Point], tolerance: float, rng: np.random.Generator
    ) -> None:
        self.surface = surface
        self.space = surface.space
        self.path = path
        self.tolerance = tolerance
        self.rng = rng
        self.scent = Scent(self.space, rng)
        self.probed: list[Point] = []
        self.step = FIRST_STEP
        self.roughness = 0.0  # the running share of the changes in error that were a surprise
        self.misses = 0  # moves in a row that found nothing better
        self.stalled = False
        self.daring = 1.0  # how far it looks round when crawling back, as a share of the space
        self.glances_left = len(self.space) - 1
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
        """How many points of the fan are probed, which grows with roughness."""
        return 1 + round(self.roughness * (MAX_POINTS - 1))

    def move(self) -> bool:
        """Probe a fan and move to its best point. False means that none was worth probing."""
        if not self.probed:
            self.surface.probe(self.path[0])
            self.probed.append(self.path[0])
            return True
        self._advance()  # the head may have failed its confirmation
        fan = Fan(self.space.to_unit(self.path[-1:])[0], self.heading, self.step, self.sight)
        n_probed = len(self.probed)
        try:
            for _ in range(self.n_points):
                if (point := self._choose(fan)) is None:
                    break
                self._probe(point)
        finally:
            self.misses = 0 if self._advance() else self.misses + 1
        self._set_step()
        return len(self.probed) > n_probed

    def _probe(self, point: Point) -> None:
        """Evaluate a point, and learn from how it differs from what the scent foretold."""
        head, there = self.space.to_unit([self.path[-1], point])
        expected = self.scent.predict(there[None])[0].mean()
        self.surface.probe(point)
        self.probed.append(point)
        level, before = self._level(point), self._level(self.path[-1])
        surprise = abs(level - expected) / (abs(level - before) + abs(expected - before) + 1e-9)
        self.roughness += (surprise - self.roughness) / 3
        self.stalled = level > (1 - STALL) * before
        if before < 0 < level and np.linalg.norm(there - head) > self.step:
            self.daring *= 0.75

    def _advance(self) -> bool:
        """Move to the best point that this worm has probed, unless it is there already."""
        best = self._own_best()
        if best == self.path[-1]:
            return False
        self.path.append(best)
        before, after = self.space.to_unit(self.path[-2:])
        self.heading = (after - before) / np.linalg.norm(after - before)
        if self.surface.meets_target(best) != self.surface.meets_target(self.path[-2]):
            self.heading = -self.heading
        return True

    def _set_step(self) -> None:
        """Reach as far as the last slope needs to get to the target, and further when lost."""
        if self.misses:
            if not self.surface.meets_target(self.path[-1]):
                self.step = min(1.5 * self.step, math.sqrt(len(self.space)))
            return
        before, after = self.space.to_unit(self.path[-2:])
        level = self._level(self.path[-1])
        slope = abs(level - self._level(self.path[-2])) / np.linalg.norm(after - before)
        self.step = float(np.clip(OVERSHOOT * abs(level) / (slope + 1e-9), MIN_STEP, MAX_STEP))

    def _choose(self, fan: Fan) -> Point | None:
        result = self.surface.result()
        arrived = self.surface.meets_target(self._own_best())
        foraging = not result.found or (not arrived and self.misses < PATIENCE)
        cost = self.space.cost(result.best)
        points, levels = self._levels()
        failed = [e.worst_error == math.inf for e in result.evaluations]
        for _ in range(N_LOOKS):
            self.scent.fit(self.space.to_unit(points), levels, failed, fan.head)
            if point := self._forage(fan, cost) if foraging else self._crawl_back(fan, cost):
                return point
        if foraging or not self.glances_left:
            return None
        self.glances_left -= 1
        return self._glance(fan, cost)

    def _forage(self, fan: Fan, cost: tuple[float, ...]) -> Point | None:
        """The point with the greatest expected fall in error for its cost.

        Reservoirs that are far too small all fail alike, and their errors point nowhere. So a
        worm that has stalled first tries a size larger than any so far.
        """
        level, axis = self._level(self._own_best()), self.space.size_axis

        def promise(least_size: float, points: list[Point], units: Array) -> Array:
            cheapness = np.maximum(1 + self._saving(points, cost), 1e-3)
            fall = self.scent.expected_fall(units, level) * cheapness**THRIFT
            return np.where(units[:, axis] >= least_size, fall, -np.inf)

        looks = [(fan, 0.0), (fan.all_round(), 0.0)]
        largest = self.space.to_unit(self._levels()[0])[:, axis].max()
        if self.stalled and largest < 0.99:
            looks.insert(0, (fan.all_round(), min(largest + LUNGE, 0.99)))
        points = (
            where.most_promising(self.surface, partial(promise, least_size), self.rng)[0]
            for where, least_size in looks
        )
        return next(filter(None, points), None)

    def _crawl_back(self, fan: Fan, cost: tuple[float, ...]) -> Point | None:
        """The point with the greatest expected saving, in the first cost that offers any."""

        def promise(rank: int, points: list[Point], units: Array) -> Array:
            chance = self.scent.chance_of_target(units)
            # Long shots keep a trace of promise, which leads the fan's search to better points.
            odds = np.maximum(chance - LONG_SHOT, 1e-3 * chance)
            return np.maximum(self._saving(points, cost, rank), 0) * odds

        for rank in range(len(cost)):
            (near, ahead), (far, anywhere) = (
                where.most_promising(self.surface, partial(promise, rank), self.rng)
                for where in (fan, fan.all_round(self.daring))
            )
            if max(ahead, anywhere) > self.tolerance * (TIE_BREAK if rank else 1):
                return near if ahead > TURN_ROUND * anywhere else far
        return None

    def _glance(self, fan: Fan, cost: tuple[float, ...]) -> Point | None:
        """The point, no dearer than the winner, that could have the lowest error.

        A worm that has crawled in a straight line knows little of what lies beside it.
        """

        def promise(points: list[Point], units: Array) -> Array:
            mean, deviation = self.scent.predict(units)
            cheap = self._saving(points, cost) >= 0
            worthwhile = cheap & (self.scent.chance_of_working(units) > 0.5)
            hope = (1.5 * deviation - mean).mean(0)
            return np.where(worthwhile, hope, -np.inf)

        return fan.all_round().most_promising(self.surface, promise, self.rng)[0]

    def _saving(self, points: list[Point], cost: tuple[float, ...], rank: int = 0) -> Array:
        """The share of `cost[rank]` that each point saves, at no more of the costs before it."""
        costs = np.array([self.space.cost(point) for point in points], dtype=float)
        larger = np.maximum(abs(cost[rank]), np.abs(costs[:, rank]))
        share = (cost[rank] - costs[:, rank]) / np.where(larger > 0, larger, 1)
        return np.where((costs[:, :rank] <= cost[:rank]).all(1), share, -1)

    def _own_best(self) -> Point:
        return min(map(self.surface.probe, self.probed), key=self.surface.result().rank).point

    def _levels(self) -> tuple[list[Point], Array]:
        evaluations = self.surface.result().evaluations
        errors = np.array([e.worst_error for e in evaluations])
        return [e.point for e in evaluations], to_levels(errors, self.surface.target)

    def _level(self, point: Point) -> float:
        points, levels = self._levels()
        return float(levels[points.index(point)])
