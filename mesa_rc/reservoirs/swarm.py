"""A swarm reservoir: any swarm model behind any observation."""

import copy
import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mesa_rc.checks import Array, Seed, Snapshot
from mesa_rc.compiled import Bound, specialised
from mesa_rc.engine.runtime.trigonometry import atan2
from mesa_rc.observation.base import Observation
from mesa_rc.observation.registry import ObservationParameters, chosen_observation, chosen_tracker
from mesa_rc.observation.tracker import Tracker, add_errors
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.reservoirs.base import allocate_features
from mesa_rc.reservoirs.modelled import ModelReservoir
from mesa_rc.source import signature_of
from mesa_rc.swarms import snapshots
from mesa_rc.swarms.agent import SwarmAgent
from mesa_rc.swarms.declaring import Version, declare
from mesa_rc.swarms.model import SwarmModel
from mesa_rc.swarms.stepper import Stepper, step_row
from mesa_rc.swarms.track import Track, Tracks
from mesa_rc.tasks.trial import Trial, signal_rng

# A long signal runs in chunks of about so many samples of an agent, whose tracks stay in the
# processor's cache. A swarm that may grow within a chunk takes few rows at a time.
CHUNK_SAMPLES, GROWING_ROWS = 2**15, 128


@dataclass(frozen=True)
class SwarmKind:
    """Stands in a `Definition` where a reservoir's class does, for a swarm model's class."""

    Model: type[SwarmModel]

    name = property(lambda self: self.Model.name)
    task = property(lambda self: self.Model.default_task)
    compiled = property(lambda self: self.Model.runs_in_threads())

    @property
    def Parameters(self) -> type[Parameters]:
        defaults = self.Model.observation
        version = Version([self.Model.Parameters, *defaults, *defaults.values()])
        return _joined(self.Model, version)  # type: ignore[arg-type]

    def defaults_for(self, trial: Trial) -> Mapping[str, object]:
        return self.Model.defaults_for(trial)

    def model_parameters(self) -> set[str]:
        return set(self.Model.Parameters.declared())

    def __call__(self, *, rng: Seed = None, **values: object) -> "SwarmReservoir":
        return SwarmReservoir(self, rng=rng, **values)


@functools.lru_cache(256)
def _joined(Model: type[SwarmModel], version: Version) -> type[Parameters]:
    """Join a swarm's own parameters with the observations'."""
    Own = Model.Parameters
    arguments = signature_of(Model.__init__).parameters.values()
    if not any(argument.kind is argument.VAR_KEYWORD for argument in arguments):
        raise ValueError(
            f"{Model.__name__}.__init__ must take **kwargs and pass them to super().__init__; "
            "it is simpler to declare its parameters on the class, and to set agents up in place()"
        )
    if both := ObservationParameters.declared().keys() & Own.declared().keys():
        raise ValueError(
            f"{min(both)} is a parameter of an observation, so {Model.__name__} cannot declare it; "
            f'rename it or, to set its default, write observation = {{"{min(both)}": ...}}'
        )
    base = Pooling if "pool_species" in Model.observation else ObservationParameters
    defaults = base.check(Model.observation)
    attributes = [(name, getattr(defaults, name), None) for name in Model.observation]
    Observing = declare("Observing", base, attributes)

    class Joined(Observing, Own):  # type: ignore[misc, valid-type]
        @classmethod
        def _validated(cls, values: Mapping[str, object]) -> Self:
            """Leave the model's share to `Own`, which then has it ready for the model."""
            own = {name: v for name, v in values.items() if name in Own.declared()}
            rest = {name: v for name, v in values.items() if name not in own}
            valid = vars(Own.check(own)) | vars(Observing.check(rest))
            return cls.model_construct(set(values), **valid)

    return Joined


class Pooling(ObservationParameters):
    pool_species: bool = parameter(False, "One KDE of all agents, not one for each species.")


