"""What an experiment is made of: the lines that it needs scored, a picture, and claims."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from mesa_rc.experiments.thesis.claims import Claim
from mesa_rc.reservoirs.definition import Definition, define


class RunSize(NamedTuple):
    n_seeds: int
    n_networks: int  # ESNs of each size
    quick: bool  # few points on each axis
    #: Other values than the defaults, for parameters that the thesis leaves open.
    settings: Mapping[str, float] = MappingProxyType({})

    def define(self, reservoir: str, **fixed: object) -> Definition:
        base = define(reservoir, **fixed)
        return base.updated(**{k: v for k, v in self.settings.items() if k in base.declared})

    def for_retests(self) -> "RunSize":
        return self._replace(n_seeds=min(self.n_seeds, 10), quick=True)


FULL = RunSize(20, 500, quick=False)
QUICK = RunSize(3, 20, quick=True)

#: Every claim is tested again with each of these values of the open parameters.
RETESTS: dict[str, Mapping[str, float]] = {
    "fast birds": {"max_speed": 30, "start_spread": 50},
    "ants tuned for memory": {  # models/ants-memory.toml
        "sample_tick": 2,
        "walking_speed": 3.45,
        "food_distance": 148,
        "exploration_deposit": 0.489,
        "forage_deposit": 21.4,
        "exploration_evaporation": 0.022,
        "forage_evaporation": 0.00564,
    },
}


class Axis(NamedTuple):
    """A parameter's values. The quick ones include every value that a claim names."""

    parameter: str
    full: Sequence[float]
    quick: Sequence[float]


@dataclass(frozen=True)
class Line:
    """A reservoir that is scored at each value of one parameter."""

    reservoir: str
    axis: Axis
    fixed: Mapping[str, object] = field(default_factory=dict)

    def definitions(self, scale: RunSize) -> dict[float, Definition]:
        values = self.axis.quick if scale.quick else self.axis.full
        base = scale.define(self.reservoir, **self.fixed)
        return {x: base.updated(**{self.axis.parameter: x}) for x in values}

    def seeds(self, scale: RunSize) -> range:
        return range(scale.n_networks if self.reservoir == "esn" else scale.n_seeds)


#: For each of an experiment's lines, rows of x, seed, score, and each family and subtask.
type Scores = Mapping[str, pd.DataFrame]
type Report = tuple[Callable[[], Figure], list[Claim]]  # a retest needs no figure


class Experiment(NamedTuple):
    title: str
    lines: Mapping[str, Line]
    report: Callable[[Scores, RunSize], Report]
