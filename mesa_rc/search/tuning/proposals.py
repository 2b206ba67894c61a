"""Which point a tuning tries next: at random, then by an evolution strategy, then by TPE."""

import warnings
from collections import deque
from collections.abc import Callable, Mapping

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.exceptions import ExperimentalWarning
from optuna.samplers import BaseSampler, TPESampler
from optuna.trial import FrozenTrial

from mesa_rc.search.ranges import Choices
from mesa_rc.search.runs.scorer import Plain
from mesa_rc.search.space import Dimension

type MakeSampler = Callable[[int], BaseSampler]  # from a seed

N_RANDOM = 20  # trials
# TPE refines the best trials so far, and so stays on the first hill that it finds. An evolution
# strategy with long steps goes before it, and follows the trend of the whole landscape.
EVOLVING = 15  # trials for each number that is varied, the random ones included
N_RECENT, N_PARENTS = 16, 4  # it steps from the mean of the best few of the latest trials
STEP = 0.16  # the deviation of a step, as a share of each range


class Proposer:
    """Proposes points to minimise a loss. Each depends only on the seed and on what was told.

    So a search that is told its stored trials goes on as if it had never stopped.
    """

    def __init__(
        self, ranges: Mapping[str, Dimension | Choices], seed: int, sampler: MakeSampler | None
    ) -> None:
        self._distributions = {name: _distribution(values) for name, values in ranges.items()}
        self._seed, self._sampler = seed, sampler or tpe
        self._numbers = {name: r for name, r in ranges.items() if isinstance(r, Dimension)}
        self._evolving = range(N_RANDOM, 0 if sampler else EVOLVING * len(self._numbers))
        self._recent: deque[FrozenTrial] = deque(maxlen=N_RECENT)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # it would announce the study
        self._study = optuna.create_study()
        optuna.logging.set_verbosity(verbosity)

    def ask(self, number: int, given: Mapping[str, Plain] | None = None) -> dict[str, Plain]:
        """Begin trial `number`, at the point that is given or else at a new one."""
        seed = np.random.SeedSequence([self._seed, number]).generate_state(1)[0]
        if given is None and number in self._evolving and self._recent:
            given = self._offspring(np.random.default_rng(seed))
        if given is not None:
            self._study.enqueue_trial(dict(given))
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            self._study.sampler = self._sampler(int(seed))
        return self._study.ask(self._distributions).params

    def tell(self, number: int, loss: float) -> None:
        """End a trial. An infinite loss, for one that failed, steers the search away from it."""
        self._recent.append(self._study.tell(number, loss))

    def _offspring(self, rng: np.random.Generator) -> dict[str, Plain]:
        parents = sorted(self._recent, key=lambda trial: trial.values[0])[:N_PARENTS]
        point: dict[str, Plain] = {}
        for name, r in self._numbers.items():
            centre = r.to_unit(np.array([parent.params[name] for parent in parents])).mean()
            point[name] = r.nearest(r.from_unit(rng.normal(centre, STEP, 1)).item())
        return point


def tpe(seed: int) -> BaseSampler:
    # Parameters act together, so they are drawn together. The constant liar keeps the trials
    # that run at the same time apart.
    return TPESampler(seed=seed, n_startup_trials=N_RANDOM, multivariate=True, constant_liar=True)


def _distribution(values: Dimension | Choices) -> BaseDistribution:
    if not isinstance(values, Dimension):
        return CategoricalDistribution(values)
    if values.integer:
        return IntDistribution(int(values.low), int(values.high), log=values.log)
    return FloatDistribution(values.low, values.high, log=values.log)
