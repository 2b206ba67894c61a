"""One sequence or several, in the shapes that users bring."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from mesa_rc.checks import Array, as_signal

type Form = Literal["table", "list", "stack"]


class Sequences(NamedTuple):
    arrays: list[Array]  # each (T, D)
    form: Form = "table"

    @property
    def several(self) -> bool:
        return self.form != "table"

    def shaped(self, outputs: list[Array]) -> Array | list[Array]:
        """Put an output for each sequence into the form that the sequences came in."""
        if self.form == "table":
            return outputs[0]
        stacked = self.form == "stack" and isinstance(outputs[0], np.ndarray)
        return np.stack(outputs) if stacked else outputs


def form_of(data: Any) -> Form:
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


def read_sequences(X: Any, checked: Callable[[ArrayLike, int], Array]) -> Sequences:
    """Split the inputs, and pass each sequence and its position through `checked`."""
    form = form_of(X)
    if form == "table":
        return Sequences([as_signal(checked(X, 0), "X")])
    if len(X) == 0:
        raise ValueError("X has no sequences")
    arrays = []
    for position, item in enumerate(X):
        try:
            table = np.reshape(np.asarray(item), (-1, 1)) if np.ndim(item) == 1 else item
            arrays.append(as_signal(checked(table, position), "X"))
        except ValueError as error:
            raise ValueError(f"sequence {position}: {error}") from None
    return Sequences(arrays, form)


def read_targets(y: ArrayLike | None, sequences: Sequences) -> tuple[list[Array], bool]:
    """Give (T, K) targets for each sequence, NaN where unknown, and whether they came as (T,)."""
    if y is None:
        raise ValueError("ReservoirRegressor requires y to be passed, but the target y is None")
    given = list(y) if sequences.several and np.iterable(y) else [y]
    if sequences.several and (len(given) != len(sequences.arrays) or np.ndim(given[0]) == 0):
        raise ValueError(
            f"X is {len(sequences.arrays)} sequences, so y must be as many sequences of targets"
        )
    targets = []
    for position, (item, inputs) in enumerate(zip(given, sequences.arrays, strict=True)):
        name = f"y[{position}]" if sequences.several else "y"
        target = check_array(
            item, ensure_2d=False, dtype=np.float64, input_name=name, ensure_all_finite="allow-nan"
        )
        as_signal(np.nan_to_num(target), name)  # refuses values that are too large
        targets.append(target.reshape(len(target), -1))
        expected = (len(inputs), targets[0].shape[1])
        if targets[-1].shape != expected:
            raise ValueError(
                f"{name} has shape {target.shape}, but must have {expected[0]} rows, as its "
                f"inputs do, and {expected[1]} column(s)"
            )
    return targets, target.ndim == 1
