"""The three stages of a tuning: trials, a final among the best, and a test on fresh seeds."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from mesa_rc.checks import Seed, as_seed, unknown
from mesa_rc.fingerprint import fingerprint
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.search.ranges import Choices, Vary, by_name, range_of, tunable
from mesa_rc.search.runs.identity import digest
from mesa_rc.search.runs.journal import Journal
from mesa_rc.search.runs.queue import RunQueue
from mesa_rc.search.runs.scorer import Plain, Progress, Row, Run, Scorer
from mesa_rc.search.runs.workers import open_workers
from mesa_rc.search.space import Dimension, as_count, describe
from mesa_rc.search.tuning.proposals import MakeSampler, Proposer

SIGNS = {"score": -1, "nrmse": 1, "mse": 1}  # that make each metric a loss
BUDGET, MOST_TRIALS = 300, 10_000  # TPE's time for a trial grows with the trials before it
AT_ONCE = 8  # trials under way, or about two a worker if that is more
MOST_FAILURES = 30  # before any trial has worked; then the fault is hardly in the points
ROUNDS = (10, 3), (30, 8), (75, 24)  # of the final: one in so many trials, each on so many seeds
N_FRESH_SEEDS = 10
DIGITS = 4  # to which a finalist's parameters are rounded


@dataclass(frozen=True, eq=False)
class TuneResult:
    """What `tune` found.

    Attributes
    ----------
    best : Definition
        The tuned reservoir, with its task.
    scores : DataFrame
        The measures of `best` on each fresh seed, which had no part in choosing it.
    trials : DataFrame
        A row for each trial: its parameters, seed, measures, and `error` if it failed.
    ranges : dict
        The `Dimension`, or the choices, of each parameter that was varied.
    metric : str
        The measure that was tuned for.
    rival : TuneResult or None
        With `controls=True`, the tuning of an ESN with as many features and trials.
    controls : DataFrame or None
        With `controls=True`, what `benchmark(best, controls=True, rival=rival.best)` returns.
    """

    best: Definition
    scores: pd.DataFrame
    trials: pd.DataFrame
    ranges: Mapping[str, Dimension | Choices]
    metric: str
    rival: "TuneResult | None" = None
    controls: pd.DataFrame | None = None

    @property
    def score(self) -> float:
        """The mean score of `best` on the fresh seeds. A seed on which it failed counts as 0."""
        return float(self.scores["score"].fillna(0).mean())

    def __repr__(self) -> str:
        point = {name: self.best.settings[name] for name in self.ranges}
        return (
            f"Score {self.score:.3f} on fresh seeds after {len(self.trials)} trials: "
            f"{self.best.name}, {describe(point)}"
        )


class Tuner:
    """A checked plan of a tuning. It takes the arguments of `tune`."""

    def __init__(
        self,
        scorer: Scorer,
        *,
        budget: int = BUDGET,
        rng: Seed = 0,
        vary: Vary | None = None,
        metric: str = "score",
        sampler: MakeSampler | None = None,
    ) -> None:
        if metric not in SIGNS:
            raise unknown("metric", metric, SIGNS)
        self.scorer, self.metric, self.sampler = scorer, metric, sampler
        self.budget, self.seed = as_count("budget", budget, MOST_TRIALS), as_seed(rng)
        definition, signals = scorer.definition, scorer.task.trials(self.seed)
        # Threads would queue for the GIL in a closed loop.
        self._processes = not definition.compiled or any(s.n_feedback for s in signals)
        wanted = by_name(tunable(definition, signals) if vary is None else vary)
        if not wanted:
            raise ValueError(
                f"{definition.name} has no parameter left to tune: set fewer, or name one to vary"
            )
        self.ranges = {name: range_of(definition, given) for name, given in wanted.items()}
        if clashes := self.ranges.keys() & {*SIGNS, *scorer.groups, "stage", "seed", "error"}:
            raise ValueError(f"the parameter {min(clashes)!r} is named like a result; rename it")
        # The search's seeds are far from the fresh ones, which are those of `benchmark`.
        self.fresh_seeds = range(self.seed, self.seed + N_FRESH_SEEDS)
        self._first_seed = self.seed + 1_000_000

    @property
    def identity(self) -> dict[str, object]:
        """All that the trials depend on. The budget is not part of it, so it can be raised."""
        ranges = [asdict(r) if isinstance(r, Dimension) else [n, r] for n, r in self.ranges.items()]
        own = {"ranges": ranges, "metric": self.metric, "seed": self.seed}
        return {**own, **self.scorer.identity, "the sampler's digest": fingerprint(self.sampler)}

    def run(
        self,
        journal: Journal,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Progress = None,
    ) -> TuneResult:
        """Carry out the trials that the journal lacks, choose the best, and score it afresh."""
        definition = self.scorer.definition
        unseen = self.scorer.task.for_search(self.seed, self._first_seed)
        searching = replace(self.scorer, definition=definition.for_task(unseen))
        rounds = [(self.budget // k, n_seeds) for k, n_seeds in ROUNDS if self.budget >= 2 * k]
        total = self.budget + sum(map(math.prod, rounds)) + N_FRESH_SEEDS
        with open_workers(workers, scheduler, self._processes) as pool:
            queue = RunQueue(pool, journal, self.scorer.guard_files(), progress, total)

            def score(stage: str, scorer: Scorer, points: list[Row], seeds: range) -> list[Row]:
                runs = [Run(f"{stage} {digest(p)} {s}", p, s) for p, s in product(points, seeds)]
                stored = dict(iter(journal))
                missing = [run for run in runs if run.key not in stored]
                queue.advance(len(runs) - len(missing))
                rows = queue.carry_out(scorer, missing, {"stage": stage})
                stored.update(zip((run.key for run in missing), rows, strict=True))
                return [stored[run.key] for run in runs]

            trials = [row for _, row in journal if row["stage"] == "trial"][: self.budget]
            queue.advance(len(trials))
            ahead = max(AT_ONCE, 2 * len(pool) - 1)
            proposals = self._proposals(trials, ahead)
            for row in queue.carry_out(searching, proposals, {"stage": "trial"}, ahead):
                trials.append(row)
                if len(trials) >= MOST_FAILURES:
                    _require_success(trials)
            _require_success(trials)

            # The best trials owe part of their lead to luck, so they meet again on common seeds.
            worked = sorted((row for row in trials if "error" not in row), key=self._loss)
            finalists = [self._rounded(row) for row in worked]
            for n_points, n_seeds in rounds:
                seeds = range(self._first_seed - n_seeds, self._first_seed)
                rows = score("final", searching, finalists[:n_points], seeds)
                finalists = [finalists[place] for place in self._ranking(rows, n_seeds)]

            best = finalists[0]
            fresh = _frame(score("fresh", self.scorer, [best], self.fresh_seeds))
        queue.advance(total - queue.done)  # there may have been too few finalists
        tuned, scores = definition.updated(**best), fresh.drop(columns=[*best])
        return TuneResult(tuned, scores, _frame(trials), self.ranges, self.metric)

    def _proposals(self, trials: list[Row], ahead: int) -> Iterator[Run]:
        """The trials that are still to come, while the caller adds their rows to `trials`.

        Trial n is proposed from the results up to n − `ahead`, however long each one takes.
        """
        proposer, n_stored = Proposer(self.ranges, self.seed, self.sampler), len(trials)
        for number in range(self.budget):
            if number >= ahead:
                proposer.tell(number - ahead, self._loss(trials[number - ahead]))
            if number < n_stored:
                proposer.ask(number, {name: trials[number][name] for name in self.ranges})
            else:
                point = proposer.ask(number, None if number else self._start())
                yield Run(f"trial {number:05}", point, self._first_seed + number)

    def _start(self) -> dict[str, Plain]:
        """The reservoir as it is, as near as the ranges allow."""
        values, start = self.scorer.definition.values, dict[str, Plain]()
        for name, r in self.ranges.items():
            if isinstance(r, Dimension):
                start[name] = r.nearest(values[name] if r.start is None else r.start)
            else:
                start[name] = values[name] if values[name] in r else r[0]
        return start

    def _rounded(self, row: Row) -> dict[str, Plain]:
        point = {name: row[name] for name in self.ranges}
        for name, r in self.ranges.items():
            if isinstance(r, Dimension) and not r.integer:
                point[name] = r.nearest(float(f"{point[name]:.{DIGITS}g}"))
        return point

    def _ranking(self, rows: list[Row], n_seeds: int) -> list[int]:
        """Order points, whose rows come in turn, by their failures and then by their mean loss."""
        losses = np.reshape([self._loss(row) for row in rows], (-1, n_seeds))
        failed = np.isinf(losses)
        return np.lexsort((np.where(failed, 0, losses).sum(1), failed.sum(1))).tolist()

    def _loss(self, row: Row) -> float:
        value = row.get(self.metric)
        if isinstance(value, float) and math.isfinite(value):
            return SIGNS[self.metric] * value
        return math.inf


def _require_success(trials: list[Row]) -> None:
    if all("error" in row for row in trials):
        raise ValueError(f"all {len(trials)} trials failed; the first with {trials[0]['error']}")


def _frame(rows: list[Row]) -> pd.DataFrame:
    frame = pd.DataFrame(rows).drop(columns="stage")
    return frame.reindex(columns=[*dict.fromkeys([*frame, *SIGNS, "error"])])
