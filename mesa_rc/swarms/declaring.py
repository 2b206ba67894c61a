"""A swarm's parameters, gathered from the attributes of its class."""

import inspect
import weakref
from typing import Annotated, Any

from pydantic import Field, create_model, model_validator
from pydantic.fields import FieldInfo

from mesa_rc.parameters import Parameters, parameter

PLAIN = (bool, int, float)
#: Class attributes that are settings of the engine.
NOT_PARAMETERS = {"travels", "time_step", "input_columns", "single_precision_sums"}
RESERVED = {"rng", "seed", "time", "steps", "tick", "input", "inputs", "task", "running", "random"}
#: What Mesa's examples call some of ours.
OTHER_NAMES = {"torus": "edges"} | dict.fromkeys(["num_agents", "population_size"], "n_agents")


def agent_count(default: int) -> Any:
    """Declare `n_agents`, for a swarm with a default of its own."""
    return parameter(default, "Number of agents.", 1, 1_000_000, (1, max(200, 2 * default)))


def ticks_held(default: int, usual: tuple[int, int], whose: str = "each") -> Any:
    """Declare a hold."""
    about = f"Ticks for which {whose} input is held."
    return parameter(default, about, 1, 100_000, usual, log=True)


class Declared:
    """Gives a model class its `Parameters`, when they are first asked for.

    They thus stay out of the class's own attributes, which are what travels to a worker process
    when the class was defined in a notebook.
    """

    def __init__(self) -> None:
        self._known: weakref.WeakKeyDictionary[type, Any] = weakref.WeakKeyDictionary()

    def __get__(self, model: Any, owner: type) -> type[Parameters]:
        attributes = [
            (base, name, value)
            for base in owner.__mro__[::-1]
            if not base.__module__.startswith("mesa.")
            for name, value in vars(base).items()
            if (value is None or type(value) in (*PLAIN, FieldInfo)) and name[0] != "_"
        ]
        values = [(name, value) for _, name, value in attributes]
        if self._known.get(owner, (None,))[0] != values:  # a class may be edited in a notebook
            self._known[owner] = values, _gather(owner, attributes)
        declared: type[Parameters] = self._known[owner][1]
        return declared


class Described:
    """A model's docstring, with a section on its parameters."""

    def __init__(self, text: str | None) -> None:
        self.text = inspect.cleandoc(text or "A swarm.")

    def __get__(self, model: Any, owner: Any) -> str:
        lines = ["Parameters", "----------", "inputs, task, rng", "    See `SwarmModel`."]
        for name, d in owner.Parameters.declared().items():
            lines += [f"{name} : {d.type.__name__}, default {d.default!r}"]
            lines += [f"    {d.description} {d.valid.capitalize()}."]
        about, heading, examples = self.text.partition("Examples\n---")
        return "\n".join([about.rstrip(), "", *lines, "", heading + examples])


def _gather(owner: Any, attributes: list[tuple[type, str, Any]]) -> type[Parameters]:
    """A plain number changes only the default of what a base class declared. None removes it."""
    fields: dict[str, Any] = {}
    known: dict[str, tuple[type, FieldInfo]] = {}
    for base, name, value in attributes:
        if name in RESERVED:
            raise ValueError(f"{owner.__name__} cannot declare {name}: every model has it")
        if name in OTHER_NAMES and OTHER_NAMES[name] not in vars(base):
            raise ValueError(
                f"{owner.__name__}.{name} would have no effect; set {OTHER_NAMES[name]}"
            )
        if value is None or name in NOT_PARAMETERS:
            fields.pop(name, None)
            continue
        default = value.default if isinstance(value, FieldInfo) else value
        kind, info = known.get(name, (type(default), parameter(default, "")))
        if type(default) is float or inspect.get_annotations(base).get(name) in (float, "float"):
            kind = float
        known[name] = kind, info = kind, value if isinstance(value, FieldInfo) else info
        about: Any = {"description": info.description, "json_schema_extra": info.json_schema_extra}
        default = float(default) if kind is float else default
        fields[name] = Annotated[kind, *info.metadata, None], Field(default, **about)
    check = owner.check_parameters.__func__
    owner_reference = weakref.ref(owner)

    def consistent(values: Parameters) -> Parameters:
        check(owner_reference(), values)
        return values

    validators: Any = {"consistent": model_validator(mode="after")(consistent)}
    declared = create_model(
        owner.__name__, __base__=Parameters, __validators__=validators, **fields
    )
    declared.check({name: field.default for name, field in declared.model_fields.items()})
    return declared
