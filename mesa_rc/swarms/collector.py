"""A swarm's data collector."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from functools import partial
from itertools import chain, repeat
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import mesa
import numpy as np

from mesa_rc.checks import Array
from mesa_rc.swarms.track import Track, Tracks

if TYPE_CHECKING:
    from mesa_rc.swarms.agent import SwarmAgent
    from mesa_rc.swarms.model import SwarmModel

_OF_THE_MODEL = {"input": "input"}


def _sampled(field: str, agent: SwarmAgent) -> float:
    """An agent that has joined since the sample has none."""
    track: Any = agent.model.tracks[agent.space.agent_class.species]
    place: Any = agent.index
    if place >= track.ids.shape[1] or track.ids[0, place] != agent.unique_id:
        place = next(iter(np.flatnonzero(track.ids[0] == agent.unique_id)), None)
    values = _arrays(track).get(field)
    return np.nan if place is None or values is None else float(values[0, place])


def _arrays(track: Track) -> dict[str, Array]:
    """What is collected of each agent, by name."""
    flat = {"heading": track.heading, "x": track.x, "y": track.y, "vx": track.vx, "vy": track.vy}
    deep: Any = {} if track.z is None else {"z": track.z, "vz": track.vz}
    return {**flat, **deep, **track.columns}


class SwarmCollector(mesa.DataCollector):
    """Collects each agent's heading, position, velocity, species, swarm and input, as sampled.

    Tracked columns are collected too. Ants are sampled early in the hold, so these may differ from
    their present attributes.
    """

    def __init__(self, tracks: Tracks) -> None:
        """The tracks show what there is to collect."""
        fields = {name: None for track in tracks.values() for name in _arrays(track)}
        self._is_uniform = all(_arrays(track).keys() == fields.keys() for track in tracks.values())
        super().__init__(
            model_reporters=_OF_THE_MODEL,
            agent_reporters={name: partial(_sampled, name) for name in fields}
            | {"species": attrgetter("species"), "swarm": attrgetter("model.name")}
            | {"input": attrgetter("model.input")},
        )
        self._own_reporters = dict(self.agent_reporters)

    def collect(self, model: SwarmModel, sample: Tracks | None = None) -> None:
        """Collect a step's sample or, when called by hand, the agents as they are now."""
        model.tracks = sample or {name: p.present() for name, p in model.populations.items()}
        if not self._takes_arrays(model):
            super().collect(model)
            return
        records = Records(model)
        if self.model_reporters == _OF_THE_MODEL and not self.agenttype_reporters:
            self.model_vars["input"].append(copy(records.input))  # all that Mesa would do
            self._collection_steps.append(records.time)
        else:
            super().collect(model)
        self._agent_records[records.time] = records

    def _record_agents(self, model: SwarmModel) -> Iterable[tuple[object, ...]]:
        return () if self._takes_arrays(model) else super()._record_agents(model)

    def _takes_arrays(self, model: SwarmModel) -> bool:
        for population in model.populations.values():
            if len(population.kinds) > 1:
                return False
        return self._is_uniform and self.agent_reporters == self._own_reporters


class Records:
    """A step's rows of the standard reporters. They stay in arrays until they are read."""

    __slots__ = ("input", "name", "time", "tracks")

    def __init__(self, model: SwarmModel) -> None:
        self.time, self.name, self.input = model.time, model.name, model.input
        self.tracks = dict(model.tracks)

    def __iter__(self) -> Iterator[tuple[object, ...]]:
        return chain.from_iterable(
            zip(
                repeat(self.time),
                track.ids[0].astype(int).tolist(),  # type: ignore[index]
                *[values.tolist()[0] for values in _arrays(track).values()],
                repeat(species),
                repeat(self.name),
                repeat(self.input),
            )
            for species, track in self.tracks.items()
        )
