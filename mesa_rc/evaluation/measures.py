"""The state of a swarm beside its score: measures of the run that is scored."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mesa_rc.checks import require_memory, unknown
from mesa_rc.copying import duplicate
from mesa_rc.evaluation.metrics import METRICS, margin
from mesa_rc.observation.order import ORDER_PARAMETERS, order_parameters, turnover
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.composite import swarms_in
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.reservoirs.registry import class_of, is_swarm
from mesa_rc.source import users_code
from mesa_rc.swarms.track import Track, Tracks, joined
from mesa_rc.tasks.trial import Trial, signal_rng

type Function = Callable[[Track], ArrayLike]
type MeasuresLike = bool | str | Function | Iterable[str | Function]
type Measures = Mapping[str, Function | None]  # by name; a built-in one has no function

MEASURES = {
    "polarization": "how far the agents head one way, from 0 to 1",
    "rotation": "how far they circle their centre, from 0 to 1",
    "speed": "their mean speed",
    "spacing": "the median distance to the nearest neighbour",
    "turnover": "the share of an agent's six nearest that are others 100 inputs later",
    "correlation_length": "the distance up to which changes of velocity are shared",
    "susceptibility": "about how many others share an agent's change of velocity",
    "consistency": "how alike the features of two starts are under one input, up to 1",
}
_TAKEN = (*METRICS, "capacity", "reservoir", "seed", "family", "subtask")
TURNOVER_ROWS = 100
#: The built-in measures are means over so many rows, or in a large swarm over as few as 10, which
#: hold about so many agents. The rows are random, as evenly spaced ones could meet a rhythm.
SAMPLED_ROWS, SAMPLED_AGENTS = 100, 20_000
HISTORY_ROWS, COMPARED_ROWS = 200, 500  # of the consistency


def as_measures(given: MeasuresLike, definition: Definition) -> Measures:
    """Read the argument `measures`. True stands for all those that apply to the reservoir."""
    has_agents = has_swarm(definition)
    if isinstance(given, bool | np.bool_):
        return dict.fromkeys((MEASURES if has_agents else ["consistency"]) if given else [])
    measures: dict[str, Function | None] = {}
    for item in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if not (callable(item) or (isinstance(item, str) and item in MEASURES)):
            raise unknown("measure", item, MEASURES)
        name = item if isinstance(item, str) else getattr(item, "__name__", type(item).__name__)
        function = None if isinstance(item, str) else item
        if name in _TAKEN or measures.setdefault(name, function) is not function:
            raise ValueError(f"two columns would be named {name!r}; rename your measure")
        if not has_agents and item != "consistency":
            raise ValueError(f"{name} is measured on a SwarmModel, and {definition.name} is none")
    return measures


@contextmanager
def measuring(reservoir: Reservoir, trial: Trial, measures: Measures) -> Iterator[dict[str, float]]:
    """Watch a fresh reservoir go through a trial. The dict holds the measures once the block ends.

    They are of the true motion after the washout, or in a closed loop of the training rows. Several
    species give their mean.
    """
    found = dict.fromkeys(measures, math.nan)
    rows = range(trial.washout, trial.test_start if trial.n_feedback else len(trial.inputs))
    of_tracks = {name: f for name, f in measures.items() if f or name != "consistency"}
    if "consistency" in found.keys() - of_tracks.keys():
        found["consistency"] = consistency(reservoir, trial)
    swarms = swarms_in(reservoir) if of_tracks else []
    watchers = [Watcher(rows, swarm.seed, any(of_tracks.values())) for swarm in swarms]
    for swarm, watcher in zip(swarms, watchers, strict=True):
        swarm.watcher = watcher
    yield found
    results = [result for watcher in watchers for result in watcher.results(of_tracks)]
    found |= {name: mean_of_known([result[name] for result in results]) for name in of_tracks}


def summarise_measures(scores: pd.DataFrame) -> pd.DataFrame:
    """Reduce the built-in measures in a benchmark's frame to `over_seeds`."""
    return over_seeds(scores.groupby("seed")[[name for name in MEASURES if name in scores]].mean())