class SwarmReservoir(ModelReservoir):
    """Drives a swarm over whole signals.

    Each species has an observation and, if the observer makes errors, a tracker before it.
    """

    _model: SwarmModel
    observations: dict[str, Observation]
    trackers: dict[str, Tracker]
    #: Is shown the true tracks of each piece of a run, until the next reset.
    watcher: Callable[[Tracks], None] | None

    def __init__(self, kind: SwarmKind, /, *, rng: Seed = None, **values: object) -> None:
        self._kind = kind
        super().__init__(rng=rng, **values)

    name = property(lambda self: self._kind.name)
    Parameters = property(lambda self: self._kind.Parameters)

    def new_model(self) -> SwarmModel:
        own = self._kind.model_parameters()
        return self._kind.Model(
            rng=self.seed, **{k: v for k, v in self.settings.items() if k in own}
        )

    def fresh(self) -> Self:
        """`start` replaces all that could be shared."""
        return copy.copy(self).start_from(self.edited_model())

    def start(self) -> None:
        super().start()
        self._unfitted, self.observations = chosen_observation(self.parameters), {}
        self.trackers, self.watcher = self._new_trackers(), None

    def _new_trackers(self) -> dict[str, Tracker]:
        return {
            species: tracker
            for species in self._model.populations
            if (tracker := chosen_tracker(self.parameters, self._unfitted, self.seed, species))
        }

    def _observation(self, species: str) -> Observation:
        if species not in self.observations:
            self.observations[species] = chosen_observation(self.parameters)
        return self.observations[species]

    def observe(self, tracks: Tracks) -> Array:
        """Map the next rows of each species' true track to (T, F) features."""
        if self.watcher:
            self.watcher(tracks)
        if self.trackers:
            tracks = {species: self._as_seen(species, track) for species, track in tracks.items()}
        if vars(self.parameters).get("pool_species") and self.parameters.observe == "kde":
            headings = np.hstack([track.heading for track in tracks.values()])
            tracks = {"all": next(iter(tracks.values()))._replace(heading=headings)}
        parts = [self._observation(species)(track) for species, track in tracks.items()]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def _as_seen(self, species: str, track: Track) -> Track:
        headings = self._model.populations[species].agent_class.headings
        return self.trackers[species](track, headings if self._unfitted.needs_headings else None)

    def lose_agents(self, share: float) -> None:
        """Remove this share of each species, and at least one, chosen by the seed.

        An observation that cannot do without them raises `AbsentAgents` in the next run.
        """
        if not 0 < share <= 1:
            raise ValueError(f"the share of agents to lose must be over 0 and up to 1, not {share}")
        rng = signal_rng(self.seed, "lost agents")
        with self._own_change():
            for population in self._model.populations.values():
                agents = list(population.agents)
                for k in rng.permutation(len(agents))[: max(round(share * len(agents)), 1)]:
                    agents[k].remove()

    def connect(self, n_inputs: int) -> None:
        self._model.check_width(n_inputs)
        self._unfitted.check_width(n_inputs)
        if (self._unfitted.needs_fit or self.trackers) and not self.observations:
            rng = signal_rng(self.seed, "kernels")
            for species, track in self._model.warm_up(rng, n_inputs).items():
                self._observation(species).fit(track, rng)
                if self.trackers:
                    tick = self._model.time_step or 1  # it is 0 where the rule moves the agents
                    duration = self._model.populations[species].hold * tick
                    self.trackers[species].fit(track, duration)

    def advance(self, inputs: Array) -> Array:
        first = self._advance_chunk(inputs)
        if (t := len(first)) == len(inputs):
            return first
        features = allocate_features(len(inputs), first.shape[1])
        features[:t] = first
        while t < len(inputs):
            chunk = self._advance_chunk(inputs[t:])
            features[t : t + len(chunk)], t = chunk, t + len(chunk)
        return features

    def _advance_chunk(self, inputs: Array) -> Array:
        model, populations = self._model, self._model.populations.values()
        rows = CHUNK_SAMPLES // (1 + sum(population.n for population in populations)) + 1
        if model.needs_steps() or any(population.is_mortal for population in populations):
            rows = min(rows, GROWING_ROWS)
        return self.observe(model.advance(inputs[:rows]))

    @contextmanager
    def compiled_form(self, n_inputs: int) -> Iterator[Bound | None]:
        """One species of a fixed size, whose rule and observation are compiled, has one."""
        self.run(np.empty((0, n_inputs)))
        model, ((species, space), *others) = self._model, self._model.populations.items()
        observation, tracker = self._observation(species), self.trackers.get(species)
        observe, usual = observation.row_kernel(), space.agent_class.headings is SwarmAgent.headings
        in_python = (
            others or model.needs_steps() or space.is_mortal or (tracker and tracker.fills_gaps)
        )
        if in_python or not (observe and usual and space.runner.program.is_compiled):
            yield None
            return
        with self._own_change(), Stepper(space, n_inputs) as stepper:
            errors = tracker.arguments if tracker else None
            headings = np.zeros((1, space.n)), space.ndims, observation.needs_headings
            arguments = stepper.arguments, stepper.sample, errors, observe.arguments, *headings
            yield Bound(specialised(_row, _observe=observe.kernel), arguments)

    def checksum(self) -> int:
        return snapshots.checksum(self._model)

    def snapshot(self) -> Snapshot:
        observed = {
            f"{name}/{species}": array
            for species, observation in self.observations.items()
            for name, array in observation.snapshot().items()
        }
        tracked = {
            f"tracker/{species}/{name}": array
            for species, tracker in self.trackers.items()
            for name, array in tracker.snapshot().items()
        }
        return super().snapshot() | observed | tracked | snapshots.take(self._model)

    def restore(self, snapshot: Snapshot) -> None:
        with self._own_change():
            snapshots.restore(self._model, snapshot)
        super().restore(snapshot)
        self.observations = {}
        for species, tracker in self.trackers.items():
            tracker.restore({k: snapshot[f"tracker/{species}/{k}"] for k in tracker.snapshot()})
        for species in self._model.populations:
            suffix = f"/{species}"
            own = {k.removesuffix(suffix): a for k, a in snapshot.items() if k.endswith(suffix)}
            if own or (self._unfitted.needs_fit and self.n_inputs):
                self._observation(species).restore(own)

    def copies(self) -> Iterator[Self]:
        """Restoring arrays is far quicker than copying a Mesa model's objects."""
        if snapshots.has_objects(self._model):
            yield from super().copies()
        twin, snapshot = copy.deepcopy(self), self.snapshot()
        while True:
            yield twin
            twin.restore(snapshot)


_observe: Any = None  # `specialised` puts an observation's kernel here


def _row(
    stepper: tuple[Any, ...],
    sample: Array,
    errors: tuple[Any, ...] | None,
    observed: tuple[object, ...],
    headings: Array,
    dimensions: int,
    needs_headings: bool,
    u: Array,
    features: Array,
) -> None:
    """`advance` for one row, in compiled code."""
    step_row(*stepper, u)  # type: ignore[call-arg]
    if errors is not None:
        add_errors(*errors, sample)  # type: ignore[call-arg]
    for agent in range(headings.shape[1] if needs_headings else 0):
        headings[0, agent] = atan2(sample[dimensions + 1, 0, agent], sample[dimensions, 0, agent])
    _observe(*observed, sample, headings, features)
