"""The Mesa model that every swarm builds on."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain, repeat
from operator import attrgetter
from typing import Any, ClassVar, Self

import mesa
import numpy as np
from mesa.experimental.scenarios import Scenario
from numpy.typing import ArrayLike

from mesa_rc import tasks
from mesa_rc.checks import Array, Seed, Snapshot, as_seed, as_signal
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.track import FIELDS, Tracks
from mesa_rc.tasks.trial import Trial

#: With narrower spatial kernels, the benchmark's small penalty overfits.
BROAD_KERNELS: dict[str, Any] = {"kernel_scale": 200.0}


def agent_count(default: int) -> Any:
    """Declare `n_agents`, for a swarm with a default of its own."""
    return parameter(default, "Number of agents.", 1, 1_000_000, (1, max(200, 2 * default)))


def ticks_held(default: int, usual: tuple[int, int], whose: str = "each") -> Any:
    """Declare a hold."""
    return parameter(default, f"Ticks for which {whose} input is held.", 1, 100_000, usual)


class SwarmParameters(Parameters):
    n_agents: int = agent_count(20)
    heading_noise: float = parameter(
        0.0, "Deviation of the random turn that each agent makes (rad per tick).", 0, 10, (0, 0.1)
    )


class ArenaParameters(Parameters):
    width: float = parameter(1200.0, "Width of the arena.", 10, 1e6, (800, 2400))
    height: float = parameter(800.0, "Height of the arena.", 10, 1e6, (800, 2400))


class SwarmModel(mesa.Model):
    """A swarm that takes one input value at each step.

    Pass `inputs`, of shape (T,) or (T, D), or a `task` whose signal the seed then fixes;
    `running` turns false when they end. With neither, each step applies `model.input`, which
    you may set. Other keywords are the swarm's parameters.
    """

    name: ClassVar[str]  # of the reservoir that observes this model
    Parameters: ClassVar[type[SwarmParameters]]
    #: The task that `bench` runs unless it is given one.
    default_task: ClassVar[str] = "suite"
    #: This swarm's defaults for `observe` and for the observations' parameters.
    observation: ClassVar[Mapping[str, Any]] = {}

    def __init__(
        self,
        *,
        inputs: ArrayLike | None = None,
        task: str | None = None,
        rng: Seed = None,
        scenario: Any = None,
        **parameters: Any,
    ) -> None:
        # SolaraViz hands every model that takes keywords a scenario, with nothing of ours in it.
        if scenario is not None and type(scenario) is not Scenario:
            raise ValueError("a swarm takes its parameters as keywords, not in a scenario")
        self.seed = as_seed(rng)
        super().__init__(rng=self.seed)
        suited: Mapping[str, Any] = {}
        if task is not None:
            trial, *others = tasks.trials(task, self.seed)
            if others:
                raise ValueError(f"task {task!r} has several signals; name one family or subtask")
            inputs = trial.inputs if inputs is None else inputs
            suited = self.defaults_for(trial)
        self.parameters: Any = self.Parameters.check({**suited, **parameters})
        self.populations = {p.agent_class.species: p for p in self.populate()}
        self.inputs = None if inputs is None else self._checked(inputs).copy()
        self.input: Any = 0.0
        self.running = self.inputs is None or len(self.inputs) > 0
        self.tracks: Tracks = {}  # as last collected
        self.datacollector = SwarmCollector()
        self._row = 0

    @classmethod
    def defaults_for(cls, trial: Trial) -> Mapping[str, Any]:
        """Give the values that suit a trial. They apply where the user has set none."""
        return {}

    @classmethod
    def runs_in_threads(cls) -> bool:
        """Whether it runs compiled, without the GIL."""
        return True

    def populate(self) -> list[Population]:
        """Create the agents, in a population for each species."""
        raise NotImplementedError

    @property
    def space(self) -> Any:
        """The space that Mesa's visualisation draws."""
        return next(iter(self.populations.values()))

    def check_width(self, n_columns: int) -> None:
        for population in self.populations.values():
            population.check_width(n_columns)

    def advance(self, inputs: Array) -> Tracks:
        """Drive the agents with (T, D) valid inputs, without collecting or counting steps."""
        return {name: p.move(inputs, p.hold, p.sample_tick) for name, p in self.populations.items()}

    @property
    def agent_ticks(self) -> int:
        """The work of one input."""
        return sum(p.hold * len(p.active_agents) for p in self.populations.values())

    def twin(self) -> Self:
        """Make a fresh model of the same class, parameters and seed."""
        return type(self)(rng=self.seed, **self.parameters.model_dump())

    def warm_up(self, rng: np.random.Generator) -> Tracks:
        """Run a fresh twin on a built-in signal, for an observation to be fitted to."""
        return self.twin().advance(rng.random((200, 1)))

    def is_pristine(self) -> bool:
        """Whether the model is just as its class, parameters and seed make it."""
        own, fresh = self.snapshot(), self.twin().snapshot()
        return own.keys() == fresh.keys() and all(np.array_equal(own[k], fresh[k]) for k in own)

    def snapshot(self) -> Snapshot:
        """Copy the state, as arrays under "species/name"."""
        return {
            f"{species}/{name}": array
            for species, population in self.populations.items()
            for name, array in population.snapshot().items()
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Take over the snapshot of a model with the same parameters. Other keys are ignored."""
        for species, population in self.populations.items():
            own = [key for key in snapshot if key.startswith(f"{species}/")]
            population.restore({key.partition("/")[2]: snapshot[key] for key in own})

    def step(self) -> None:
        """Hold the next input for `hold` ticks, and collect the agents' headings."""
        if self.inputs is None:
            row = self._checked([self.input])
        elif self._row < len(self.inputs):
            row = self.inputs[self._row : self._row + 1]
            self._row += 1
            self.running = self._row < len(self.inputs)
        else:
            return
        self.input = row.item() if row.size == 1 else tuple(row[0].tolist())
        self.datacollector.collect(self, self.advance(row))

    def _checked(self, inputs: ArrayLike) -> Array:
        signal = as_signal(inputs)
        self.check_width(signal.shape[1])
        return signal


def _sampled(field: str, agent: Any) -> float:
    return float(getattr(agent.model.tracks[agent.species], field)[0, agent._mesa_index])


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

    def _record_agents(self, model: SwarmModel) -> Iterator[tuple[Any, ...]]:
        """Read whole arrays, ten times as fast as Mesa's loop, unless reporters were added."""
        if self.agent_reporters != self._own_reporters:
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