def over_seeds(by_seed: pd.DataFrame) -> pd.DataFrame:
    """Give a row for each column: the `mean` of its `n` values, and the `margin` of that at 95%."""
    n = by_seed.count()
    return pd.DataFrame({"mean": by_seed.mean(), "margin": margin(by_seed.sem(), n), "n": n})


def consistency(reservoir: Reservoir, trial: Trial) -> float:
    """The correlation of each feature between two replicas under one input, averaged over features.

    Another seed would be another system. So one replica starts from where a history of other
    inputs has left it, with other draws of any noise too. Constant features are left out.
    """
    inputs = trial.inputs[: min(trial.washout + COMPARED_ROWS, trial.test_start)]
    first, second = reservoir.fresh(), reservoir.fresh()
    second.run(trial.inputs[: trial.test_start][::-1][:HISTORY_ROWS])
    a, b = (replica.run(inputs)[trial.washout :] for replica in (first, second))
    varies = np.ptp(a, axis=0) + np.ptp(b, axis=0) > 1e-12 * np.abs(a).max(axis=0)
    a, b = (side[:, varies] - side[:, varies].mean(axis=0) for side in (a, b))
    size = np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0)
    return mean_of_known((a * b).sum(axis=0) / np.where(size > 0, size, np.inf))


def mean_of_known(values: ArrayLike) -> float:
    """The mean of what is not NaN, or NaN."""
    known = (array := np.asarray(values, float))[~np.isnan(array)]
    return float(known.mean()) if known.size else math.nan


class Watcher:
    """Is shown a swarm's run in pieces, and keeps those of `rows` that the measures need."""

    def __init__(self, rows: range, seed: int, keeps_all: bool) -> None:
        self.rows, self.keeps_all, self.n_seen = rows, keeps_all, 0
        self.shuffled = signal_rng(seed, "measures").permutation(rows)
        self.pieces: dict[str, list[Track]] = {}

    def __call__(self, tracks: Tracks) -> None:
        if not self.pieces:
            self._choose_rows(sum(track.x.shape[1] for track in tracks.values()))
        start = self.n_seen
        self.n_seen += len(next(iter(tracks.values())).x)
        wanted = self.kept[(start <= self.kept) & (self.kept < self.n_seen)] - start
        for species, track in tracks.items():
            if len(wanted) or species not in self.pieces:
                self.pieces.setdefault(species, []).append(track.take(wanted))

    def results(self, measures: Measures) -> Iterator[dict[str, float]]:
        """Give the measures of each species."""
        for pieces in self.pieces.values():
            track, result = joined(pieces), {}
            built_in = {name for name, function in measures.items() if not function}
            if built_in & set(ORDER_PARAMETERS):
                frame = order_parameters(track.take(self.kept.searchsorted(self.sampled)))
                result = {name: mean_of_known(frame[name]) for name in ORDER_PARAMETERS}
            if "turnover" in built_in:
                pairs = (track.take(self.kept.searchsorted(rows)) for rows in self.pairs)
                result["turnover"] = mean_of_known([*map(turnover, pairs)])
            yield result | {name: _own(name, f, track) for name, f in measures.items() if f}

    def _choose_rows(self, n_agents: int) -> None:
        n = int(np.clip(SAMPLED_AGENTS // max(n_agents, 1), 10, SAMPLED_ROWS))
        self.sampled = np.sort(self.shuffled[:n])
        starts = self.shuffled[self.shuffled + TURNOVER_ROWS < self.rows.stop][: n // 4]
        self.pairs = np.c_[starts, starts + TURNOVER_ROWS]
        self.kept = np.array(self.rows) if self.keeps_all else np.union1d(self.sampled, self.pairs)
        require_memory(150 * len(self.kept) * n_agents, "the track that the measures are given")


def _own(name: str, function: Function, track: Track) -> float:
    with users_code(f"the measure {name}"):
        values = np.asarray(duplicate(function)(track), float)
    if values.shape not in ((), (len(track.x),)):
        raise ValueError(
            f"the measure {name} gave shape {values.shape}: it must give one number, or one for "
            f"each of the track's {len(track.x)} rows"
        )
    return mean_of_known(values)


def has_swarm(definition: Definition) -> bool:
    return is_swarm(class_of(definition.kind)) or any(map(has_swarm, definition.parts.values()))
