"""The adaptive worm's fan of points, in any number of dimensions."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.search.space import Point
from mesa_rc.search.worm.evaluator import Evaluator

#: Scores points, given by name and as unit coordinates. Higher is more worth probing.
type Acquisition = Callable[[list[Point], Array], Array]

N_RAYS = 64
SPREADS = (0.4, 0.2, 0.1, 0.03)  # in steps, for each round of closing in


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
