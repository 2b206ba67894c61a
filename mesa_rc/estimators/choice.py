"""`auto`: the choice of a reservoir by validation, and its record."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from mesa_rc.checks import State
from mesa_rc.reservoirs.definition import Definition


class Candidate(NamedTuple):
    """A reservoir that `auto` tried, and its validation error."""

    definition: Definition
    error: float


def is_auto(reservoir: object, settings: object = None) -> bool:
    """Whether the reservoir is to be chosen. It then has no parameters to set."""
    auto = isinstance(reservoir, str) and reservoir.lower() == "auto"
    if auto and settings:
        raise ValueError(
            f"'auto' chooses the reservoir and its parameters; to set {settings!r}, name the "
            "reservoir, as in reservoir='wave'"
        )
    return auto


def ranked(
    definitions: Iterable[Definition], error: Callable[[Definition], float]
) -> list[Candidate]:
    """Try each definition, and list them from the best. A tie goes to the earlier; NaN is last."""
    tried = [Candidate(definition, float(error(definition))) for definition in definitions]
    return sorted(tried, key=lambda one: np.inf if np.isnan(one.error) else one.error)


def candidates_to_state(candidates: list[Candidate]) -> list[State]:
    return [candidate._asdict() for candidate in candidates]


def candidates_from_state(states: list[State]) -> list[Candidate]:
    return [Candidate(**state) for state in states]
