"""Any Mesa model as a reservoir."""

import copy
import inspect
import warnings
import weakref
import zlib
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.checks import LARGEST_VALUE, Array, Seed, Snapshot, free_spent_models
from mesa_rc.copying import duplicate, pickled
from mesa_rc.observation.registry import ObservationParameters, chosen_observation, chosen_tracker
from mesa_rc.parameters import Parameters, as_python, parameter
from mesa_rc.reservoirs.base import allocate_features
from mesa_rc.reservoirs.generators import GlobalGenerators
from mesa_rc.reservoirs.modelled import ModelReservoir
from mesa_rc.source import annotations_of, signature_of, users_code
from mesa_rc.swarms.declaring import Attribute, Declared, attributes_of, declare
from mesa_rc.swarms.track import Arena, Track, joined
from mesa_rc.tasks.trial import signal_rng

WARM_UP_ROWS, REPEATED_ROWS = 200, 5
SEEDING = ("rng", "seed", "scenario")
REQUIRED = inspect.Parameter.empty
RESERVED = {"rng", "seed", "model", "parameters", "settings", "n_inputs"}
_repeated: weakref.WeakSet[type] = weakref.WeakSet()  # the classes that were run twice, as a check


class Holding(Parameters):
    hold: int = parameter(
        1, "Steps of the model for which each input is held.", 1, 100_000, (1, 20)
    )


class Tracking(ObservationParameters, Holding):
    pass


