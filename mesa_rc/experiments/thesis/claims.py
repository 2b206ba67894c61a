"""One rule for every claim: a quantity's 95% interval against the range that the claim needs."""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import pandas as pd

from mesa_rc.evaluation.metrics import margin

#: Scores that differ by no more than this count as level.
TOLERANCE = 0.02


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        digits = 3 if abs(self.mean) < 5 else 1
        mean, low, high = (f"{value:z.{digits}f}".replace("-", "−") for value in self)
        return f"{mean} ({low} to {high})"


def estimate(values: pd.Series, minus: pd.Series | None = None) -> Estimate:
    """Estimate a mean from a value for each seed, less the mean of an independent sample."""
    mean, error, n = values.mean(), values.sem(), len(values)
    if minus is not None:
        mean, error, n = mean - minus.mean(), math.hypot(error, minus.sem()), min(n, len(minus))
    half = margin(error, n)
    return Estimate(mean, mean - half, mean + half)


class Claim(NamedTuple):
    """The thesis's `statement`, read as: `quantity` lies strictly between `low` and `high`."""

    statement: str
    quantity: str
    ours: Estimate
    low: float = -math.inf
    high: float = math.inf
    calibrated: bool = False
    remark: str = ""
    #: By name, the retests under other values of the open parameters that change the verdict.
    changed_by: Mapping[str, "Claim"] = MappingProxyType({})

    @property
    def found(self) -> str:
        return f"{self.ours}; {self.remark}" if self.remark else str(self.ours)

    @property
    def rule(self) -> str:
        low, high = (f"{bound:g}".replace("-", "−") for bound in (self.low, self.high))
        if math.isinf(self.high):
            return f"{self.quantity} is above {low}"
        if math.isinf(self.low):
            return f"{self.quantity} is below {high}"
        return f"{self.quantity} is between {low} and {high}"

    @property
    def verdict(self) -> str:
        if self.low < self.ours.low and self.ours.high < self.high:
            return "holds"
        if self.ours.high <= self.low or self.high <= self.ours.low:
            # Only `at_most` has no lower bound, and a better score than the thesis's is no failure.
            return "exceeded" if math.isinf(self.low) else "fails"
        return "undecided"

    def retested(self, control: "Claim", retests: Mapping[str, "Claim"]) -> "Claim":
        """Note the retests that decide otherwise. `control` has their seeds and points."""
        changed_by = {
            name: other
            for name, other in retests.items()
            if other.verdict not in ("undecided", self.verdict, control.verdict)
            and (other.ours.high < control.ours.low or control.ours.high < other.ours.low)
        }
        return self._replace(changed_by=changed_by)


def by_seed(rows: pd.DataFrame, value: str = "score") -> pd.DataFrame:
    """Spread a line into a row for each seed, and a column for each x."""
    return rows.pivot(index="seed", columns="x", values=value)


def best(columns: pd.DataFrame) -> pd.Series:
    """The column with the highest mean."""
    return columns[columns.mean().idxmax()]


def worst(columns: pd.DataFrame) -> pd.Series:
    return columns[columns.mean().idxmin()]


def above(statement: str, quantity: str, values: pd.Series, bound: float = 0) -> Claim:
    """For "beats", "rises" and "drops", which assert a difference, and so get no tolerance."""
    return Claim(statement, quantity, estimate(values), low=bound)


def at_least(statement: str, quantity: str, values: pd.Series, bound: float = 0) -> Claim:
    """For "reaches", "keeps", "is best" and "is worst"."""
    return Claim(statement, quantity, estimate(values), low=bound - TOLERANCE)


def at_most(statement: str, quantity: str, values: pd.Series, bound: float) -> Claim:
    return Claim(statement, quantity, estimate(values), high=bound + TOLERANCE)


def level(statement: str, quantity: str, differences: pd.Series) -> Claim:
    return Claim(statement, quantity, estimate(differences), -TOLERANCE, TOLERANCE)
