"""What a tuning found, and the reasons to doubt it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from mesa_rc.reservoirs.definition import Definition
from mesa_rc.search.ranges import Choices
from mesa_rc.search.runs.scorer import Row
from mesa_rc.search.space import Dimension, describe
from mesa_rc.search.tuning.final import failed, late_share
from mesa_rc.search.tuning.proposals import SOLVED

DISAGREEMENT = 0.15  # a search disagrees if it falls this share short of the best one's score
LEAST_DISAGREEMENT = 0.03  # of the score; less is within the luck of a seed
EDGE = 0.02  # of a range
OFTEN_LATE = 0.01  # a share of seeds


@dataclass(frozen=True, eq=False)
class TuneResult:
    """What `tune` found. Printing it shows the score, the winner and the `notes`.

    Attributes
    ----------
    best : Definition
        The tuned reservoir, with its task.
    scores : DataFrame
        The measures of `best` on each fresh seed, which had no part in choosing it.
    trials : DataFrame
        A row for each trial: its parameters, seed, measures, and `error` if it failed.
        `search_number` says which independent search it is from; 0 is a pool or a refinement.
    final : DataFrame
        A row for each finalist and seed.
    searches : Series
        The best score of each independent search that ran to its end, on short runs.
    ranges : dict
        The `Dimension`, or the choices, of each parameter that was varied.
    metric : str
        The measure that was tuned for.
    rival, blind : TuneResult or None
        With `controls=True`, the tunings of an ESN with as many features, and of the swarm with
        `interact=False`. Each has as many trials.
    controls : DataFrame or None
        With `controls=True`, what `benchmark` returns for `best` with those two as its controls.
    """

    best: Definition
    scores: pd.DataFrame
    trials: pd.DataFrame
    final: pd.DataFrame
    searches: pd.Series
    ranges: Mapping[str, Dimension | Choices]
    metric: str
    rival: "TuneResult | None" = None
    blind: "TuneResult | None" = None
    controls: pd.DataFrame | None = None

    @property
    def score(self) -> float:
        """The mean score of `best` on the fresh seeds. A seed on which it failed counts as 0."""
        return float(self.scores["score"].fillna(0).mean())

    @property
    def failed_seeds(self) -> list[int]:
        """The fresh seeds on which `best` raised an error, or lost most of its usual score."""
        return self.scores["seed"][failed(self.scores["score"])].tolist()

    @property
    def failure_rate(self) -> float:
        """The share of the fresh seeds on which `best` failed."""
        return len(self.failed_seeds) / len(self.scores)

    @property
    def wider_ranges(self) -> dict[str, Dimension]:
        """For each parameter whose best value is at an end of its range, a range past that end."""
        numbers = [r for r in self.ranges.values() if isinstance(r, Dimension)]
        return {r.name: wider for r in numbers if (wider := self._wider(r)) != r}

    @property
    def notes(self) -> list[str]:
        """The reasons to doubt the winner, each with what to try. Empty if none was seen."""
        found = self._failures(), self._lateness(), self._disagreement(), self._edges()
        return [note for note in found if note]

    def __repr__(self) -> str:
        point = {name: self.best.settings[name] for name in self.ranges}
        found = (
            f"Score {self.score:.3f} on fresh seeds after {len(self.trials)} trials: "
            f"{self.best.name}, {describe(point)}"
        )
        return "\n".join([found, *self.notes])

    def _winners_final(self) -> pd.DataFrame:
        own = self.final
        for name in self.ranges:
            own = own[own[name] == self.best.settings[name]]
        return own

    def _failures(self) -> str:
        own, counts = self._winners_final(), []
        if seeds := self.failed_seeds:
            listed = ", ".join(map(str, seeds))
            counts.append(f"{len(seeds)} of {len(self.scores)} fresh seeds ({listed})")
        if n_failed := failed(own["score"]).sum():
            counts.append(f"{n_failed} of the final's {len(own)} seeds")
        if not counts:
            return ""
        return (
            f"The winner fails on {', and on '.join(counts)}. Look at a run that fails, and "
            "narrow the ranges to keep away from its cause, or raise the budget."
        )

    def _lateness(self) -> str:
        share = late_share(cast(list[Row], self._winners_final().to_dict("records")))
        if share < OFTEN_LATE:
            return ""
        return (
            f"The winner is slow to settle on some seeds. On roughly {share:.0%} it may still be "
            "settling when training begins, and then fail. Give the task a longer washout."
        )

    def _disagreement(self) -> str:
        best, scores = self.searches.max(), self.searches
        if not best - scores.min() > max(DISAGREEMENT * best, LEAST_DISAGREEMENT):
            return ""
        reached = ", ".join(f"{score:.2f}" for score in scores.sort_values(ascending=False))
        fact = f"The independent searches disagree: they reached {reached}."
        if self.score >= SOLVED:
            return f"{fact} The winner leaves little to gain, but another seed may find another."
        return (
            f"{fact} The winner follows the best of them, but all may have missed a better "
            f"regime. To add searches, raise the budget to {2 * len(self.trials)} or more."
        )

    def _edges(self) -> str:
        if not (wider := self.wider_ranges.values()):
            return ""
        options = " ".join(f"--vary {r.name}={r.low:g}:{r.high:g}{':log' * r.log}" for r in wider)
        return (
            f"The winner is at the edge of the range of {', '.join(r.name for r in wider)}, and "
            f"may do better beyond it. Tune it further with {options} "
            "(in Python, vary=result.wider_ranges.values())."
        )

    def _wider(self, r: Dimension) -> Dimension:
        """Go ten times as far, or the range's width further, but keep to the valid values."""
        declared, value = self.best.declared[r.name], self.best.values[r.name]
        place, low, high = r.to_unit(np.array(value)), r.low, r.high
        if place <= EDGE:
            low = low / 10 if r.log else low - (r.high - r.low)
        if place >= 1 - EDGE:
            high = high * 10 if r.log else high + (r.high - r.low)
        if r.integer:
            low = max(round(low), 1) if r.log else low
        # A number with no declared limit, such as a radius, seldom means anything past 0.
        low = max(low, (0 if r.low >= 0 else low) if declared.low is None else declared.low)
        high = min(high, (0 if r.high <= 0 else high) if declared.high is None else declared.high)
        if (low, high) == (r.low, r.high):
            return r
        return Dimension(r.name, low, high, integer=r.integer, log=r.log)
