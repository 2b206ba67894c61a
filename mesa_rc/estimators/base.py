"""What the scikit-learn estimators share: their reservoir, its parameters and its state."""

import contextlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from mesa_rc.checks import Array, Seed
from mesa_rc.estimators.driver import Driver, own_reservoir
from mesa_rc.estimators.sequences import Sequences, read_sequences
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import define

NESTED = "reservoir__"


class ReservoirEstimator(BaseEstimator):
    """Owns a reservoir, whose parameters scikit-learn sees as `reservoir__name`.

    Parameters
    ----------
    reservoir : a name, a reservoir, or anything else that `define` takes
    reservoir_params : dict of its parameters, which can also be set as `reservoir__name`
    input_range : (low, high) onto which each training column is mapped; None for no scaling
    rng : the reservoir's seed; with None, that of the given reservoir, or else 0
    """

    driver_: Driver

    def __init__(
        self,
        reservoir: Any = "wave",
        *,
        reservoir_params: dict[str, Any] | None = None,
        input_range: tuple[float, float] | None = (0.0, 1.0),
        rng: Seed = None,
    ) -> None:
        self.reservoir = reservoir
        self.reservoir_params = reservoir_params
        self.input_range = input_range
        self.rng = rng

    @property
    def reservoir_(self) -> Reservoir:
        """The fitted estimator's own reservoir, in its present state."""
        check_is_fitted(self)
        return self.driver_.reservoir

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        parameters: dict[str, Any] = super().get_params(deep)
        if deep:
            with contextlib.suppress(ValueError, TypeError):  # it is for `fit` to refuse
                values = define(self.reservoir).values | (self.reservoir_params or {})
                parameters |= {NESTED + name: value for name, value in values.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. `reservoir__n_agents=40` adds to `reservoir_params`."""
        nested = {k.removeprefix(NESTED): v for k, v in parameters.items() if k.startswith(NESTED)}
        super().set_params(**{k: v for k, v in parameters.items() if not k.startswith(NESTED)})
        if nested:
            self.reservoir_params = {**(self.reservoir_params or {}), **nested}
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "driver_")

    def _read(self, X: Any, *, first: bool = False) -> Sequences:
        """Check the inputs. The `first` ones fix the number and the names of the columns."""

        def checked(table: Any, position: int) -> Array:
            for name, dtype in table.dtypes.items() if isinstance(table, pd.DataFrame) else ():
                if dtype.kind in "mM":
                    raise ValueError(f"column {name!r} of X holds times; make it the index")
            return validate_data(self, table, reset=first and not position, dtype=np.float64)

        return read_sequences(X, "X", checked)

    def _new_driver(self, sequences: Sequence[Array], *, rest_at_zero: bool = True) -> Driver:
        reservoir = own_reservoir(self.reservoir, self.rng, self.reservoir_params)
        return Driver.fit(reservoir, sequences, self.input_range, rest_at_zero=rest_at_zero)


class StreamEstimator(ReservoirEstimator):
    """Gives a row of output for each row of input, so it can follow a stream."""

    def run(self, X: Any) -> Any:
        """Give the outputs for the next rows (T, D) of a stream, and move on past them."""
        check_is_fitted(self)
        sequences = self._read(X)
        if sequences.several:
            raise ValueError("run takes the next rows of one stream, not several sequences")
        return self._outputs(self.driver_, sequences.arrays[0])

    def reset(self) -> None:
        """Put the reservoir at rest, for a new sequence. What was learned is kept."""
        check_is_fitted(self)
        self.driver_ = next(self.driver_.forks(from_rest=True))

    def _look_ahead(self, X: Any) -> Any:
        """Give outputs from a copy of the reservoir: one sequence goes on, several start anew."""
        check_is_fitted(self)
        sequences = self._read(X)
        forks = self.driver_.forks(from_rest=sequences.several)
        return sequences.shaped([self._outputs(next(forks), rows) for rows in sequences.arrays])

    def _outputs(self, driver: Driver, sequence: Array) -> Array:
        raise NotImplementedError
