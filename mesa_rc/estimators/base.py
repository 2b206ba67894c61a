"""What the scikit-learn estimators share: their reservoir, its parameters and its state."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from mesa_rc.checks import Array, Seed, State, as_seed
from mesa_rc.estimators import auto
from mesa_rc.estimators.auto import Candidate
from mesa_rc.estimators.driver import Driver
from mesa_rc.estimators.order import is_later, times_of, warn_if_earlier, warn_if_shuffled
from mesa_rc.estimators.scaling import Scale
from mesa_rc.estimators.sequences import Sequences, read_sequences
from mesa_rc.parallel import one_blas_thread
from mesa_rc.readout.regression import Penalty
from mesa_rc.readout.ridge import Regressor, check_regressor
from mesa_rc.reservoirs.base import Reservoir
from mesa_rc.reservoirs.definition import Definition, define

NESTED = "reservoir__"
#: What scikit-learn itself keeps on an estimator, by its name in a saved state.
SKLEARN_ATTRIBUTES = {
    "n_columns": "n_features_in_",
    "column_names": "feature_names_in_",
    "output": "_sklearn_output_config",
}


@dataclass(repr=False, eq=False)
class ReservoirEstimator(BaseEstimator):
    """Owns a reservoir, whose parameters scikit-learn sees as `reservoir__name`.

    As a dataclass it has the constructor that scikit-learn asks for, which only stores arguments.
    """

    reservoir: object = "auto"
    _: KW_ONLY
    reservoir_params: Mapping[str, object] | None = None
    input_range: tuple[float, float] | None = (0.0, 1.0)
    rng: Seed = None

    driver_: Driver = field(init=False)
    #: What `auto` tried, with its pick first; empty for a reservoir that was named.
    candidates_: list[Candidate] = field(init=False)
    #: Keys of a saved state, which must not change. Each holds the attribute `key_` as it is.
    _saved: ClassVar[tuple[str, ...]] = ()

    @property
    def reservoir_(self) -> Reservoir:
        """The fitted estimator's own reservoir, in its present state."""
        check_is_fitted(self)
        return self.driver_.reservoir

    @property
    def definition_(self) -> Definition:
        """The reservoir in use. As `reservoir`, with the same `rng`, it gives the same fit."""
        return define(self.reservoir_)

    def get_params(self, deep: bool = True) -> dict[str, object]:
        parameters: dict[str, object] = super().get_params(deep)
        if deep:
            with contextlib.suppress(ValueError, TypeError):  # it is for `fit` to refuse
                values = {**define(self.reservoir).values, **(self.reservoir_params or {})}
                parameters |= {NESTED + name: value for name, value in values.items()}
        return parameters

    def set_params(self, **parameters: object) -> Self:
        """Set parameters. `reservoir__n_agents=40` adds to `reservoir_params`."""
        nested = {k.removeprefix(NESTED): v for k, v in parameters.items() if k.startswith(NESTED)}
        super().set_params(**{k: v for k, v in parameters.items() if not k.startswith(NESTED)})
        if nested:
            self.reservoir_params = {**(self.reservoir_params or {}), **nested}
        return self

    def to_state(self) -> State:
        """The parameters, and what has been learned. `save` writes this."""
        state = {key: getattr(self, name, None) for key, name in SKLEARN_ATTRIBUTES.items()}
        learned = None
        if self.__sklearn_is_fitted__():
            learned = self._learned() | {key: getattr(self, f"{key}_") for key in self._saved}
        return {"parameters": self.get_params(deep=False), **state, "learned": learned}

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls(**state["parameters"])
        for key, name in SKLEARN_ATTRIBUTES.items():
            if state[key] is not None:
                setattr(model, name, state[key])
        if state["learned"] is not None:
            for key in cls._saved:
                setattr(model, f"{key}_", state["learned"][key])
            model._restore(state["learned"])
        return model

    def _learned(self) -> State:
        return self.driver_.to_state() | {"candidates": [c._asdict() for c in self.candidates_]}

    def _restore(self, learned: State) -> None:
        self.driver_ = Driver.from_state(learned)
        self.candidates_ = [Candidate(**one) for one in learned["candidates"]]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "driver_")

    def _read(self, X: ArrayLike, *, first: bool = False) -> Sequences:
        """Check the inputs. The `first` ones fix the number and the names of the columns."""

        def checked(table: ArrayLike, position: int) -> Array:
            for name, dtype in table.dtypes.items() if isinstance(table, pd.DataFrame) else ():
                if dtype.kind in "mM":
                    raise ValueError(f"column {name!r} of X holds times; make it the index")
            return validate_data(self, table, reset=first and not position, dtype=np.float64)

        return read_sequences(X, checked)

    def _new_reservoir(self, choose: Callable[[int], list[Candidate]]) -> Reservoir:
        """Make the reservoir that was named, or else the first that `choose(seed)` lists."""
        if named := auto.named_reservoir(self.reservoir, self.reservoir_params, self.rng):
            self.candidates_ = []
            return named
        seed = 0 if self.rng is None else as_seed(self.rng)
        with one_blas_thread():  # Threads that share small solves stall on a busy machine.
            self.candidates_ = choose(seed)
        return self.candidates_[0].definition.build(seed)

    def _settled(
        self, reservoir: Reservoir, scale: Scale, sequences: list[Array], *, stream: bool
    ) -> Driver:
        driver = Driver.settle(reservoir, scale, sequences, stream=stream)
        if not self.candidates_:
            driver.warn_if_forgetful()
        return driver


class StreamEstimator(ReservoirEstimator):
    """Gives a row of output for each row of input, so it can follow a stream."""

    last_time_: float | None  # the latest of the training rows' index
    _saved: ClassVar[tuple[str, ...]] = ("last_time",)

    def reset(self) -> None:
        """Put the reservoir at rest, for a new sequence. What was learned is kept."""
        check_is_fitted(self)
        self.driver_.reset()
        self.last_time_ = None

    def _start(self, reservoir: Reservoir, scale: Scale, sequences: Sequences) -> None:
        """Bring a new reservoir to where training starts."""
        self.driver_ = self._settled(reservoir, scale, sequences.arrays, stream=True)
        if not sequences.several:
            self.driver_.mark("first", sequences.arrays[0])

    def _note_times(self, X: ArrayLike) -> None:
        warn_if_shuffled(X)
        times = times_of(X)
        self.last_time_ = None if times is None else float(times.max())

    def _next_rows(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        sequences = self._read(X)
        if sequences.several:
            raise ValueError("run takes the next rows of one stream, not several sequences")
        warn_if_shuffled(X)
        return sequences.arrays[0]

    def _look_ahead(self, X: ArrayLike) -> tuple[Sequences, list[Array], Reservoir]:
        """Give the outputs of each sequence, and the state before them, which is left as it is."""
        check_is_fitted(self)
        sequences, driver = self._read(X), self.driver_
        later = sequences.several or is_later(X, self.last_time_)
        origin = None if later else driver.state_before(sequences.arrays[0])
        if origin is None:
            apart = sequences.several or warn_if_shuffled(X) or warn_if_earlier(X, self.last_time_)
            origin = driver.at_rest if apart else driver.reservoir
        forks = driver.forks(origin)
        return sequences, [self._outputs(next(forks), rows) for rows in sequences.arrays], origin

    def _outputs(self, driver: Driver, sequence: Array) -> Array:
        raise NotImplementedError


def check_readout(readout: Regressor | None, penalty: Penalty) -> None:
    if readout is not None:
        check_regressor(readout)
        if penalty is not None:
            raise ValueError(
                "penalty is that of the built-in ridge: give it or a readout, not both"
            )
