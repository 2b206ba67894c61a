"""Optuna's part in tuning: which point to try next."""

import warnings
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

from mesa_rc.search.ranges import Choices
from mesa_rc.search.scoring import Plain
from mesa_rc.search.space import Dimension

type MakeSampler = Callable[[int], BaseSampler]  # from a seed

N_RANDOM = 20  # trials before TPE takes over


class Proposer:
    """Proposes points to minimise a loss. Each depends only on the seed and on what was told.

    So a search that is told its stored trials goes on as if it had never stopped.
    """

    def __init__(
        self, ranges: Mapping[str, Dimension | Choices], seed: int, sampler: MakeSampler | None
    ) -> None:
        self._distributions = {name: _distribution(values) for name, values in ranges.items()}
        self._seed, self._sampler = seed, sampler or _tpe
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # it would announce the study
        self._study = optuna.create_study()
        optuna.logging.set_verbosity(verbosity)

    def ask(self, number: int, given: Mapping[str, Plain] | None = None) -> dict[str, Plain]:
        """Begin trial `number`, at the point that is given or else at a new one."""
        if given is not None:
            self._study.enqueue_trial(dict(given))
        seed = np.random.SeedSequence([self._seed, number]).generate_state(1)[0]
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            self._study.sampler = self._sampler(int(seed))
        return self._study.ask(self._distributions).params

    def tell(self, number: int, loss: float) -> None:
        """End a trial. An infinite loss, for one that failed, steers the search away from it."""
        self._study.tell(number, loss)


def _tpe(seed: int) -> BaseSampler:
    # Parameters act together, so they are drawn together. The constant liar keeps the trials
    # that run at the same time apart.
    return TPESampler(seed=seed, n_startup_trials=N_RANDOM, multivariate=True, constant_liar=True)


def _distribution(values: Dimension | Choices) -> BaseDistribution:
    if not isinstance(values, Dimension):
        return CategoricalDistribution(values)
    if values.integer:
        return IntDistribution(int(values.low), int(values.high), log=values.log)
    return FloatDistribution(values.low, values.high, log=values.log)