class MesaReservoir(ModelReservoir):
    """Subclass this to drive any Mesa model with a signal.

    For each input, `apply` and then `model.step()` are called `hold` times, and the model is
    observed. Define `headings` in place of `observe`, or beside it, to go through the KDE or,
    with `observe=`, through any other observation.

    Parameters
    ----------
    rng : int or Generator, optional
        The model's seed.
    **values
        `hold`, and those arguments of the model (or fields of its `Scenario`) whose default is a
        number, a boolean or text. A class attribute sets such a default, or else adds a
        parameter, which methods read as `self.<name>`.

    Examples
    --------
    >>> import mesa
    >>> class Tank(mesa.Model):
    ...     def __init__(self, leak=0.5, rng=None):
    ...         super().__init__(rng=rng)
    ...         self.leak, self.level = leak, 0.0
    ...     def step(self):
    ...         self.level *= 1 - self.leak
    >>> class Filled(MesaReservoir):
    ...     Model = Tank
    ...     def apply(self, model, u):
    ...         model.level += u
    ...     def observe(self, model):
    ...         return [model.level]
    >>> Filled(leak=0.75, rng=0).run([16, 0]).tolist()
    [[4.0], [1.0]]
    """

    compiled = False
    Parameters = Declared(lambda kind: _parameters(kind))
    Model: ClassVar[Any] = None
    #: The class of the model's scenario, if it takes its parameters from one.
    Scenario: ClassVar[Any] = None
    #: With 1 column `apply` gets a float, and otherwise an array. None allows any number.
    input_columns: ClassVar[int | None] = 1

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    def __init__(self, *, rng: Seed = None, **values: object) -> None:
        if not _defines(type(self), "apply"):
            raise ValueError(f"{self.name} needs a method apply(self, model, u)")
        if not (_defines(type(self), "observe") or _defines(type(self), "headings")):
            raise ValueError(f"{self.name} needs observe(self, model) or headings(self, model)")
        super().__init__(rng=rng, **values)

    def make_model(self, rng: int, **arguments: object) -> object:
        """Build the model from a seed and its own parameters. Override it for an unusual one."""
        if (Model := type(self).Model) is None:  # through self, a function would be bound
            raise ValueError(f"{self.name} needs a line such as Model = MyModel, or make_model")
        if self.Scenario:
            return Model(scenario=self.Scenario(rng=rng, **arguments))
        accepted = signature_of(Model).parameters
        if "scenario" in accepted and "rng" not in accepted:
            raise ValueError("the model takes a scenario: name its class, as Scenario = MyScenario")
        if not any(p.name in SEEDING or p.kind is p.VAR_KEYWORD for p in accepted.values()):
            raise ValueError("the model takes no seed: give it an argument rng, or use make_model")
        seed = "seed" if "seed" in accepted and "rng" not in accepted else "rng"
        return Model(**{seed: rng}, **arguments)

    def apply(self, model: Any, u: Any) -> None:
        """Let the input act on the model."""

    def observe(self, model: Any) -> ArrayLike:
        """Return the features: equally many numbers at every step."""
        return ()

    def headings(self, model: Any) -> ArrayLike | None:
        """Return any number of angles, in radians, whose KDE gives features."""

    def positions(self, model: Any) -> ArrayLike:
        """Return the (agents, 2 or 3) positions that go with the headings."""
        return [getattr(agent, "position", agent.pos) for agent in model.agents]

    def velocities(self, model: Any) -> ArrayLike | None:
        """Return the agents' velocities. By default each has speed 1, along its heading."""

    def arena(self, model: Any) -> Arena:
        """Say where the agents move. By default that is read from `model.space` or `model.grid`."""
        space = getattr(model, "space", None) or getattr(model, "grid", None)
        if getattr(space, "torus", False):
            return Arena("torus", space.width, space.height)  # type: ignore[union-attr]
        return Arena()

    @classmethod
    def model_parameters(cls) -> set[str]:
        return set(_arguments(cls))

    def new_model(self) -> object:
        given = _attributes(type(self)) | dict(self.parameters)
        free_spent_models()
        self._generators = GlobalGenerators(self.seed)
        with self._generators.in_use(), users_code(self.name):
            arguments = {name: given[name] for name in _arguments(type(self)) if name in given}
            return self.make_model(self.seed, **arguments)

    def start(self) -> None:
        kind, values = type(self), dict(self.parameters)
        vars(self).update({name: values[name] for name in _attributes(kind) if name in values})
        # A model with a `hold` of its own does the holding.
        self._steps = 1 if "hold" in _arguments(kind) else values["hold"]
        self._n_features: int | None = None
        self._row, self._generators = 0, GlobalGenerators(self.seed)
        tracked = _defines(kind, "headings")
        self._observation = chosen_observation(self.parameters) if tracked else None
        self._tracker = self._observation and chosen_tracker(
            self.parameters, self._observation, self.seed, "agents"
        )
        super().start()
        if self._observation and (self._observation.needs_fit or self._tracker):
            rng = signal_rng(self.seed, "kernels")
            inputs = rng.random((WARM_UP_ROWS, self.input_columns or 1))
            with self._generators.in_use():
                track = joined([self._track() for _ in self._driven(inputs)])
            self._observation.fit(track, rng)
            if self._tracker:  # a speed of 1 that we made up cannot be set against the spacing
                self._tracker.fit(track, values["hold"] if _defines(kind, "velocities") else np.inf)
            super().start()

    def connect(self, n_inputs: int) -> None:
        if self.input_columns not in (None, n_inputs):
            raise ValueError(
                f"the input has {n_inputs} columns, but {self.name} takes {self.input_columns}; "
                f"if its apply() can use them, give the class input_columns = {n_inputs}"
            )

    def advance(self, inputs: Array) -> Array:
        from_seed = not (self._row or self._edited) and self._original is None
        with self._generators.in_use():
            features = np.empty((0, 0 if len(inputs) else len(self._features(self._track))))
            for t in self._driven(inputs):
                row = self._features(self._seen)
                if not t:
                    features = allocate_features(len(inputs), len(row))
                features[t] = row
                self._row += 1
        if from_seed and len(inputs) and type(self) not in _repeated:
            self._warn_unless_repeated(inputs[:REPEATED_ROWS], features[:REPEATED_ROWS])
        return features

    def _warn_unless_repeated(self, inputs: Array, features: Array) -> None:
        """Once for each class, run the first rows again on a new model with the same seed."""
        _repeated.add(type(self))
        twin = copy.copy(self)
        twin.reset()
        if not np.allclose(twin.run(inputs), features, rtol=1e-9, atol=1e-12):
            warnings.warn(
                f"{self.name} gives other features each time for one seed, so its scores will not "
                "repeat. Draw from the model's rng or random: the seed cannot reach a generator "
                "that the model makes or shares, nor the clock",
                stacklevel=2,
            )

    def _driven(self, inputs: Array) -> Iterator[int]:
        """Apply one input after another, and yield its row."""
        for t, u in enumerate(inputs[:, 0].tolist() if self.input_columns == 1 else inputs.copy()):
            with users_code(self.name):
                for _ in range(self._steps):
                    self.apply(self._model, u)
                    self._model.step()
            yield t

    def _track(self) -> Track:
        """The agents as they are now, as a track of one row."""
        with users_code(self.name):
            heading = _numbers(self.headings(self._model)).ravel()
        if (np.abs(heading) > LARGEST_VALUE).any():
            raise ValueError(
                f"{self.name}.headings gave an infinite angle at row {self._row}: the model must "
                "stay stable with these parameters"
            )
        fields, arena = np.full((2, 3, 1, len(heading)), np.nan), Arena()
        (position, velocity), n_axes = fields, 2
        velocity[:, 0] = np.cos(heading), np.sin(heading), 0 * heading
        moves = self._tracker and _defines(type(self), "velocities")
        if self._observation and (self._observation.needs_positions or moves):
            with users_code(self.name):
                arena = self.arena(self._model)
                for field, method in zip(fields, (self.positions, self.velocities), strict=True):
                    if np.isnan(values := _numbers(method(self._model))).all():
                        continue
                    if values.shape not in ((len(heading), 2), (len(heading), 3)):
                        raise ValueError(
                            f"{method.__name__}(model) gave shape {values.shape}; define it to "
                            f"give (x, y) or (x, y, z) for each of the {len(heading)} headings"
                        )
                    n_axes = max(n_axes, values.shape[1])
                    field[: values.shape[1], 0] = values.T
        z, vz = fields[:, 2] if n_axes == 3 else (None, None)
        return Track(
            position[0], position[1], velocity[0], velocity[1], heading[None], z, vz, arena
        )

    def _seen(self) -> Track:
        """The track with the observer's errors. A heading turns as its velocity does."""
        track = self._track()
        if not self._tracker:
            return track
        back = track.vx - 1j * track.vy
        return self._tracker(track, lambda vx, vy: track.heading + np.angle((vx + 1j * vy) * back))

    def _features(self, track: Callable[[], Track]) -> Array:
        with users_code(self.name):
            row = _numbers(self.observe(self._model)).ravel()
        if self._observation:
            row = np.concatenate([row, self._observation(track())[0]])
        if self._n_features not in (None, len(row)):
            raise ValueError(
                f"{self.name}.observe gave {len(row)} numbers at row {self._row}, and "
                f"{self._n_features} before; where agents come and go, use headings()"
            )
        if not (len(row) and np.abs(row).max() <= LARGEST_VALUE):
            raise ValueError(
                f"{self.name} gave no finite features at row {self._row}: observe() must return "
                "numbers, and the model must stay stable with these parameters"
            )
        self._n_features = len(row)
        return row

    def checksum(self) -> float:
        try:
            return zlib.crc32(pickled(self._model)[0])
        except ValueError:  # it can still run. It counts as edited, so that a copy is refused
            return np.nan

    def snapshot(self) -> Snapshot:
        """Copy the whole model, which serves within this process but cannot be saved."""
        return {"state": np.array(duplicate(self.__getstate__()), object)}

    def restore(self, snapshot: Snapshot) -> None:
        self.__setstate__(duplicate(snapshot["state"].item()))

    def __repr__(self) -> str:
        settings = "".join(f"{name}={value!r}, " for name, value in self.settings.items())
        return f"{type(self).__name__}({settings}rng={self.seed})"


