"""Which settings a tuning tries next: those of its own searches, or of an Optuna sampler.

Trials come in generations. Each generation follows from the seed and the trials before it alone,
so neither the number of workers nor an interruption changes a tuning.
"""

import inspect
import math
import warnings
from collections.abc import Callable, Iterator
from itertools import cycle, groupby, islice
from typing import Any, NamedTuple, Self

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.parallel import one_blas_thread
from mesa_rc.search.ranges import Choices
from mesa_rc.search.runs.scorer import Row
from mesa_rc.search.space import Dimension
from mesa_rc.search.tuning.landscape import CHANCE, Landscape, Setting
from mesa_rc.search.tuning.scorers import RECALL
from mesa_rc.search.tuning.surrogate import Surrogate

type MakeSampler = Callable[..., object]  # makes an Optuna sampler from a seed

GENERATION = 8  # trials
N_ROUNDS = 3  # at most, unless there is a budget
N_SEARCHES = 3  # in the first round; each later one has two
SHORTEST, LONGEST = 4, 8  # generations in a block, which has one for each parameter
N_RANDOM = 2 * GENERATION  # trials at the start of a search
#: How much twice the memory counts, where 1 is as much as twice a low score.
MEMORY_IN_SEARCH, MEMORY_IN_POOL = 3, 1
N_PARENTS, N_CANDIDATES = 3, 100  # a trial is the best guess among so many mutations of a parent
STEPS = 0.04, 0.24  # the least and greatest deviation of a mutation, as a share of a range
SOLVED = 0.99  # a score that leaves too little to be worth another round
MOST_FITTED = 400  # trials; the surrogate's time grows with the cube of their number


class Proposal(NamedTuple):
    number: int
    setting: Setting
    search: int = 0  # which of the independent searches it belongs to, from 1, if any
    short: bool = False  # whether it is run on the task's first rows only


#: Given the rows of the trials by number, and the budget, yields trials that can run at once.
#: The caller adds their rows before it asks for more.
type Proposer = Callable[[dict[int, Row], int], Iterator[list[Proposal]]]


class Block(NamedTuple):
    """A stretch of trials with one aim."""

    search: int  # as in `Proposal`
    first_known: int  # the first block whose trials it learns from
    short: bool
    memory_weight: float

    @classmethod
    def numbered(cls, number: int) -> Self:
        """A round has its searches, then a block that pools them, then a refinement on all rows.

        A score gives no lead towards a memory that is still too short to raise it, so a search
        that follows the score alone settles for the task's easy part. Every other search
        therefore also favours settings that remember their input.

        A pool knows only its own round, as the foot of a higher hill would lose to an earlier
        round's summit. A refinement knows all trials.
        """
        n_rounds, turn = divmod(number - N_SEARCHES, 4)
        if number < N_SEARCHES or turn >= 2:
            search = number + 1 if number < N_SEARCHES else N_SEARCHES + 2 * n_rounds + turn - 1
            return cls(search, number, True, MEMORY_IN_SEARCH * (search % 2))
        if turn == 0:
            return cls(0, number - 2 if n_rounds else 0, True, MEMORY_IN_POOL)
        return cls(0, 0, False, 0)


