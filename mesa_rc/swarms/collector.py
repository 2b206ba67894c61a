"""A swarm's data collector."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, repeat
from operator import attrgetter
from typing import TYPE_CHECKING

import mesa
import numpy as np

from mesa_rc.swarms.track import FIELDS, Tracks

if TYPE_CHECKING:
    from mesa_rc.swarms.agent import SwarmAgent
    from mesa_rc.swarms.model import SwarmModel


def _sampled(field: str, agent: SwarmAgent) -> float:
    return float(
        getattr(agent.model.tracks[agent.space.agent_class.species], field)[0, agent.index]
    )


class SwarmCollector(mesa.DataCollector):
    """Collects each agent's heading, position, velocity, species, swarm and input, as sampled.

    Ants are sampled early in the hold, so these may differ from their present attributes.
    """

    def __init__(self) -> None:
        fields = ["heading", *FIELDS[:-1]]
        super().__init__(
            model_reporters={"input": "input"},
            agent_reporters={name: partial(_sampled, name) for name in fields}
            | {"species": attrgetter("species"), "swarm": attrgetter("model.name")}
            | {"input": attrgetter("model.input")},
        )
        self._own_reporters = dict(self.agent_reporters)

    def collect(self, model: SwarmModel, sample: Tracks | None = None) -> None:
        """Collect a step's sample or, when called by hand, the agents as they are now."""
        model.tracks = sample or {name: p.present() for name, p in model.populations.items()}
        super().collect(model)
        if self._takes_arrays(model):
            self._agent_records[model.time] = Records(model)

    def _record_agents(self, model: SwarmModel) -> Iterable[tuple[object, ...]]:
        return () if self._takes_arrays(model) else super()._record_agents(model)

    def _takes_arrays(self, model: SwarmModel) -> bool:
        mixed = any(len(population.kinds) > 1 for population in model.populations.values())
        return not mixed and self.agent_reporters == self._own_reporters


class Records:
    """A step's rows of the standard reporters. They stay in arrays until they are read."""

    def __init__(self, model: SwarmModel) -> None:
        self.time, self.name, self.input = model.time, model.name, model.input
        self.tables = {
            species: np.concatenate([model.populations[species].ids(), track.heading, *track[:4]])
            for species, track in model.tracks.items()
        }

    def __iter__(self) -> Iterator[tuple[object, ...]]:
        return chain.from_iterable(
            zip(
                repeat(self.time),
                table[0].astype(int).tolist(),
                *table[1:].tolist(),
                repeat(species),
                repeat(self.name),
                repeat(self.input),
            )
            for species, table in self.tables.items()
        )
