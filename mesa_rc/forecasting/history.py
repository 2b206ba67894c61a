"""The one place where a forecaster's input is checked, and laid on even steps."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_numeric_dtype

from mesa_rc.checks import Array, State, as_signal
from mesa_rc.tables.columns import holds_numbers
from mesa_rc.tables.reading import as_table
from mesa_rc.tables.series import series_in
from mesa_rc.tables.timeline import Timeline, place, undo_clock_changes
from mesa_rc.tables.times import IGNORE, looks_dated, refuse_hidden_times, times

FEWEST_ROWS = 12
MOST_ROWS = 20_000  # Older rows are left out.
MOST_COLUMNS = 100


@dataclass(frozen=True)
class History:
    """Series on even steps, oldest first, with NaN in their gaps."""

    values: Array  # (T, D)
    names: list[str]
    flat: bool  # Whether the user gave (T,).
    timeline: Timeline
    first_row: int  # On the timeline.

    @classmethod
    def of(cls, y: ArrayLike) -> Self:
        if np.ndim(y) not in (1, 2):
            raise ValueError(f"the series must have shape (T,) or (T, D), not {np.shape(y)}")
        frame = pd.DataFrame(pd.Series(y) if np.ndim(y) == 1 else y)
        if np.ndim(y) == 1 and getattr(y, "name", None) is None:
            frame.columns = ["y"]
        frame = _in_time_order(frame)
        names, flat = [str(name) for name in frame.columns], np.ndim(y) == 1 == frame.shape[1]
        if not 1 <= len(names) <= MOST_COLUMNS:
            raise ValueError(f"give 1 to {MOST_COLUMNS} columns of series, not {len(names)}")
        given = np.column_stack([_numbers(frame.iloc[:, i], name) for i, name in enumerate(names)])
        if len(given) < 2:
            _require_rows(names[0], given[:, 0])

        timeline, rows = place(frame.index)
        if 3 * np.count_nonzero(rows > rows[-1] - MOST_ROWS) < 2 * min(rows[-1], MOST_ROWS):
            jump = int(np.diff(rows).argmax())
            raise ValueError(
                f"the times skip over a third of their steps ({timeline.describe_step()}), most "
                f"from {frame.index[jump]} to {frame.index[jump + 1]}; if they are not meant so, "
                "write them as dates, or leave them out (--time none)"
            )
        first = max(int(rows[-1]) + 1 - MOST_ROWS, int(rows[np.isnan(given).all(axis=1).argmin()]))
        values = np.full((rows[-1] + 1 - first, len(names)), np.nan)
        values[rows[rows >= first] - first] = given[rows >= first]
        history = cls(values, names, flat, timeline, first)
        for name, column in zip(names, history.columns(), strict=True):
            _require_rows(name, column)
            history._refuse_long_gaps(name, column)
        return history

    def to_state(self) -> State:
        return {
            "values": self.values,
            "names": self.names,
            "one_dimensional": self.flat,
            "timeline": asdict(self.timeline),
            "first_row": self.first_row,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        fields = state["timeline"]
        timeline = Timeline(**fields | {key: tuple(fields[key]) for key in ("days", "slots")})
        flat = state["one_dimensional"]
        return cls(state["values"], state["names"], flat, timeline, state["first_row"])

    def columns(self) -> list[Array]:
        """Each series from its first value on."""
        return [column[np.isnan(column).argmin() :] for column in self.values.T]

    def times(self, n_rows: int) -> pd.Index:
        """The times of the first n rows, which may reach into the future."""
        return self.timeline.at(self.first_row + np.arange(n_rows))

    def _refuse_long_gaps(self, name: str, column: Array) -> None:
        known = np.flatnonzero(~np.isnan(column))
        gaps = np.diff(np.concatenate([[-1], known, [len(column)]])) - 1
        if 3 * len(known) < 2 * len(column) or 5 * gaps.max() > len(column):
            before = known[gaps.argmax() - 1] + 1 if gaps.argmax() else 0
            start = self.times(len(self.values))[before - len(column)]
            raise ValueError(
                f"column {name!r} lacks {len(column) - len(known):,} of {len(column):,} values, "
                f"{gaps.max():,} of them in a row from {start}; "
                "a third may be missing in all, and a fifth in a row"
                + ". If it ends before the others, forecast it alone (--column)"
                * (len(self.names) > 1)
            )


def _in_time_order(frame: pd.DataFrame) -> pd.DataFrame:
    """A column for each series, oldest first. The times are in the index, or else in a column."""
    index = frame.index
    is_long = index.nlevels > 1 or not {"unique_id", "ds"}.isdisjoint(frame.columns)
    if is_long or (frame.shape[1] > 1 and any(_holds_labels(c) for _, c in frame.items())):
        if index.nlevels > 1:
            frame = frame.rename_axis([name or f"level {i}" for i, name in enumerate(index.names)])
        series = series_in(as_table(frame), [], True)
        if series.attrs["unused"]:
            raise ValueError(
                f"column {series.attrs['unused'][0]!r} holds no numbers, times or names of series; "
                "leave it out"
            )
        return series
    if is_numeric_dtype(index) and index.name is None:
        # Unnamed numbers are what sorting or filtering a table leaves behind, and not times.
        return frame.reset_index(drop=True)
    table = pd.DataFrame({"index": index})
    try:
        if not (is_numeric_dtype(index) or looks_dated(table["index"])):
            refuse_hidden_times(table["index"], is_label=True)
            return frame.reset_index(drop=True)
        when = undo_clock_changes(times(table, "index"))
    except ValueError as error:
        remedy = "or take the rows as they come, with reset_index(drop=True)"
        raise ValueError(str(error).replace(IGNORE, remedy)) from error
    return frame.set_axis(pd.Index(when).rename(index.name)).sort_index(kind="stable")


def _holds_labels(column: pd.Series) -> bool:
    return column.dtype.kind in "OMm" and not holds_numbers(column) and bool(column.count())


def _numbers(column: pd.Series, name: str) -> Array:
    missing = column.isna().to_numpy()
    values = column.to_numpy()
    if missing.any() and values.dtype.kind in "fO":
        values = np.where(missing, 0, values)
    return np.where(missing, np.nan, as_signal(values, f"column {name!r}")[:, 0])


def _require_rows(name: str, column: Array) -> None:
    if len(column) < FEWEST_ROWS or np.isnan(column).all():
        n_values = np.count_nonzero(~np.isnan(column))
        raise ValueError(
            f"column {name!r} has {n_values} rows of values; "
            f"a forecast needs at least {FEWEST_ROWS}"
        )
