"""A parameter's default, range and description, declared once.

Validation, `--set`, TOML files, sliders and the reference page all read the declaration.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mesa_rc.checks import unknown

PLAIN = (bool, int, float, str)


def parameter(
    default: object,
    description: str,
    low: float | None = None,
    high: float | None = None,
    usual: tuple[float, float] | None = None,
    *,
    log: bool = False,
) -> Any:
    """Declare a parameter, as an attribute of a swarm or of a `MesaReservoir`.

    Parameters
    ----------
    default : int, float, bool or str
    description : str
    low, high : float, optional
        The bounds of what is valid.
    usual : (float, float), optional
        The range that is worth exploring; by default `low` to `high`.
    log : bool
        Whether to explore that range on a logarithmic scale. It must then start above 0.

    Examples
    --------
    >>> class Swimming(Parameters):
    ...     drag: float = parameter(0.1, "Share of the speed lost.", 0, 1, (1e-3, 1), log=True)
    >>> Swimming.check({"drag": "0.5"}).drag
    0.5
    """
    if log and not ((usual[0] if usual else low) or 0) > 0:
        raise ValueError("log=True needs a range that starts above 0, such as usual=(0.01, 10)")
    extra: Any = {"usual": usual, "log": log}
    return Field(default, description=description, ge=low, le=high, json_schema_extra=extra)


@dataclass(frozen=True)
class Declaration:
    """What is known about one parameter. `type` is int, float, bool or str."""

    type: type
    default: Any
    description: str
    low: float | None
    high: float | None
    usual: tuple[float, float] | None
    choices: tuple[str, ...]
    log: bool = False  # whether `usual` is explored on a logarithmic scale

    @property
    def valid(self) -> str:
        """The valid values, in words."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        words = {int: "a whole number", float: "a number", bool: "true or false"}
        bounds = {"from": self.low, "to": self.high}
        limits = [f"{word} {bound:,.10g}" for word, bound in bounds.items() if bound is not None]
        return " ".join([words.get(self.type, "text"), *limits])


class Parameters(BaseModel):
    """A validated, frozen set of parameters. Subclasses declare fields with `parameter`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True, defer_build=True
    )

    @classmethod
    @functools.lru_cache(256)
    def declared(cls) -> dict[str, Declaration]:
        """Describe each parameter."""
        declarations = {}
        for name, field in cls.model_fields.items():
            choices = get_args(field.annotation)
            extra: Any = field.json_schema_extra or {}
            low = next((m.ge for m in field.metadata if hasattr(m, "ge")), None)
            high = next((m.le for m in field.metadata if hasattr(m, "le")), None)
            usual = extra.get("usual") or (None if low is None or high is None else (low, high))
            kind: Any = str if choices else field.annotation or str
            about, log = field.description or "", extra.get("log", False)
            declarations[name] = Declaration(
                kind, field.default, about, low, high, usual, choices, log
            )
        return declarations

    @classmethod
    def unused(cls, values: Mapping[str, object]) -> set[str]:
        """Name the parameters that have no effect, given the values of all."""
        return set()

    @classmethod
    def check(cls, values: Mapping[str, object]) -> Self:
        """Validate values, which may be text, on top of the defaults.

        Plain values are validated once: the constructors that `define`'s settings then reach,
        seed after seed, get the same frozen result.
        """
        declared, given = cls.declared(), {name: as_python(v) for name, v in values.items()}
        for name in given:
            if name not in declared:
                raise unknown("parameter", name, declared)
        plain = all(type(value) in PLAIN for value in given.values())
        return cls._remembered(**given) if plain else cls._validated(given)

    @classmethod
    @functools.lru_cache(256, typed=True)
    def _remembered(cls, /, **values: object) -> Any:
        return cls._validated(values)

    @classmethod
    def _validated(cls, values: Mapping[str, object]) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            if not fault["loc"]:  # a rule that spans several parameters
                raise ValueError(str(fault["ctx"]["error"])) from None
            name = str(fault["loc"][0])
            message = f"{name} must be {cls.declared()[name].valid}, not {fault['input']!r}"
            raise ValueError(message) from None


def as_python(value: object) -> object:
    """Turn a NumPy scalar into Python's own."""
    return value.item() if isinstance(value, np.generic) else value
