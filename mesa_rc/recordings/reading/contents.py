"""What every reader gives."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from mesa_rc.recordings.agents import Agents

#: The most values that one array in a file may hold. A compressed file hides its size.
MAX_VALUES = 125_000_000


class Contents(NamedTuple):
    """A table, and the agents of each of its rows where the format holds them apart."""

    table: pd.DataFrame
    agents: Agents | None = None
    frame_rate: float | None = None
    sensors: tuple[str, ...] = ()  # where the format says which columns they are
    units: Mapping[str, str] = {}  # of the columns, where they stand apart from the names


def check_size(name: str, n_values: int) -> None:
    if n_values > MAX_VALUES:
        raise ValueError(f"{name!r} has {n_values:,} values, over the limit of {MAX_VALUES:,}")