class Searches:
    """Independent searches on short runs, of which the best go on, at last with all rows.

    One search stays on the first hill that it finds, so there are several, which know nothing of
    each other. Trials are numbered in `Block`s of equal `length`. The budget only says where to
    stop, so it can be raised.
    """

    def __init__(self, landscape: Landscape, seed: int, start: Setting) -> None:
        self._landscape, self._seed, self._start = landscape, seed, start
        self.length = GENERATION * min(max(len(landscape.ranges), SHORTEST), LONGEST)
        self.usual_budget = self.length * (N_SEARCHES + 2 + 4 * (N_ROUNDS - 1))

    def are_promising(self, trials: dict[int, Row]) -> bool:
        """Whether a round has just ended, with a generation's worth of trials at `SOLVED`."""
        n_blocks, rest = divmod(len(trials), self.length)
        if rest or Block.numbered(n_blocks - 1).short or self._landscape.metric != "score":
            return False
        latest = (trials[n] for n in range(len(trials) - self.length, len(trials)))
        return sum(-self._landscape.loss(row) >= SOLVED for row in latest) >= GENERATION

    def __call__(self, trials: dict[int, Row], budget: int) -> Iterator[list[Proposal]]:
        numbers = range(math.ceil(budget / self.length))
        # The searches of a round run side by side, which keeps more workers busy.
        for _, group in groupby(numbers, lambda k: "searches" if Block.numbered(k).search else k):
            blocks = list(group)
            for offset in range(0, self.length, GENERATION):
                firsts = [first for k in blocks if (first := k * self.length + offset) < budget]
                with one_blas_thread():
                    proposals = [p for first in firsts for p in self._generation(first, trials)]
                if proposals:
                    yield [proposal for proposal in proposals if proposal.number < budget]

    def _generation(self, first: int, trials: dict[int, Row]) -> list[Proposal]:
        rng, landscape = np.random.default_rng([self._seed, first]), self._landscape
        block, offset = Block.numbered(first // self.length), first % self.length
        if block.search and offset < N_RANDOM:
            settings = landscape.from_unit(rng.random((GENERATION, len(landscape.ranges))))
        else:
            known = range(block.first_known * self.length, first)
            settings = self._offspring([trials[n] for n in known], block, rng)
        if not first:
            settings[0] = self._start
        return [Proposal(n, s, block.search, block.short) for n, s in enumerate(settings, first)]

    def _offspring(self, rows: list[Row], block: Block, rng: np.random.Generator) -> list[Setting]:
        """Mutate the best trials, and let a surrogate pick the mutations that are worth a run."""
        landscape = self._landscape
        rows = fitted_rows(landscape, rows)
        memory = np.log(np.array([row.get(RECALL, 0.0) for row in rows]) + CHANCE)
        heights = landscape.heights(rows) + block.memory_weight * memory
        units, surrogate = fit(landscape, rows, heights)
        # Parents are chosen by the surrogate's mean, as a trial's own result is partly luck.
        guessed, _ = surrogate.predict(with_length(units, block.short))
        parents = units[np.argsort(-guessed, kind="stable")[:N_PARENTS]]
        lengths = surrogate.lengths[:-1]
        reach = np.minimum(lengths / np.median(lengths), 2)  # small steps where they matter most
        offspring: list[Setting] = []
        for parent in islice(cycle(parents), GENERATION):
            steps = rng.uniform(*STEPS, (N_CANDIDATES, 1)) * reach
            mutated = rng.normal(parent, np.maximum(steps, landscape.gaps / 2))
            candidates = landscape.from_unit(mutated)
            at = with_length(landscape.to_unit(candidates), block.short)
            mean, deviation = surrogate.predict(at)
            offspring.append(candidates[np.argmax(mean + deviation)])
        return offspring


def fitted_rows(landscape: Landscape, rows: list[Row]) -> list[Row]:
    """The trials that a surrogate learns from: all, or else the latest and the best of the rest."""
    half = MOST_FITTED // 2
    return sorted(rows[:-half], key=landscape.loss)[:half] + rows[-half:]


def fit(landscape: Landscape, rows: list[Row], values: Array) -> tuple[Array, Surrogate]:
    """The trials' coordinates, and a surrogate of their values."""
    units = landscape.to_unit(rows)
    short = np.array([bool(row["short_run"]) for row in rows])
    return units, Surrogate(with_length(units, short), values)


def with_length(units: Array, short: bool | np.ndarray) -> Array:
    """Add an axis for the length of the run, so that a surrogate learns what short runs hide."""
    return np.column_stack([units, np.broadcast_to(short, len(units)) * 0.25])


class Sampled:
    """The trials of one Optuna study, on all rows.

    A sampler keeps a state that only its own proposals advance. So a tuning that resumes asks it
    for the stored trials again.
    """

    def __init__(self, landscape: Landscape, seed: int, start: Setting, make: MakeSampler) -> None:
        self._landscape, self._seed, self._start, self._make = landscape, seed, start, make

    def __call__(self, trials: dict[int, Row], budget: int) -> Iterator[list[Proposal]]:
        import optuna  # slow to import

        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # it would announce the study
        study = optuna.create_study(sampler=self._sampler())
        optuna.logging.set_verbosity(verbosity)
        study.enqueue_trial(self._start)
        distributions = {name: _distribution(r) for name, r in self._landscape.ranges.items()}
        for first in range(0, budget, GENERATION):
            numbers = range(first, min(first + GENERATION, budget))
            with one_blas_thread():
                proposals = [Proposal(n, study.ask(distributions).params) for n in numbers]
            yield proposals
            for number in numbers:
                study.tell(number, self._landscape.loss(trials[number]))

    def _sampler(self) -> Any:
        from optuna.exceptions import ExperimentalWarning
        from optuna.samplers import BaseSampler

        if not callable(self._make):
            raise ValueError(
                "sampler must make a sampler from a seed: give its class, such as TPESampler, "
                "or a function, such as lambda seed: TPESampler(seed=seed)"
            )
        seed = int(np.random.SeedSequence(self._seed).generate_state(1)[0])
        # Few of Optuna's samplers take the seed first.
        by_name = "seed" in inspect.signature(self._make).parameters
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            sampler = self._make(seed=seed) if by_name else self._make(seed)
        if not isinstance(sampler, BaseSampler):
            raise ValueError(f"sampler must make an Optuna sampler, not {sampler!r}")
        return sampler


def _distribution(values: Dimension | Choices) -> Any:
    from optuna import distributions

    if not isinstance(values, Dimension):
        return distributions.CategoricalDistribution(values)
    if values.integer:
        return distributions.IntDistribution(int(values.low), int(values.high), log=values.log)
    return distributions.FloatDistribution(values.low, values.high, log=values.log)
