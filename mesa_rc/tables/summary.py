"""Say what was read from a table."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from mesa_rc.tables.timeline import place
from mesa_rc.tables.times import time_parts


def describe(
    table: pd.DataFrame, used: Sequence[str], times: pd.Index | None, keys: Sequence[str] = ()
) -> str:
    """A line on the rows and their times, and one on the columns used and all that was left out.

    `times` are distinct and rising, and bear their column's name. `keys` name the columns that
    tell several series apart.
    """
    rows, taken = f"Read {len(table):,} rows", {*used, *keys}
    if times is None:
        rows += " in the file's order, with no times"
    else:
        parts = time_parts(table, str(times.name)).values()
        # Where each row has a date of its own, a column of hours is not part of the times.
        needed = parts and times.name in table and table[times.name].nunique() < len(times)
        taken |= {times.name, *(parts if needed else ())}
        ends = times[[0, -1]]
        first, last = ends.astype(str) if ends.dtype.kind == "M" else (f"{t:.14g}" for t in ends)
        rows += f", timed by {times.name!r} from {first} to {last}"
        with suppress(ValueError):  # Uneven times have no step to state.
            rows += f", {place(times)[0].describe_step()}"
    columns = f"Used {_listed(used)}" + (f" for each {_listed(keys)}" if keys else "")
    left_out = [
        f"{kind}{'s' * (len(items) > 1)} {_listed(items)}"
        for kind, items in (
            ("column", [name for name in table if name not in taken]),
            ("row", table.attrs.get("left_out", ())),
        )
        if items
    ]
    return f"{rows}.\n{columns}" + (f"; left out {' and '.join(left_out)}." if left_out else ".")


def _listed(items: Sequence[object]) -> str:
    more = f" and {len(items) - 8:,} more" if len(items) > 8 else ""
    return ", ".join(map(repr, items[:8])) + more
