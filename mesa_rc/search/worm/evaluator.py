"""The objective as the worms share it: each point is evaluated once, within a budget."""

import math
from collections.abc import Callable, Iterable
from dataclasses import InitVar, dataclass, replace

from mesa_rc.search.space import Point, Space, describe
from mesa_rc.search.worm.result import Evaluation, SearchError, WormResult

type Objective = Callable[..., float]

MOST_REFUSALS = 12  # before any point has worked; then the fault is hardly in the points


class Forbidden(ValueError):
    """An objective raises this at a point that it cannot take. The search goes on."""


class SearchEnded(Exception):
    """Ends a search from within a move. Its argument is the result's status."""


@dataclass(eq=False)
class Evaluator:
    """Calls the objective, and keeps the record of a search. See `worm_search` for the fields."""

    objective: Objective
    space: Space
    target: float
    method: str
    budget: int
    known: InitVar[Iterable[Evaluation]] = ()
    on_evaluation: Callable[[WormResult], object] | None = None
    cancel: Callable[[], bool] | None = None

    def __post_init__(self, known: Iterable[Evaluation]) -> None:
        self.paths: list[list[Point]] = []
        self._evaluations: dict[tuple[float, ...], Evaluation] = {}
        self._known = {}
        for evaluation in known:
            if set(evaluation.point) != set(self.space.names):
                raise ValueError(f"the known {describe(evaluation.point)} is of another search")
            self._known[self._key(evaluation.point)] = evaluation

    def __contains__(self, point: Point) -> bool:
        return self._key(point) in self._evaluations

    def meets_target(self, point: Point) -> bool:
        """Whether the point has been evaluated, and its error is acceptable."""
        return point in self and self.evaluate(point).worst_error <= self.target

    def result(self, status: str = "running") -> WormResult:
        """A snapshot of the search."""
        paths = tuple(map(tuple, self.paths)) or ((),)
        evaluations = tuple(self._evaluations.values())
        return WormResult(self.space, self.target, self.method, evaluations, paths, status)

    def evaluate(self, point: Point) -> Evaluation:
        """Evaluate a point, unless that has been done."""
        if point not in self:
            if len(self._evaluations) >= self.budget:
                raise SearchEnded("budget")
            known = self._known.get(self._key(point)) or self._call(self.objective, point)
            self._record(replace(known, point=point, confirmed_error=None))
            if len(self._evaluations) == MOST_REFUSALS:
                self.require_allowed_point()
        return self._evaluations[self._key(point)]

    def require_allowed_point(self) -> None:
        """Fail if the objective has refused every point so far."""
        evaluations = list(self._evaluations.values())
        if evaluations and all(e.refusal for e in evaluations):
            last = evaluations[-1]
            message = f"every point was refused; the last, {describe(last.point)}: {last.refusal}"
            raise SearchError(message, self.result("failed"))

    def confirm_winner(self, confirm: Objective) -> bool:
        """Evaluate the winner afresh. False means that it failed and is the winner no more."""
        result = self.result()
        if not result.found or result.winner.confirmed_error is not None:
            return True
        winner = result.winner
        error = self._known.get(self._key(winner.point), winner).confirmed_error
        if error is None:
            error = self._call(confirm, winner.point).error
        self._record(replace(winner, confirmed_error=error))
        return self.result().winner.confirmed_error is not None and error <= self.target

    def _key(self, point: Point) -> tuple[float, ...]:
        return tuple(map(point.__getitem__, self.space.names))

    def _call(self, function: Objective, point: Point) -> Evaluation:
        if self.cancel is not None and self.cancel():
            raise SearchEnded("cancelled")
        try:
            return Evaluation(point, float(function(**point)))
        except Forbidden as refusal:
            return Evaluation(point, math.nan, refusal=str(refusal))
        except Exception as error:
            message = f"the objective failed at {describe(point)}: {type(error).__name__}: {error}"
            raise SearchError(message, self.result("failed")) from error

    def _record(self, evaluation: Evaluation) -> None:
        self._evaluations[self._key(evaluation.point)] = evaluation
        if self.on_evaluation is not None:
            self.on_evaluation(self.result())
