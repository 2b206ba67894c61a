"""A grid of parameter values, checked before any work starts."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any, Literal

from pydantic import create_model

from mesa_rc.checks import unknown
from mesa_rc.parameters import Declaration, Parameters, parameter
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.search.ranges import as_values
from mesa_rc.search.runs.scorer import Plain, plain

type ParameterGrid = dict[str, list[object]]

MOST_VALUES = 100_000  # of one parameter


def checked_grid(definition: Definition, grid: Mapping[str, object]) -> ParameterGrid:
    """Give each value its parameter's type, and drop repeats. A lone value is an axis of one."""
    if not isinstance(grid, Mapping) or not grid:
        raise ValueError(
            "the grid is empty or not a dict; name at least one parameter and its values, "
            'as in {"n_agents": [10, 20, 40]}'
        )
    declared = definition.declared
    for name in grid:
        if name not in declared:
            raise unknown("parameter", name, declared)
    return {name: _axis(name, declared[name], values) for name, values in grid.items()}


def _axis(name: str, declared: Declaration, values: object) -> list[object]:
    given = list(islice(as_values(values), MOST_VALUES + 1))
    if not given:
        raise ValueError(f"the grid is empty: {name} has no values")
    if len(given) > MOST_VALUES:
        raise ValueError(f"{name} has too many values; the limit is {MOST_VALUES:,}")
    # Checked alone: whether it suits the other parameters depends on the point.
    kind: Any = Literal[declared.choices] if declared.choices else declared.type
    field: Any = {name: (kind, parameter(None, "", declared.low, declared.high))}
    alone = create_model("Axis", __base__=Parameters, **field)
    axis: dict[Plain, object] = {}
    for value in given:
        # A user's own function is checked by the runs that get it.
        checked = value if callable(value) else getattr(alone.check({name: value}), name)
        if axis.setdefault(plain(checked), checked) != checked:
            raise ValueError(f"two values of {name} are both called {plain(checked)}; rename one")
    return list(axis.values())


def count_points(grid: ParameterGrid) -> int:
    return math.prod(map(len, grid.values()))
