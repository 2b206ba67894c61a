"""One rule for every claim: a quantity's 95% interval against the range that the claim needs."""

import math
from typing import NamedTuple

import pandas as pd

from mesa_rc.plots.sweep import margin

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
            return "fails"
        return "undecided"


def by_seed(rows: pd.DataFrame, value: str = "score") -> pd.DataFrame:
    """Spread a line into a row for each seed, and a column for each x."""
    return rows.pivot(index="seed", columns="x", values=value)


def best(columns: pd.DataFrame) -> pd.Series:
    """The column with the highest mean."""
    return columns[columns.mean().idxmax()]


def worst(columns: pd.DataFrame) -> pd.Series:
    return columns[columns.mean().idxmin()]


def above(statement: str, quantity: str, values: pd.Series, bound: float = 0) -> Claim:
    return Claim(statement, quantity, estimate(values), low=bound)


def level(statement: str, quantity: str, differences: pd.Series) -> Claim:
    return Claim(statement, quantity, estimate(differences), -TOLERANCE, TOLERANCE)
