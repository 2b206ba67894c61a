"""The Mesa model that every swarm builds on."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar, Self

import mesa
import numpy as np
from mesa.agent import AgentSet
from mesa.experimental.scenarios import Scenario
from numpy.typing import ArrayLike

from mesa_rc import tasks
from mesa_rc.checks import Array, Seed, State, as_seed, as_signal, unknown
from mesa_rc.parameters import parameter
from mesa_rc.source import users_code
from mesa_rc.swarms.agent import SwarmAgent
from mesa_rc.swarms.collector import SwarmCollector
from mesa_rc.swarms.declaring import Declared, Described, agent_count, ticks_held
from mesa_rc.swarms.editing import accept
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.track import Tracks, joined
from mesa_rc.swarms.undriven import Undriven
from mesa_rc.tasks.trial import Trial

#: With narrower spatial kernels, the thesis's small penalty overfits.
BROAD_KERNELS: dict[str, object] = {"kernel_scale": 200.0}
#: Attributes that change at every step or birth, and need no check.
_OURS = {"input", "input_row", "tick", "tracks", "running", "steps", "time", "agent_id_counter"}
_OURS |= {"_time", "_row"}


class SwarmModel(mesa.Model):
    """A swarm that takes one input at each step. Subclass it, and name its `Agent`.

    Each number among a subclass's attributes is a parameter, which `parameter` can describe.
    Setting a parameter between steps takes effect.

    Parameters
    ----------
    inputs : array-like of shape (T,) or (T, D), optional
        The signal; `running` turns false when it ends. With neither this nor a `task`, each step
        applies `model.input`, which you may set.
    task : str, optional
        A task with one signal, which the seed then fixes.
    rng : int or Generator, optional
        The seed.
    **parameters
        Values for the swarm's parameters.

    Examples
    --------
    >>> class Drifter(SwarmAgent):
    ...     def step(self):
    ...         self.vx, self.vy = self.model.gain * self.model.input, 0.0
    >>> class Drift(SwarmModel):
    ...     Agent = Drifter
    ...     gain = parameter(2.0, "Speed for an input of 1.", 0, 10)
    >>> model = Drift(inputs=[0.5], n_agents=2, compiled=False)
    >>> model.run_model()
    >>> model.agents.get("vx")
    [1.0, 1.0]
    """

    _built_in = True  # the engine has its own compiled form of what this class defines
    Agent: ClassVar[type[SwarmAgent]] = None  # type: ignore[assignment]
    Parameters: ClassVar[Any] = Declared()
    #: Names the swarm in results. By default, its class's name.
    name: ClassVar[str]
    #: "torus", "walls", "open" or "flipped". On the open plane, agents start within the size.
    edges: ClassVar[str] = "torus"
    #: 2 or 3. With 3, the model has the parameter `depth`, and agents have `z` and `vz`.
    dimensions: ClassVar[int] = 2
    #: The columns that an observer sees, beside positions and velocities.
    tracked: ClassVar[tuple[str, ...]] = ()
    #: Whether the group as a whole moves on, so that spatial kernels have to follow it.
    travels: ClassVar[bool] = True
    #: An agent moves by this much of its velocity in a tick.
    time_step: ClassVar[float] = 1.0
    #: Whether `neighbors` counts and sums to about 6 digits, which is twice as fast in a crowd.
    single_precision_sums: ClassVar[bool] = False
    #: The number of columns that the rule needs, if it takes no other.
    input_columns: ClassVar[int | None] = None
    #: The task that `bench` runs unless it is given one.
    default_task: ClassVar[str] = "suite"
    #: This swarm's defaults for `observe` and for the observations' parameters.
    observation: ClassVar[Mapping[str, object]] = {}
    #: Parameters that only `populate` reads, so that they cannot be changed later.
    used_to_build: ClassVar[tuple[str, ...]] = ()

    n_agents: int = agent_count(20)
    hold: int = ticks_held(1, (1, 20))
    width: float = parameter(100.0, "Width of the arena.", 1e-6, 1e9, (10, 1000))
    height: float = parameter(100.0, "Height of the arena.", 1e-6, 1e9, (10, 1000))
    heading_noise: float = parameter(
        0.0, "Deviation of the random turn that each agent makes (rad per tick).", 0, 10, (0, 0.1)
    )
    interact: bool = parameter(True, "Whether agents sense each other and each other's trails.")
    compiled: bool = parameter(True, "Whether the rule is compiled, or else run as plain Python.")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = vars(cls).get("name", cls.__name__)
        cls.__doc__ = Described(cls.__doc__)  # type: ignore[assignment]

    def __init__(
        self,
        *,
        inputs: ArrayLike | None = None,
        task: tasks.TaskLike | None = None,
        rng: Seed = None,
        scenario: Scenario | None = None,
        **parameters: object,
    ) -> None:
        # SolaraViz hands every model that takes keywords a scenario, with nothing of ours in it.
        if scenario is not None and type(scenario) is not Scenario:
            raise ValueError("a swarm takes its parameters as keywords, not in a scenario")
        Parameters, earlier = self.Parameters, dict(vars(self))  # as a subclass's __init__ set them
        given = {name: v for name, v in earlier.items() if name in Parameters.model_fields}
        if "seed" in parameters:
            raise ValueError("a swarm takes its seed as rng")
        self.seed = as_seed(rng)
        super().__init__(rng=self.seed)
        if task is not None:
            trial, *others = tasks.trials(task, self.seed)
            if others:
                raise ValueError(f"task {task!r} has several signals; name one family or subtask")
            inputs = trial.inputs if inputs is None else inputs
            given = {**self.defaults_for(trial), **given}
        self.parameters: Any = Parameters.check(given | parameters)
        self.__dict__.update(self.parameters)
        self.inputs: Array | None = None
        self.take_input(np.zeros(self.input_columns or 1), 0)
        self.tracks: Tracks = {}  # as last sampled
        self.populations: dict[str, Population] = {}
        self._row, self._driven = 0, False
        self._set_later: set[str] = set()  # parameters
        self._undriven: Undriven | None = None
        self._known = {*vars(self), "_known", "datacollector"} - (earlier.keys() - given.keys())
        if isinstance(self.tracked, str):
            raise ValueError(f'{self.name}.tracked is a tuple of names: write ("{self.tracked}",)')
        self.populate()
        self._check_tracked()
        self.datacollector = SwarmCollector(
            {name: p.present() for name, p in self.populations.items()}
        )
        with users_code(self.name):
            self.place()
        if not self.interact:
            next(iter(self.populations.values())).separate_fields()
        if inputs is not None:
            self.inputs = self._checked(inputs).copy()
            self.running = len(self.inputs) > 0

    def _check_tracked(self) -> None:
        columns = {n for p in self.populations.values() for n in p.columns}
        if missing := [name for name in self.tracked if name not in columns]:
            raise unknown("column to track", missing[0], sorted(columns))

    def place(self) -> None:
        """Override this to change the agents' first values. It is plain Python, and runs once."""

    def populate(self) -> None:
        """Create a population of agents for each species."""
        Population(self, self.Agent, self.n_agents)

    @classmethod
    def check_parameters(cls, p: Any) -> None:
        """Override this to refuse, with a ValueError, values that do not go together."""

    @classmethod
    def defaults_for(cls, trial: Trial) -> Mapping[str, object]:
        """Give the values that suit a trial. They apply where the user has set none."""
        return {}

    def _do_step(self) -> None:
        """Mesa calls this before `step`, so that a subclass's own `step` sees the new input."""
        if self.inputs is not None and not self._driven:
            if self._row >= len(self.inputs):
                return
            self.take_input(self.inputs[self._row], 0)
            self.__dict__.update(_row=self._row + 1, running=self._row + 1 < len(self.inputs))
        super()._do_step()

    def step(self) -> None:
        """Hold the input for `hold` ticks, and collect the agents' headings."""
        inputs, twin = self._checked([self.input]), self._undriven
        self.tracks = twin.move(self, inputs) if twin and self.needs_steps() else self._move(inputs)
        self._follow_births()
        # A collector that the user has put in the place of ours is the user's to call.
        if not self._driven and isinstance(self.datacollector, SwarmCollector):
            self.datacollector.collect(self, self.tracks)

    def advance(self, inputs: Array) -> Tracks:
        """Drive the agents with (T, D) valid inputs, and collect nothing.

        All inputs go through compiled code at once, unless Python has to run between them.
        """
        if not (len(inputs) and self.needs_steps()):
            return self._move(inputs)
        samples, self._driven = [], True
        try:
            for row in inputs:
                self.take_input(row, 0)
                self.tracks = {}
                with users_code(self.name):
                    self.step()
                if not self.tracks:
                    raise ValueError(
                        f"{self.name}.step must call super().step(), to move the agents"
                    )
                samples.append(self.tracks)
        finally:
            self._driven = False
        return {name: joined([tracks[name] for tracks in samples]) for name in self.populations}

    def surround_with_undriven(self, row: Array | float) -> None:
        """From now on, let the agents see those of a twin, which gets a constant input.

        The twin starts as a copy of this model. Each agent senses the twin's other agents, and
        their marks on shared fields beside its own. So it keeps its company and its own trail, but
        nothing about the input can pass from one agent to another.
        """
        row = self._checked(np.atleast_1d(row)[None])[0].copy()
        self._undriven = self._undriven or Undriven(self)
        self._undriven.hold(row)

    def take_input(self, row: Array, tick: int) -> None:
        """Show an input as rules see it: `input` is a float or a tuple, `input_row` an array."""
        state, view = self.__dict__, row.view()
        view.setflags(write=False)
        state["input"] = row.item() if row.size == 1 else tuple(row.tolist())
        state["input_row"], state["tick"] = view, tick

    def check_width(self, n_columns: int) -> None:
        if self.input_columns not in (None, n_columns):
            raise ValueError(
                f"the input has {n_columns} columns, but {self.name} takes {self.input_columns}"
            )
        for population in self.populations.values():
            population.check_width(n_columns)

    def population_for(self, kind: type[SwarmAgent]) -> Population:
        """Find the population that an agent of a class joins: its species', or the only one."""
        if kind.species not in self.populations and len(self.populations) != 1:
            raise ValueError(f"{kind.__name__} must subclass one of this model's agent classes")
        return self.populations.get(kind.species) or next(iter(self.populations.values()))

    @property
    def agents(self) -> AgentSet:
        self._follow_births()
        return super().agents

    @agents.setter
    def agents(self, agents: object) -> None:
        mesa.Model.agents.fset(self, agents)  # which refuses

    @property
    def agents_by_type(self) -> dict[type, AgentSet]:
        self._follow_births()
        return super().agents_by_type

    def remove_all_agents(self) -> None:
        self._follow_births()
        super().remove_all_agents()

    def _follow_births(self) -> None:
        for population in vars(self).get("populations", {}).values():
            population.follow_births()

    @property
    def space(self) -> Population:
        """The space that Mesa's visualisation draws."""
        return next(iter(self.populations.values()))

    @property
    def agent_ticks(self) -> int:
        """The work of one input."""
        return sum(p.hold * p.n for p in self.populations.values())

    @classmethod
    def runs_in_threads(cls) -> bool:
        """Whether it runs compiled, without the GIL. If that is unclear, threads do no harm."""
        with suppress(ValueError):
            model = cls(rng=0)
            model.advance(np.zeros((1, cls.input_columns or 1)))
            programs = [p.runner.program for p in model.populations.values()]
            return all(program.is_compiled for program in programs) and not model.needs_steps()
        return True

    def twin(self) -> Self:
        """Make a fresh model of the same class, parameters, seed and neighbours."""
        twin = type(self)(rng=self.seed, **self.parameters.model_dump(exclude_unset=True))
        if self._undriven:
            twin.surround_with_undriven(self._undriven.row)
        return twin

    def warm_up(self, rng: np.random.Generator, n_columns: int = 1) -> Tracks:
        """Run a fresh twin on a built-in signal, for an observation to be fitted to."""
        return self.twin().advance(rng.random((200, n_columns)))

    def __setattr__(self, name: str, value: object) -> None:
        if name not in _OURS and "_known" in self.__dict__:
            value = accept(self, name, value)
        object.__setattr__(self, name, value)

    def __getstate__(self) -> State:
        """The class of the parameters is made at run time, and has no name to be found by."""
        return vars(self) | {"parameters": self.parameters.model_dump(exclude_unset=True)}

    def __setstate__(self, state: State) -> None:
        self.__dict__.update(
            state, parameters=self.Parameters.model_construct(**state["parameters"])
        )

    def _move(self, inputs: Array) -> Tracks:
        tracks = {
            name: p.move(inputs, p.hold, p.sample_tick) for name, p in self.populations.items()
        }
        if len(inputs):
            self.take_input(inputs[-1].copy(), 0)
        return tracks

    def needs_steps(self) -> bool:
        """Whether the model has a `step` or events of its own, or a rule reads Mesa's clock."""
        if type(self).step is not SwarmModel.step or len(self._event_list) > 1:
            return True
        return any(p.mentions({"steps", "time"}) for p in self.populations.values())

    def _checked(self, inputs: ArrayLike) -> Array:
        signal = as_signal(inputs)
        self.check_width(signal.shape[1])
        return signal
