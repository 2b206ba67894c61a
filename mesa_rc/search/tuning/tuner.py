"""The three stages of a tuning: trials, a final among the best, and a test on fresh seeds."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass

import pandas as pd

from mesa_rc.checks import Seed, as_seed, require_count, unknown
from mesa_rc.fingerprint import fingerprint
from mesa_rc.search.ranges import Vary, by_name, range_of, tunable
from mesa_rc.search.runs.identity import digest
from mesa_rc.search.runs.journal import Journal
from mesa_rc.search.runs.queue import RunQueue
from mesa_rc.search.runs.scorer import Progress, Row, Run, Scorer
from mesa_rc.search.runs.workers import open_workers
from mesa_rc.search.space import Dimension
from mesa_rc.search.tuning import final
from mesa_rc.search.tuning.landscape import SIGNS, Landscape, Setting
from mesa_rc.search.tuning.proposals import MakeSampler, Proposer, Sampled, Searches
from mesa_rc.search.tuning.result import TuneResult
from mesa_rc.search.tuning.scorers import RECALL, WASHOUT_USED, SearchScorer, ShortScorer

SAMPLER_BUDGET, MOST_TRIALS = 300, 10_000
MOST_FAILURES = 30  # before any trial has worked; then the fault is hardly in the points
N_FRESH_SEEDS = 10
COLUMNS = ("stage", "search_number", "short_run", RECALL, WASHOUT_USED, "seed", "error")


class Tuner:
    """A checked plan of a tuning. It takes the arguments of `tune`."""

    def __init__(
        self,
        scorer: Scorer,
        *,
        budget: int | None = None,
        rng: Seed = 0,
        vary: Vary | None = None,
        metric: str = "score",
        sampler: MakeSampler | None = None,
    ) -> None:
        if metric not in SIGNS:
            raise unknown("metric", metric, SIGNS)
        if budget is not None:
            require_count("budget", budget, 1, MOST_TRIALS)
        self.scorer, self.metric, self.sampler = scorer, metric, sampler
        self.seed = as_seed(rng)
        definition, signals = scorer.definition, scorer.task.trials(self.seed)
        # Threads would queue for the GIL in a closed loop.
        self._processes = not definition.compiled or any(s.n_feedback for s in signals)
        wanted = by_name(tunable(definition, signals) if vary is None else vary)
        if not wanted:
            raise ValueError(
                f"{definition.name} has no parameter left to tune: set fewer, or name one to vary"
            )
        self.ranges = {name: range_of(definition, given) for name, given in wanted.items()}
        if clashes := self.ranges.keys() & {*SIGNS, *scorer.groups, *COLUMNS}:
            raise ValueError(f"the parameter {min(clashes)!r} is named like a result; rename it")
        # The search's seeds are far from the fresh ones, which are those of `benchmark`. Those of
        # the trials count up from here, and those of the final down.
        self.fresh_seeds = range(self.seed, self.seed + N_FRESH_SEEDS)
        self._first_seed = self.seed + 1_000_000
        self._landscape = Landscape(self.ranges, metric)
        numbers = [r for r in self.ranges.values() if isinstance(r, Dimension)]
        starts = {r.name: r.start for r in numbers if r.start is not None}
        start = self._landscape.nearest({**definition.values, **starts})
        self._searches = Searches(self._landscape, self.seed, start)
        self._propose: Proposer = self._searches
        if sampler is not None:
            self._propose = Sampled(self._landscape, self.seed, start, sampler)
        self.budget = int(budget or (SAMPLER_BUDGET if sampler else self._searches.usual_budget))
        self._may_end_early = budget is None and sampler is None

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
        """Carry out the runs that the journal lacks, choose the best, and score it afresh."""
        total = self.budget + final.count_runs(self.budget) + N_FRESH_SEEDS
        unseen = self.scorer.task.for_search(self.seed, self._first_seed)
        full = SearchScorer(self.scorer.definition.for_task(unseen), self.scorer.readout)
        short = ShortScorer.like(full, self.seed, self._first_seed)
        with open_workers(workers, scheduler, self._processes) as pool:
            queue = RunQueue(pool, journal, self.scorer.guard_files(), progress, total)
            runs = _Runs(queue, dict(iter(journal)))
            if done := [row for row in runs.stored.values() if row["stage"] == "trial"]:
                row = min(done, key=self._landscape.loss)
                scorer = short if row["short_run"] else full
                queue.check_stored(scorer, self._landscape.setting(row), row)
            finalists: dict[str, Row] = {}

            def score(settings: list[Setting], n_seeds: int) -> list[list[Row]]:
                seeds = range(self._first_seed - n_seeds, self._first_seed)
                wanted = [[Run(f"final {digest(p)} {s}", p, s) for s in seeds] for p in settings]
                new = [run for own in wanted for run in own if run.key not in finalists]
                rows = runs.rows(full, new, {"stage": "final"})
                finalists.update(zip((str(run.key) for run in new), rows, strict=True))
                return [[finalists[str(run.key)] for run in own] for own in wanted]

            for trials in self._trials(runs, full, short):
                n_final = final.count_runs(len(trials))
                queue.total = queue.done + n_final + N_FRESH_SEEDS
                best, own = final.choose_winner(self._landscape, trials, score)
                if len(trials) == self.budget or final.is_solution(own):
                    break
                queue.total = queue.done + self.budget - len(trials) + n_final + N_FRESH_SEEDS
            queue.total = queue.done + N_FRESH_SEEDS
            tests = [Run(f"fresh {digest(best)} {seed}", best, seed) for seed in self.fresh_seeds]
            fresh = runs.rows(self.scorer, tests, {"stage": "fresh"})
        frame = self._frame(trials)
        by_search = frame["score"].fillna(0).groupby(frame["search_number"])
        ended = by_search.max()[by_search.size() == self._searches.length].drop(0, errors="ignore")
        return TuneResult(
            best=self.scorer.definition.updated(**best),
            scores=self._frame(fresh).drop(columns=[*best]),
            trials=frame,
            final=self._frame(finalists.values()),
            searches=ended,
            ranges=self.ranges,
            metric=self.metric,
        )

    def _trials(self, runs: "_Runs", full: Scorer, short: Scorer) -> Iterator[list[Row]]:
        """Run trials, and yield all so far whenever a final is due: at last, or to end early."""
        trials: dict[int, Row] = {}
        for proposals in self._propose(trials, self.budget):
            batch = [
                Run(
                    f"trial {p.number:05}",
                    p.setting,
                    self._first_seed + p.number,
                    {"search_number": p.search, "short_run": p.short},
                )
                for p in proposals
            ]
            scorer = short if proposals[0].short else full
            rows = runs.rows(scorer, batch, {"stage": "trial"})
            trials.update(zip((p.number for p in proposals), rows, strict=True))
            enough = len(trials) >= min(MOST_FAILURES, self.budget)
            if enough and all("error" in row for row in trials.values()):
                first = trials[0]["error"]
                raise ValueError(f"all {len(trials)} trials failed; the first with {first}")
            promising = self._may_end_early and self._searches.are_promising(trials)
            if promising or len(trials) == self.budget:
                yield [trials[number] for number in range(len(trials))]

    def _frame(self, rows: Iterable[Row]) -> pd.DataFrame:
        frame = pd.DataFrame(rows).drop(columns="stage", errors="ignore")
        return frame.reindex(columns=[*dict.fromkeys([*self.ranges, *frame, *SIGNS, "error"])])


@dataclass
class _Runs:
    """Gives the rows of runs: those that were `stored` when the tuning began, or else new ones."""

    queue: RunQueue
    stored: dict[int | str, Row]

    def rows(self, scorer: Scorer, runs: list[Run], common: Row) -> list[Row]:
        found = {run.key: self.stored[run.key] for run in runs if run.key in self.stored}
        for run in runs:
            if run.key in found and not run.point.items() <= found[run.key].items():
                raise ValueError(
                    f"{run.key} is not the one that the folder holds, so the tuning cannot go on "
                    "as if unbroken. A sampler must take all its chance from the seed that it is "
                    "given, and be of the same version; choose another folder"
                )
        missing = [run for run in runs if run.key not in found]
        if found:
            self.queue.advance(len(found))
        rows = self.queue.carry_out(scorer, missing, common)
        found.update(zip((run.key for run in missing), rows, strict=True))
        return [found[run.key] for run in runs]
