"""A swarm's data collector."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain, repeat
from operator import attrgetter
from typing import TYPE_CHECKING

import mesa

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

    def _record_agents(self, model: SwarmModel) -> Iterator[tuple[object, ...]]:
        """Read whole arrays, ten times as fast as Mesa's loop, unless reporters were added."""
        mixed = any(len(population.kinds) > 1 for population in model.populations.values())
        if mixed or self.agent_reporters != self._own_reporters:
            return super()._record_agents(model)
        return chain.from_iterable(
            zip(
                repeat(model.time),
                map(attrgetter("unique_id"), model.populations[species].active_agents),
                *(field[0].tolist() for field in (track.heading, *track[:4])),
                repeat(species),
                repeat(model.name),
                repeat(model.input),
            )
            for species, track in model.tracks.items()
        )