def _numbers(values: object) -> Array:
    listed = list(values) if inspect.isgenerator(values) or isinstance(values, map) else values
    return np.array(listed, float)


def _defines(kind: type, method: str) -> bool:
    return getattr(kind, method) is not getattr(MesaReservoir, method)


def _attributes(kind: type) -> dict[str, object]:
    """What the user's classes set, other than the names that we give a meaning."""
    ours = {"name", *dir(MesaReservoir)} - {
        name for name in ("positions", "velocities", "arena") if not callable(getattr(kind, name))
    }
    return {
        name: getattr(kind, name)
        for name in dir(kind)
        if name not in ours and not name.startswith("_")
    }


def _arguments(kind: type[MesaReservoir]) -> dict[str, tuple[object, object]]:
    """The annotation and the default of each argument of the model."""
    found = {}
    if kind.Scenario:
        for base in reversed(kind.Scenario.__mro__):
            for name, annotation in annotations_of(base).items():
                found[name] = annotation, getattr(kind.Scenario, name, REQUIRED)
    elif kind.Model:
        for name, given in signature_of(kind.Model).parameters.items():
            if given.kind not in (given.VAR_POSITIONAL, given.VAR_KEYWORD):
                found[name] = given.annotation, given.default
    return {k: v for k, v in found.items() if k not in SEEDING and not k.startswith("_")}


def _parameters(kind: type[MesaReservoir]) -> type[Parameters]:
    base = Tracking if _defines(kind, "headings") else Holding
    return declare(kind.__name__, base, _declarations(kind))


def _declarations(kind: type[MesaReservoir]) -> Iterator[Attribute]:
    """The model's arguments, and then the class's attributes, which may change their defaults."""
    attributes = _attributes(kind)
    if taken := (attributes.keys() | vars(kind).keys()) & RESERVED:
        raise ValueError(f"{kind.name} cannot set {min(taken)}: the reservoir uses that name")
    for name, (annotation, default) in _arguments(kind).items():
        if default is REQUIRED and name not in attributes and not _defines(kind, "make_model"):
            raise ValueError(f"the model needs {name}: give {kind.name} a line {name} = ...")
        value = None if default is REQUIRED else as_python(default)
        yield name, value, float if annotation in (float, "float") else None
    for base in kind.__mro__[::-1]:
        yield from (found for found in attributes_of(base) if found[0] in attributes)
