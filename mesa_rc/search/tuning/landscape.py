"""What a tuning searches: its parameters as a unit cube, and its metric as a height."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.search.ranges import Choices
from mesa_rc.search.runs.scorer import Plain, Row
from mesa_rc.search.space import Dimension
from mesa_rc.search.tuning.scorers import WASHOUT_USED

type Setting = dict[str, Plain]  # a value for each parameter that is varied

SIGNS = {"score": -1, "nrmse": 1, "mse": 1}  # that make each metric a loss
# Scores under the first are about what chance gives; shortfalls from 1 under the second are ties.
CHANCE, PERFECT = 0.02, 0.005
#: The share of its score that a trial forfeits if it needs all of the washout.
LATE = 0.2


@dataclass(frozen=True)
class Landscape:
    """The range of each parameter that is varied, and the metric to tune for."""

    ranges: Mapping[str, Dimension | Choices]
    metric: str

    @property
    def gaps(self) -> Array:
        """The usual distance between neighbouring values on each axis, which is 0 for real ones."""
        return np.array(
            [
                r.integer / (r.high - r.low) if isinstance(r, Dimension) else 1 / len(r)
                for r in self.ranges.values()
            ]
        )

    def setting(self, row: Row) -> Setting:
        return {name: row[name] for name in self.ranges}

    def nearest(self, values: Mapping[str, Plain]) -> Setting:
        """The setting that is as near to these values as the ranges allow."""
        setting: Setting = {}
        for name, r in self.ranges.items():
            if isinstance(r, Dimension):
                setting[name] = r.nearest(values[name])  # type: ignore[arg-type]
            else:
                setting[name] = values[name] if values[name] in r else r[0]
        return setting

    def to_unit(self, rows: Sequence[Row]) -> Array:
        """Coordinates (rows, parameters) from 0 to 1. Choices share their axis in equal parts."""
        return np.column_stack(
            [
                r.to_unit(np.array([row[name] for row in rows]))
                if isinstance(r, Dimension)
                else [(r.index(row[name]) + 0.5) / len(r) for row in rows]
                for name, r in self.ranges.items()
            ]
        )

    def from_unit(self, units: Array) -> list[Setting]:
        """The nearest setting to each row of coordinates, with about four significant digits."""
        columns = [
            [*map(r.nearest, r.from_unit(column).tolist())]
            if isinstance(r, Dimension)
            else [r[k] for k in np.clip(column * len(r), 0, len(r) - 1).astype(int)]
            for r, column in zip(self.ranges.values(), units.T, strict=True)
        ]
        return [dict(zip(self.ranges, at, strict=True)) for at in zip(*columns, strict=True)]

    def loss(self, row: Row) -> float:
        """The metric, so that less is better. A run that failed scores 0, or errs infinitely."""
        value = row.get(self.metric)
        if isinstance(value, float) and math.isfinite(value):
            return SIGNS[self.metric] * value
        return 0.0 if self.metric == "score" else math.inf

    def steady_scores(self, rows: Sequence[Row]) -> Array:
        """Scores, less a little for each run that was late to settle.

        A setting that settles late in the washout on one seed will settle after it on another,
        and then score nothing. Such seeds are too rare for a search to learn from.
        """
        found = [[row.get("score", 0.0), row.get(WASHOUT_USED, 0.0)] for row in rows]
        scores, used = np.nan_to_num(np.array(found, float)).T
        return np.asarray(scores * (1 - LATE * used**2))

    def heights(self, rows: Sequence[Row]) -> Array:
        """The metric on a scale that a smooth surface can fit, where more is better.

        It counts ratios: a score that goes from 0.05 to 0.1 is a lead worth following, and so is
        one that goes from 0.98 to 0.99. The worst quarter of errors are all alike, since a run
        that diverges would flatten the rest.
        """
        if self.metric == "score":
            scores = self.steady_scores(rows)
            return np.log((CHANCE + scores) / (1 + PERFECT - scores))
        losses = np.array([self.loss(row) for row in rows])
        worked = losses[np.isfinite(losses)]
        worst = np.quantile(worked, 0.75) if worked.size else 1.0
        return -np.log(np.minimum(losses, worst) + 1e-30) - np.isinf(losses)
