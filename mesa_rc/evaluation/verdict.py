"""What may be concluded from the scores of a reservoir and its controls, in a few sentences."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from mesa_rc.evaluation.comparison import (
    DIGITS,
    UNIT_NAMES,
    Lead,
    by_seed,
    headline,
    mean_in_words,
    paired_lead,
)
from mesa_rc.evaluation.controls import ALONE, DELAY, ESN, INPUT, LOST, NOISY, UNDRIVEN

CONTROLS = {
    INPUT: "the input alone",
    DELAY: "a delay line",
    ALONE: "the same swarm without interaction",
    UNDRIVEN: "the same swarm among undriven neighbours",
    ESN: "an ESN",
}
RELATIONS = {1: "is ahead of", 0: "cannot be told from", -1: "is behind"}
STRESSES = {NOISY: "a tracking error of 1%", LOST: "the loss of a tenth of its agents"}
#: A reservoir whose good seeds add less than this to the input's score has no failures to name.
LEAST_SUCCESS = 0.1


@dataclass(frozen=True)
class Verdict:
    """Judges the first reservoir in `scores`. `str` gives the sentences.

    `not_run` says why a control or a stress test is missing from the scores, and `has_back_door`
    whether the agents could be coupled in a way that the controls do not cut.
    """

    scores: pd.DataFrame
    not_run: Mapping[str, str] = field(default_factory=dict)
    has_back_door: bool = False
    has_one_signal: bool = False

    def __str__(self) -> str:
        sentences = self._conclusion[1], self._standing(), *self._stresses(), *self._caveats()
        return " ".join(sentences)

    @property
    def collective(self) -> bool | None:
        """Whether it owes some of its score to what passes between agents; None if not tested."""
        return self._conclusion[0]

    @property
    def failed_seeds(self) -> list[int]:
        """Those on which it adds under half as much to the input alone as its good seeds do."""
        gains = self._table[self._name] - self._table[INPUT]
        usual = gains.quantile(0.75)
        return gains.index[gains < usual / 2].tolist() if usual > LEAST_SUCCESS else []

    @cached_property
    def _table(self) -> pd.DataFrame:
        return by_seed(self.scores)

    @cached_property
    def _shown(self) -> pd.DataFrame:
        return by_seed(self.scores, headline(self.scores))

    @property
    def _name(self) -> str:
        return str(self._table.columns[0])

    @cached_property
    def _leads(self) -> dict[str, Lead]:
        own = self._table[self._name]
        return {c: paired_lead(own - self._table[c]) for c in CONTROLS if c in self._table}

    @cached_property
    def _conclusion(self) -> tuple[bool | None, str]:
        name, leads = self._name, self._leads
        untested = f"Whether {name} is collective was not tested"
        cut = [c for c in (ALONE, UNDRIVEN) if c in leads]
        missing = [c for c in (ALONE, UNDRIVEN) if c not in leads]
        if not cut and self.not_run.keys().isdisjoint(missing):
            return None, f"{untested}: it is not a swarm."
        if len(self._table) == 1:
            return None, f"{untested}: one seed cannot show it, so use several."
        # Lone agents can be worse than none at all, so beating them alone is not enough.
        unbeaten = [c for c in cut if leads[c].side < 1] or [INPUT] * (leads[INPUT].side < 1)
        if not (unbeaten or missing):
            better = self._shown[cut].mean().idxmax()
            gain = self._in_words(self._shown[name] - self._shown[better])
            return True, f"{name} is collective: its interactions add {gain} to its {self._unit}."
        if not (cut and unbeaten):
            return None, f"{untested}: the {self._why_not_run(missing[0])}."
        if self.has_back_door and unbeaten != [INPUT]:
            return None, (
                f"{untested}: it is not ahead of {CONTROLS[unbeaten[0]]}, but its model's own step "
                "or a rule in plain Python could couple the agents where no control reaches."
            )
        if ruled_out := [CONTROLS[c] for c in unbeaten if leads[c].ruled_out]:
            return False, f"{name} is not collective here: {ruled_out[0]} does at least as well."
        return False, (
            f"{name} is not shown to be collective: "
            f"these seeds do not put it ahead of {CONTROLS[unbeaten[0]]}."
        )

    def _standing(self) -> str:
        n_seeds, own = len(self._table), self._in_words(self._shown[self._name])
        if n_seeds == 1:
            return f"Its {self._unit} is {own}."
        clauses = [
            f"it {relation} {_listed(f'{CONTROLS[c]} ({self._mean(c)})' for c in controls)}"
            for side, relation in RELATIONS.items()
            if (controls := [c for c, lead in self._leads.items() if lead.side == side])
        ]
        interval = f"95% interval, {n_seeds} paired seeds"
        return f"With a {self._unit} of {own} ({interval}), {'; '.join(clauses)}."

    def _stresses(self) -> Iterable[str]:
        """Say what a reservoir withstands, if it has a lead over the input alone to lose."""
        if self._leads[INPUT].side < 1:
            return
        gains = self._table.mean() - self._table[INPUT].mean()
        tried = {s: f"{STRESSES[s]} (leaving {self._mean(s)})" for s in STRESSES if s in gains}
        fatal = [s for s in tried if gains[s] < gains[self._name] / 2]
        if borne := [words for s, words in tried.items() if s not in fatal]:
            yield f"Most of what it adds to the input survives {_listed(borne)}."
        if fatal:
            yield f"Most of what it adds is destroyed by {' or by '.join(tried[s] for s in fatal)}."
        for stress in (s for s in STRESSES if s in self.not_run):
            yield f"It could not be scored after {STRESSES[stress]} ({self.not_run[stress]})."

    def _caveats(self) -> Iterable[str]:
        for control in (c for c in (ALONE, UNDRIVEN) if c in self.not_run):
            if (words := self._why_not_run(control)) not in self._conclusion[1]:
                yield f"The {words}."
        if seeds := self.failed_seeds:
            yield f"It fails on seed{'s' * (len(seeds) > 1)} {_listed(map(str, seeds))}."
        if self.has_one_signal:
            yield "All seeds share one signal, so this holds for these data only."

    def _why_not_run(self, control: str) -> str:
        reason = self.not_run.get(control, "it takes a SwarmModel")
        return f'control "{control}" could not be run ({reason})'

    @property
    def _unit(self) -> str:
        return UNIT_NAMES[headline(self.scores)]

    def _mean(self, label: str) -> str:
        return f"{self._shown[label].mean():.{DIGITS[headline(self.scores)]}f}"

    def _in_words(self, values: pd.Series) -> str:
        return mean_in_words(values, headline(self.scores))


def _listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
