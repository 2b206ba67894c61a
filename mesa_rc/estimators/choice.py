"""What `auto` is in the estimators and the forecaster alike: a ranking by validation."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

from mesa_rc.checks import Seed, State
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import Definition, private_copy


class Candidate(NamedTuple):
    """A reservoir that `auto` tried, and its validation error."""

    definition: Definition
    error: float


class Validated(Protocol):
    @property
    def error(self) -> float: ...


def ranked[T: Validated](tried: Iterable[T]) -> list[T]:
    """From the least error to the largest. A tie goes to the earlier, and NaN is last."""
    return sorted(tried, key=lambda one: math.inf if math.isnan(one.error) else one.error)


def is_auto(reservoir: object) -> bool:
    return isinstance(reservoir, str) and reservoir.lower() == "auto"


def named_reservoir(
    reservoir: object, settings: Mapping[str, object] | None, rng: Seed
) -> Reservoir | None:
    """A private copy of the reservoir that the user gave, or None if it is to be chosen."""
    if not isinstance(settings, Mapping | None):
        raise ValueError(f"reservoir_params must be a dict or None, not {settings!r}")
    if not is_auto(reservoir):
        return private_copy(reservoir, rng, **(settings or {}))
    if settings:
        raise ValueError(
            f"'auto' chooses the reservoir and its parameters; to set {settings!r}, name the "
            "reservoir, as in reservoir='esn'"
        )
    return None


def candidates_to_state(candidates: list[Candidate]) -> list[State]:
    return [candidate._asdict() for candidate in candidates]


def candidates_from_state(states: list[State]) -> list[Candidate]:
    return [Candidate(**state) for state in states]
