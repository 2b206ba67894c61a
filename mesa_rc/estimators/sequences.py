"""One sequence or several, in the shapes that users bring."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from mesa_rc.checks import Array, as_signal


class Sequences(NamedTuple):
    arrays: list[Array]  # each (T, D)
    form: Literal["table", "list", "stack"]

    @property
    def several(self) -> bool:
        return self.form != "table"

    def shaped(self, outputs: list[Array]) -> Any:
        """Put an output for each sequence into the form that the sequences came in."""
        if self.form == "table":
            return outputs[0]
        return np.stack(outputs) if self.form == "stack" else outputs


def form_of(data: Any) -> Literal["table", "list", "stack"]:
    """A table is whatever scikit-learn takes for one, lists of rows of numbers included."""
    if getattr(data, "ndim", None) == 3:
        return "stack"
    column_of_objects = getattr(data, "ndim", None) == 1 and data.dtype == object
    if isinstance(data, list | tuple) or column_of_objects:
        shapes = {np.shape(item) for item in data}
        if any(shapes) and (
            column_of_objects
            or len(shapes) > 1
            or len(shapes.pop()) > 1
            or not isinstance(data[0], list | tuple)
        ):
            return "list"
    return "table"


def read_sequences(data: Any, name: str, checked: Callable[[Any, int], Array]) -> Sequences:
    """Split the data, and pass each sequence and its position through `checked`."""
    form = form_of(data)
    if form == "table":
        return Sequences([as_signal(checked(data, 0), name)], form)
    if len(data) == 0:
        raise ValueError(f"{name} has no sequences")
    arrays = []
    for position, item in enumerate(data):
        try:
            table = np.reshape(np.asarray(item), (-1, 1)) if np.ndim(item) == 1 else item
            arrays.append(as_signal(checked(table, position), name))
        except ValueError as error:
            raise ValueError(f"sequence {position}: {error}") from None
    return Sequences(arrays, form)
