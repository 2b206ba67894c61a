"""What a search records and returns."""

import math
from dataclasses import dataclass

import pandas as pd

from mesa_rc.search.space import Point, Space, describe


@dataclass(frozen=True)
class Evaluation:
    """One call of the objective, and of `confirm` if the point has been up for winner.

    `refusal` says why the point turned out to be forbidden. Its error is then NaN.
    """

    point: Point
    error: float
    confirmed_error: float | None = None
    refusal: str | None = None

    @property
    def worst_error(self) -> float:
        """The error that the search goes by: the higher of the two, and infinite for NaN."""
        errors = [e for e in (self.error, self.confirmed_error) if e is not None]
        return math.inf if any(map(math.isnan, errors)) else max(errors)


@dataclass(frozen=True)
class WormResult:
    """A search, finished or under way.

    Attributes
    ----------
    evaluations : tuple of Evaluation
        Every evaluated point, once, in order.
    paths : tuple of tuple of dict
        For each worm, the points that it has moved through.
    status : str
        `running`, or why the search ended: `done`, `budget`, `stuck` (no new point is in reach),
        `cancelled` or `failed`.
    """

    space: Space
    target: float
    method: str
    evaluations: tuple[Evaluation, ...]
    paths: tuple[tuple[Point, ...], ...]
    status: str

    def rank(self, evaluation: Evaluation) -> tuple[float, ...]:
        """A sort key: points that meet the target by cost, then the others by error."""
        error, cost = evaluation.worst_error, self.space.cost(evaluation.point)
        return (0, *cost, error) if error <= self.target else (1, error, *cost)

    @property
    def winner(self) -> Evaluation:
        """The cheapest evaluation that meets the target or, if none does, the closest.

        The paper's worm answers with the point where it stops, whatever else its last fan held.
        """
        if not self.evaluations:
            raise ValueError("the search has not evaluated any point")
        ends = [path[-1] for path in self.paths if self.method == "paper"]
        stops = [e for e in self.evaluations if e.point in ends and e.worst_error <= self.target]
        return min(stops or self.evaluations, key=self.rank)

    @property
    def best(self) -> Point:
        """The winner's parameters."""
        return dict(self.winner.point)

    @property
    def error(self) -> float:
        """The objective at `best`."""
        return self.winner.error

    @property
    def found(self) -> bool:
        """Whether `best` meets the target."""
        return any(e.worst_error <= self.target for e in self.evaluations)

    @property
    def n_evaluations(self) -> int:
        """The number of points evaluated."""
        return len(self.evaluations)

    @property
    def path(self) -> list[Point]:
        """The path of the worm that reached `best`, or else of the first."""
        best = self.best if self.evaluations else None
        return list(next((path for path in self.paths if best in path), self.paths[0]))

    def to_frame(self) -> pd.DataFrame:
        """One row for each evaluation: its parameters, `error` and `confirmed_error`."""
        return pd.DataFrame(
            [(*e.point.values(), e.error, e.confirmed_error) for e in self.evaluations],
            columns=[*self.space.names, "error", "confirmed_error"],
        ).astype({"confirmed_error": float})

    def __repr__(self) -> str:
        outcome = f"Target error {self.target:g} {'met' if self.found else 'not met'}"
        count = f"{self.n_evaluations} evaluation{'s' * (self.n_evaluations != 1)}"
        if not self.evaluations:
            return f"{outcome} after {count}"
        where = f"{'cheapest' if self.found else 'closest'} at {describe(self.best)}"
        return f"{outcome} after {count}: {where}, with error {self.winner.worst_error:.3g}"


class SearchError(ValueError):
    """A search could not go on.

    Parameters
    ----------
    message : str
    result : WormResult
        The evaluations made so far, kept as the attribute `result`.

    Examples
    --------
    >>> from mesa_rc import worm_search
    >>> try:
    ...     worm_search(lambda size, connectivity: 1 / 0, target=0.1)
    ... except SearchError as error:
    ...     print(error.result.status)
    failed
    """

    def __init__(self, message: str, result: WormResult) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[type["SearchError"], tuple[str, WormResult]]:
        return type(self), (str(self), self.result)
