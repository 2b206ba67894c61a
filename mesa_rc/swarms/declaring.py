"""Parameters that are the attributes of a class: a swarm's, or a `MesaReservoir`'s."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

from pydantic import Field, create_model, model_validator
from pydantic.fields import FieldInfo

from mesa_rc.engine.runtime.state import MOST_AGENTS
from mesa_rc.parameters import PLAIN, Parameters, as_python, parameter
from mesa_rc.source import annotations_of

#: A name, its value, and its annotation if that is one of the `NUMBERS`.
type Attribute = tuple[str, object, type | None]
type Check = Callable[[Parameters], None]

NUMBERS: dict[object, type] = {key: t for t in (bool, int, float) for key in (t, t.__name__)}
#: Class attributes that are settings of the engine.
NOT_PARAMETERS = {"travels", "time_step", "input_columns", "single_precision_sums", "dimensions"}
RESERVED = {"rng", "seed", "time", "steps", "tick", "input", "inputs", "task", "running", "random"}
#: What Mesa's examples call some of ours.
OTHER_NAMES = {"torus": "edges"} | dict.fromkeys(["num_agents", "population_size"], "n_agents")


def agent_count(default: int) -> Any:
    """Declare `n_agents`, for a swarm with a default of its own."""
    return parameter(default, "Number of agents.", 1, MOST_AGENTS, (1, max(200, 2 * default)))


def ticks_held(default: int, usual: tuple[int, int], whose: str = "each") -> Any:
    """Declare a hold."""
    about = f"Ticks for which {whose} input is held."
    return parameter(default, about, 1, 100_000, usual, log=True)


def declare(
    title: str, base: type[Parameters], attributes: Iterable[Attribute], check: Check | None = None
) -> type[Parameters]:
    """Add a parameter to `base` for each attribute. `check` refuses values that do not go together.

    A plain value changes only the default of what was declared before it, and any other value
    withdraws that. A parameter has the type of its default, but a number stays real once it has
    been, and keeps to its annotation.
    """
    described, numbers, fields = dict(base.model_fields), dict[str, type](), dict[str, Any]()
    for name, value, annotation in attributes:
        if isinstance(value, FieldInfo):
            described[name], value = value, as_python(value.default)
        elif type(value) not in PLAIN and name not in base.model_fields:
            value = None
        if annotation or type(value) is float:
            numbers[name] = annotation or numbers.get(name, float)
        if value is None:
            fields.pop(name, None)
            continue
        kind: Any = type(value)
        if name in base.model_fields:
            kind = base.model_fields[name].annotation
        elif kind in NUMBERS or name in described:
            kind = numbers.get(name, kind)
        if isinstance(value, int | float) and kind in NUMBERS and value.is_integer():
            value = kind(value)
        info = described.get(name, parameter(value, ""))
        about: Any = {"description": info.description, "json_schema_extra": info.json_schema_extra}
        fields[name] = Annotated[kind, *info.metadata, None], Field(value, **about)

    def consistent(values: Parameters) -> Parameters:
        if check:
            check(values)
        return values

    validators: Any = {"consistent": model_validator(mode="after")(consistent)}
    declared = create_model(title, __base__=base, __validators__=validators, **fields)
    declared.check({})
    return declared


def attributes_of(cls: type) -> Iterator[Attribute]:
    """The public attributes that a class sets itself."""
    annotations = annotations_of(cls)
    for name, value in vars(cls).items():
        if name[0] != "_":
            yield name, as_python(value), NUMBERS.get(annotations.get(name))


def _swarm_parameters(owner: Any) -> type[Parameters]:
    return declare(owner.__name__, Parameters, _of_swarm(owner), owner.check_parameters)


def _of_swarm(owner: type) -> Iterator[Attribute]:
    """A number or a `parameter` makes a parameter. Text can only change the default of one."""
    names = set()
    if getattr(owner, "dimensions", 2) == 3:
        names.add("depth")
        yield "depth", parameter(100.0, "Depth of the arena.", 1e-6, 1e9, (10, 1000)), float
    for base in (base for base in owner.__mro__[::-1] if not base.__module__.startswith("mesa.")):
        for name, value, annotation in attributes_of(base):
            if value is None or type(value) in (bool, int, float, FieldInfo):
                if name in RESERVED:
                    raise ValueError(f"{owner.__name__} cannot declare {name}: every model has it")
                if name in OTHER_NAMES and OTHER_NAMES[name] not in vars(base):
                    raise ValueError(
                        f"{owner.__name__}.{name} would have no effect; set {OTHER_NAMES[name]}"
                    )
                names.add(name)
            if name in names and name not in NOT_PARAMETERS and not isinstance(value, property):
                yield name, value, annotation


class Version:
    """A key for a cache, which equals another only if both hold the very same objects."""

    def __init__(self, values: list[object]) -> None:
        self.values, self.ids = values, tuple(map(id, values))  # held, so that no id is used again

    def __hash__(self) -> int:
        return hash(self.ids)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Version) and self.ids == other.ids


class Declared:
    """Gives each class its `Parameters` when they are asked for, and anew after an edit to it.

    They thus stay out of the class's own attributes, which are what travels to a worker process
    when the class was defined in a notebook.
    """

    def __init__(self, derive: Callable[[Any], type[Parameters]] = _swarm_parameters) -> None:
        self._derived = functools.lru_cache(256)(lambda owner, version: derive(owner))

    def __get__(self, instance: object, owner: type) -> type[Parameters]:
        public = [v for base in owner.__mro__ for name, v in vars(base).items() if name[0] != "_"]
        return self._derived(owner, Version(public))


class Described:
    """A model's docstring, with a section on its parameters."""

    def __init__(self, text: str | None) -> None:
        self.text = inspect.cleandoc(text or "A swarm.")

    def __get__(self, model: object, owner: Any) -> str:
        lines = ["Parameters", "----------", "inputs, task, rng", "    See `SwarmModel`."]
        for name, d in owner.Parameters.declared().items():
            lines += [f"{name} : {d.type.__name__}, default {d.default!r}"]
            lines += [f"    {d.description} {d.valid.capitalize()}."]
        about, heading, examples = self.text.partition("Examples\n---")
        return "\n".join([about.rstrip(), "", *lines, "", heading + examples])
