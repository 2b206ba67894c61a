"""What the reservoirs that drive a Mesa model share: the model, and any edits to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.checks import Array, Snapshot, State
from mesa_rc.copying import duplicate
from mesa_rc.reservoirs.base import Reservoir


class ModelReservoir(Reservoir):
    """Starts from a new model or, if it is given an `original`, from a copy of that.

    Once `model` has been handed out, a change to it between two runs counts as an edit.
    """

    _model: Any
    _original: object = None
    _checksum: float | None = None  # of the model as we left it, once it has been handed out
    _edited = False

    def new_model(self) -> object:
        raise NotImplementedError

    def checksum(self) -> float:
        """A number that changes with the model's state."""
        raise NotImplementedError

    @property
    def model(self) -> Any:
        """The Mesa model. You may edit it between runs."""
        if self._checksum is None and not self._edited:
            self._checksum = self.checksum()
        return self._model

    @model.setter
    def model(self, model: object) -> None:
        self._model, self._edited = model, True

    def start(self) -> None:
        self._checksum, self._edited = None, False
        self._model = self.new_model() if self._original is None else duplicate(self._original)

    def start_from(self, original: object) -> Self:
        """Start from a copy of this model, now and at each reset."""
        self._original = original
        self.reset()
        return self

    def edited_model(self) -> object:
        """The model that a copy must start from; None if parameters and seed would make it."""
        return duplicate(self._model) if self._was_edited() else self._original

    def fresh(self) -> Self:
        return duplicate(self).start_from(self.edited_model())

    def run(self, inputs: ArrayLike) -> Array:
        with self._own_change():
            return super().run(inputs)

    def _was_edited(self) -> bool:
        if self._checksum is not None and self._checksum != self.checksum():
            self._checksum, self._edited = None, True
        return self._edited

    @contextmanager
    def _own_change(self) -> Iterator[None]:
        """What happens to the model within this block is no edit."""
        self._was_edited()
        try:
            yield
        finally:
            if self._checksum is not None:
                self._checksum = self.checksum()

    def snapshot(self) -> Snapshot:
        edited = self._was_edited() or self._original is not None
        return super().snapshot() | ({"edited": np.array(True)} if edited else {})

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self._edited = "edited" in snapshot and self._original is None

    def __getstate__(self) -> State:
        edited = self._was_edited()
        # The class of the parameters is made at run time, and has no name to be found by.
        return vars(self) | {
            "parameters": dict(self.parameters),
            "_checksum": None,
            "_edited": edited,
        }

    def __setstate__(self, state: State) -> None:
        vars(self).update(state)
        self.parameters = self.Parameters.model_construct(**self.parameters)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return duplicate(self)
