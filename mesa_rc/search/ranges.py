"""Which of a reservoir's parameters a search varies, and over what values."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Real

from mesa_rc.checks import unknown
from mesa_rc.parameters import Declaration
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.reservoirs.registry import class_of
from mesa_rc.search.space import CONNECTIVITY, SIZE_NAMES, Dimension, named
from mesa_rc.tasks.trial import Trial

type Vary = Iterable[str | Dimension] | Mapping[str, tuple[float, float]]
type Choices = tuple[str | bool, ...]

LOG_FROM = 50  # a range whose ends differ by this factor is searched in ratios
SPREAD = 10  # a number with no usual range goes from its default over this, to its default times it
# Sizes, the arena and noise are the terms of a comparison: more, or less, is nearly always better.
_TERMS = re.compile(r"n_.*|num_.*|size|width|height|.*noise.*")


def by_name(vary: Vary) -> dict[str, str | Dimension]:
    """Read names, `Dimension`s, or a dict of each name's (low, high)."""
    if isinstance(vary, Mapping):
        if odd := [name for name, ends in vary.items() if not _is_pair(ends)]:
            raise ValueError(f"vary takes (low, high) for {odd[0]}, not {vary[odd[0]]!r}")
        return {
            name: Dimension(name, low, high, log=_is_wide(low, high))
            for name, (low, high) in vary.items()
        }
    found: dict[str, str | Dimension] = {}
    for given in [vary] if isinstance(vary, str | Dimension) else vary:
        name = given if isinstance(given, str) else given.name
        if found.setdefault(name, given) != given:
            raise ValueError(f"{name} is varied twice; give it one range")
    return found


def as_values(given: object) -> Iterable[object]:
    """Read a parameter's values in a grid, where a lone value may stand for a list of one."""
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def dimension_of(definition: Definition, given: str | Dimension) -> Dimension:
    """Take from a number's declaration whatever the user has not said of its range."""
    name = given if isinstance(given, str) else given.name
    if name not in definition.declared:
        raise unknown("parameter", name, definition.declared)
    declared = definition.declared[name]
    if declared.type not in (int, float):
        raise ValueError(f"a range is for numbers only, and {name} is {declared.valid}")
    if isinstance(given, str):
        if named(["connectivity"], [name]) and declared.high == CONNECTIVITY.high:
            return replace(CONNECTIVITY, name=name, start=None)  # in whole percent
        if (bounds := _usual(declared)) is None:
            raise ValueError(f"{name} has no usual range: give it one")
        is_size = bool(named(SIZE_NAMES, [name])) and bounds[0] > 0
        given = Dimension(name, *bounds, log=declared.log or is_size or _is_wide(*bounds))
    lowest, highest = declared.low, declared.high
    if (lowest is not None and given.low < lowest) or (
        highest is not None and given.high > highest
    ):
        raise ValueError(f"{name} must be {declared.valid}, not {given.low} to {given.high}")
    return replace(given, integer=given.integer or declared.type is int)


def range_of(definition: Definition, given: str | Dimension) -> Dimension | Choices:
    """A number's range, or all the values of a choice or a switch."""
    declared = definition.declared.get(given) if isinstance(given, str) else None
    if declared and (declared.choices or declared.type is bool):
        return declared.choices or (False, True)
    return dimension_of(definition, given)


def tunable(definition: Definition, trials: list[Trial]) -> list[str]:
    """The numbers that shape a reservoir's dynamics or observation, and that are not set.

    Sizes, the arena and noise are left out, and so is whatever changes the number of features.
    So is an effect that is off by default: a search would never draw exactly 0 again.
    """
    fixed = {*definition.settings, *definition.unused}
    if not any(trial.n_feedback for trial in trials):
        fixed |= {*named(["feedback_scaling", "feedback_connectivity"], definition.declared)}
    return [
        name
        for name, declared in definition.declared.items()
        if name not in fixed
        and (usual := _usual(declared))
        and not declared.default == usual[0] == 0
        and not _is_term(definition, name)
        and not sets_width(definition, name, trials[0])
    ]


def _is_term(definition: Definition, name: str) -> bool:
    """Whether a parameter is one of `_TERMS`, or the `depth` of an arena in three dimensions."""
    if definition.parts:
        label, own_name = name.split(".", 1)
        return _is_term(definition.parts[label], own_name)
    if name == "depth":
        return getattr(class_of(definition.kind), "dimensions", 2) == 3
    return bool(_TERMS.fullmatch(name))


def _usual(declared: Declaration) -> tuple[float, float] | None:
    if declared.type not in (int, float):
        return None
    if declared.usual or declared.type is int or not declared.default:
        return declared.usual if declared.usual and len(set(declared.usual)) > 1 else None
    low, high = sorted([declared.default / SPREAD, declared.default * SPREAD])
    return (
        low if declared.low is None else max(low, declared.low),
        high if declared.high is None else min(high, declared.high),
    )


def sets_width(definition: Definition, name: str, trial: Trial) -> bool:
    """Whether a parameter is a whole number that changes the number of features."""
    if definition.declared[name].type is not int:
        return False
    widths = set()
    for value in (definition.values[name] + step for step in (0, 1, -1)):
        with suppress(ValueError):  # a refused value shows nothing
            reservoir = definition.updated(**{name: value}).build(0, trial)
            widths.add(reservoir.run(trial.inputs[:2]).shape[1])
    return len(widths) > 1


def _is_wide(low: float, high: float) -> bool:
    return low > 0 and high >= LOG_FROM * low


def _is_pair(ends: object) -> bool:
    return isinstance(ends, tuple | list) and [isinstance(e, Real) for e in ends] == [True, True]
