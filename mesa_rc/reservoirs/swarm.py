"""A swarm behind an observation."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np

from mesa_rc.checks import Array, Snapshot
from mesa_rc.observation.kde import KDEParameters, kde
from mesa_rc.observation.spatial import place_kernels, spatial
from mesa_rc.parameters import parameter
from mesa_rc.reservoirs.base import Reservoir, allocate_features
from mesa_rc.swarms.model import SwarmModel
from mesa_rc.swarms.track import Track, Tracks
from mesa_rc.tasks.trial import Trial, signal_rng

# A long signal runs in chunks, so that tracks take little memory and Ctrl-C is heard.
CHUNK_ROWS, CHUNK_AGENT_TICKS = 1024, 2**20


def observation(default: str) -> Any:
    """Declare `observe`, for a swarm with a default of its own."""
    return parameter(default, "What the readout sees of the agents.")


class Observing(KDEParameters):
    observe: Literal["kde", "raw", "spatial"] = observation("kde")
    n_kernels: int = parameter(200, "Number of spatial kernels.", 1, 10_000, (10, 400))


class SwarmReservoir(Reservoir):
    """Drives a Mesa model's compiled rule over whole signals, and observes its agents.

    A subclass names its `Model` and joins that model's parameters with `Observing`.
    """

    Model: ClassVar[type[SwarmModel]]

    @classmethod
    def defaults_for(cls, trial: Trial) -> Mapping[str, Any]:
        return cls.Model.defaults_for(trial)

    def start(self) -> None:
        self.model = self.make_model()
        self.kernels: dict[str, Array] = {}
        if self.parameters.observe == "spatial":
            rng = signal_rng(self.seed, "kernels")
            for species, track in self.make_model().advance(self.warm_up(rng)).items():
                count, follow = self.parameters.n_kernels, self.model.populations[species].travels
                self.kernels[species] = place_kernels(track, count, rng, follow=follow)

    def make_model(self) -> SwarmModel:
        values = {name: getattr(self.parameters, name) for name in self.Model.Parameters.declared()}
        return self.Model(rng=self.seed, **values)

    def warm_up(self, rng: np.random.Generator) -> Array:
        """The built-in signal that a twin of the swarm runs on, to place the spatial kernels."""
        return rng.random((200, 1))

    def observe(self, tracks: Tracks) -> Array:
        """Map the tracks of each species to (T, F) features."""
        parts = [self.observe_species(species, track) for species, track in tracks.items()]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def observe_species(self, species: str, track: Track) -> Array:
        match self.parameters.observe:
            case "kde":
                return kde(track.heading, self.parameters)
            case "spatial":
                return spatial(track, self.kernels[species])
        return track.heading

    def connect(self, n_inputs: int) -> None:
        self.model.check_width(n_inputs)

    def advance(self, inputs: Array) -> Array:
        work = sum(p.hold * len(p.active_agents) for p in self.model.populations.values())
        rows = min(CHUNK_AGENT_TICKS // (work + 1) + 1, CHUNK_ROWS)
        if len(inputs) <= rows:
            return self.observe(self.model.advance(inputs))
        features = allocate_features(len(inputs), self.advance(inputs[:0]).shape[1])
        for t in range(0, len(inputs), rows):
            features[t : t + rows] = self.advance(inputs[t : t + rows])
        return features

    def snapshot(self) -> Snapshot:
        snapshot = super().snapshot() | {f"kernels/{s}": k.copy() for s, k in self.kernels.items()}
        for species, population in self.model.populations.items():
            snapshot |= {f"{species}/{name}": a for name, a in population.snapshot().items()}
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self.kernels = _under("kernels/", snapshot)
        for species, population in self.model.populations.items():
            population.restore(_under(f"{species}/", snapshot))

    def copies(self) -> Iterator[Self]:
        """Restoring arrays is far quicker than copying a Mesa model's objects."""
        twin, snapshot = copy.deepcopy(self), self.snapshot()
        while True:
            yield twin
            twin.restore(snapshot)


def _under(prefix: str, snapshot: Snapshot) -> Snapshot:
    return {key.removeprefix(prefix): a for key, a in snapshot.items() if key.startswith(prefix)}
