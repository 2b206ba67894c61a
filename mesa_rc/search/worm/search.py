"""The worm search: find the cheapest parameters whose error meets a target."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from mesa_rc.checks import Seed, as_seed, require_count, unknown
from mesa_rc.search.space import (
    CONNECTIVITY,
    SIZE,
    Cost,
    Dimension,
    Point,
    Space,
    describe,
)
from mesa_rc.search.worm.adaptive import AdaptiveWorm
from mesa_rc.search.worm.evaluator import Evaluator, Objective, SearchEnded
from mesa_rc.search.worm.paper import PaperRule, PaperWorm
from mesa_rc.search.worm.result import Evaluation, SearchError, WormResult

METHODS = ("adaptive", "paper")
MAX_BUDGET = 10_000
MAX_WORMS = 100


def worm_search(
    objective: Objective,
    *,
    target: float,
    method: str = "adaptive",
    rng: Seed = None,
    dimensions: Sequence[Dimension] = (SIZE, CONNECTIVITY),
    start: Mapping[str, float] | Sequence[float] | None = None,
    forbidden: Callable[..., bool] | None = None,
    cost: Cost | None = None,
    budget: int | None = None,
    n_worms: int = 1,
    tolerance: float = 0.007,
    rule: PaperRule | None = None,
    confirm: Objective | None = None,
    known: Iterable[Evaluation] = (),
    on_evaluation: Callable[[WormResult], object] | None = None,
    cancel: Callable[[], bool] | None = None,
) -> WormResult:
    """Find the cheapest point at which `objective` is at most `target`.

    `objective`, `forbidden`, `cost` and `confirm` are called with one keyword for each
    dimension: by default, `objective(size=..., connectivity=...)`.

    Parameters
    ----------
    objective : callable
        The error at a point, called once for each point. NaN is the worst error.
    target : float
        The highest acceptable error.
    method : {"adaptive", "paper"}
        "paper" is the printed algorithm, for two dimensions only.
    rng : int or Generator, optional
        Seeds the adaptive worm, and the starts of all worms but the first.
    dimensions : sequence of Dimension
        What is searched. By default size 1 to 1,000 and connectivity 1 to 100.
    start : dict or sequence of float, optional
        Where the first worm starts, by name or in order. By default (10, 5).
    forbidden : callable, optional
        True where no worm may go. By default, where connectivity is above size.
    cost : callable, optional
        Gives a number, or a tuple with the most important first. By default size, then
        connectivity. The size is the dimension named `size`, `n_units` or `n_agents`, or else
        the first.
    budget : int, optional
        The most points to evaluate. By default 1,000 for "paper", and for "adaptive" 50 for each
        dimension and worm.
    n_worms : int
        How many worms take turns. They share their evaluations.
    tolerance : float
        The adaptive worm stops when no further point is expected to save this share of the cost.
    rule : PaperRule, optional
        The constants of the paper's worm.
    confirm : callable, optional
        An independent measure of the error, which the winner must also pass. If it fails, the
        search goes on. These calls are outside the budget.
    known : iterable of Evaluation
        Evaluations by an earlier run of this search, which are not made again.
    on_evaluation : callable, optional
        Called with the result so far after each evaluation and confirmation.
    cancel : callable, optional
        Asked before each evaluation. If it is true, the result so far is returned.

    Returns
    -------
    WormResult
        With `found`, the `best` point, its `error`, and every evaluation in `to_frame()`.

    Raises
    ------
    SearchError
        If the objective raises, or the start is forbidden.

    Examples
    --------
    >>> sizes = [Dimension("size", 1, 100, integer=True)]
    >>> worm_search(lambda size: 1 / size, target=0.05, dimensions=sizes, rng=0).best
    {'size': 20}
    """
    space = Space(dimensions, forbidden, cost)
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if method == "paper" and len(space) != 2:
        raise ValueError(f"the paper's worm needs two dimensions, got {', '.join(space.names)}")
    if method != "paper" and rule is not None:
        raise ValueError("a rule holds the constants of the paper's worm: use method='paper'")
    if not math.isfinite(target):
        raise ValueError(f"target must be a finite number, got {target}")
    if not 0 <= tolerance < 1:
        raise ValueError(f"tolerance must be at least 0 and below 1, got {tolerance}")
    require_count("n_worms", n_worms, 1, MAX_WORMS)
    if budget is None:
        budget = 1000 if method == "paper" else min(50 * len(space) * n_worms, MAX_BUDGET)
    require_count("budget", budget, 1, MAX_BUDGET)

    generator = np.random.default_rng(as_seed(rng))
    evaluator = Evaluator(objective, space, target, method, budget, known, on_evaluation, cancel)
    first = space.start(start)
    space.cost(first)  # a faulty cost is refused before anything is evaluated
    if space.forbids(first):
        message = f"the start, {describe(first)}, is in the forbidden region"
        raise SearchError(message, evaluator.result("failed"))
    evaluator.paths = [[point] for point in _starts(first, n_worms, space, generator)]
    worms = [
        PaperWorm(evaluator, path, rule or PaperRule())
        if method == "paper"
        else AdaptiveWorm(evaluator, path, tolerance, generator)
        for path in evaluator.paths
    ]
    try:
        status = _crawl(worms, evaluator)
        while (
            confirm is not None and status != "cancelled" and not evaluator.confirm_winner(confirm)
        ):
            status = _crawl(worms, evaluator)
    except SearchEnded as end:
        status = str(end)
    evaluator.require_allowed_point()
    return evaluator.result(status)


def _crawl(worms: Sequence[PaperWorm | AdaptiveWorm], evaluator: Evaluator) -> str:
    """Let the worms take turns until all are at rest, and return the status."""
    try:
        while worms := [worm for worm in worms if worm.move()]:
            pass
    except SearchEnded as end:
        return str(end)
    return "done" if evaluator.result().found else "stuck"


def _starts(first: Point, count: int, space: Space, rng: np.random.Generator) -> list[Point]:
    """The first start, then random allowed ones, each as far from the others as can be."""
    starts = [first]
    if count > 1:
        drawn = space.from_unit(rng.random((20 * count, len(space))))
        allowed = [first, *(point for point in drawn if not space.forbids(point))]
        units = space.to_unit(allowed)
        for _ in range(count - 1):
            gaps = np.linalg.norm(units[:, None] - space.to_unit(starts), axis=2).min(1)
            starts.append(allowed[gaps.argmax()])
    return starts
