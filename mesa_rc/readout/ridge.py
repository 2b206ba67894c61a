"""Readouts of [1, input, features]: ridge regression (Eqs. 3.9 to 3.11), or any regressor."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.checks import Array, State, as_signal
from mesa_rc.readout.regression import Penalty, Ridge
from mesa_rc.readout.solvers import ridge

BURSTY = 20.0  # a kurtosis; that of a normal distribution is 3


def design_matrix(inputs: Array, features: Array) -> Array:
    """Eq. 3.9: rows of [1, u, features]."""
    return np.column_stack([np.ones(len(inputs)), inputs, features])


@dataclass(frozen=True)
class Readout:
    """A trained linear map from [1, input, features] to outputs, optionally through tanh.

    Attributes
    ----------
    weights : (1 + D + F,) array for one target, or (1 + D + F, K)
    tanh_output : bool

    Examples
    --------
    >>> u, features = np.random.default_rng(0).random((2, 100))
    >>> readout = Readout.fit(u, features, u + 2 * features)
    >>> readout.predict([1.0], [3.0]).round(1).tolist()
    [7.0]
    """

    weights: Array
    tanh_output: bool = False

    @classmethod
    def fit(
        cls,
        inputs: ArrayLike,
        features: ArrayLike,
        targets: ArrayLike,
        *,
        washout: int = 0,
        penalty: Penalty = None,
        tanh_output: bool = False,
    ) -> Self:
        """Train all targets at once, by ridge regression.

        Parameters
        ----------
        inputs, features, targets : (T,) or (T, D), (T, F), and (T,) or (T, K) arrays
        washout : int
            How many first rows are not trained on.
        penalty : float, None or "gcv"
            A number is the thesis's protocol: that penalty on every weight of the raw columns.
            Otherwise the columns are standardised, and each target's penalty is chosen by leaving
            out blocks of rows (None) or by generalised cross-validation, which is quicker.
        tanh_output : bool
            Whether outputs go through tanh.
        """
        u, x, y = _training_rows(inputs, features, targets, washout, tanh_output)
        if (regression := Ridge(penalty)).validates:
            regression.floor = np.pad(_floors(x), (u.shape[1], y.shape[1]))
            weights = regression.add(u, x, y).solve().weights
        else:
            weights = ridge(design_matrix(u, x), y, np.asarray(penalty))
        return cls(weights[:, 0] if np.ndim(targets) == 1 else weights, tanh_output)

    def predict(self, inputs: ArrayLike, features: ArrayLike) -> Array:
        """Eq. 3.11: outputs (T,) or (T, K), shaped like the targets."""
        design = design_matrix(*_checked(inputs, features))
        self.check_columns(design.shape[1] - 1)
        return self.output(design)

    def check_columns(self, n_columns: int) -> None:
        if n_columns != len(self.weights) - 1:
            raise ValueError(
                f"the readout was trained on {len(self.weights) - 1} columns of inputs and "
                f"features, not {n_columns}"
            )

    def output(self, design: Array) -> Array:
        """Apply the weights to rows of [1, u, features] that are known to be valid."""
        linear = design @ self.weights
        return np.tanh(linear) if self.tanh_output else linear

    def to_state(self) -> State:
        return {"weights": self.weights, "tanh_output": self.tanh_output}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["weights"], state["tanh_output"])


class Regressor(Protocol):
    """A scikit-learn regressor."""

    def fit(self, X: Array, y: Array, /) -> object: ...

    def predict(self, X: Array, /) -> ArrayLike: ...


@dataclass(frozen=True)
class RegressorReadout:
    """A regressor that was fitted to the columns [input, features], in a `Readout`'s place."""

    regressor: Regressor
    tanh_output: bool = False
    as_columns: bool = False  # whether even one target comes as (T, K)

    def predict(self, inputs: ArrayLike, features: ArrayLike) -> Array:
        """Give outputs (T,) or (T, K), shaped like the targets."""
        outputs = np.asarray(self.regressor.predict(np.hstack(_checked(inputs, features))), float)
        outputs = outputs.reshape(len(outputs), -1) if self.as_columns else outputs
        return np.tanh(outputs) if self.tanh_output else outputs


def fit_readout(
    inputs: ArrayLike,
    features: ArrayLike,
    targets: ArrayLike,
    *,
    readout: Regressor | None = None,
    washout: int = 0,
    penalty: Penalty = None,
    tanh_output: bool = False,
) -> Readout | RegressorReadout:
    """Do as `Readout.fit`, or train a clone of `readout`, which has no use for the penalty."""
    if readout is None:
        return Readout.fit(
            inputs, features, targets, washout=washout, penalty=penalty, tanh_output=tanh_output
        )
    # scikit-learn is slow to import, and most commands do without it.
    from sklearn.base import clone
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.utils import get_tags

    check_regressor(readout)
    u, x, y = _training_rows(inputs, features, targets, washout, tanh_output)
    regressor = clone(readout)
    if y.shape[1] > 1 and not get_tags(regressor).target_tags.multi_output:
        regressor = MultiOutputRegressor(regressor)
    regressor.fit(np.hstack([u, x]), y if y.shape[1] > 1 else y[:, 0])
    return RegressorReadout(regressor, tanh_output, as_columns=np.ndim(targets) > 1)


def check_regressor(readout: object) -> None:
    from sklearn.base import BaseEstimator, is_classifier

    predicts = isinstance(readout, BaseEstimator) and hasattr(readout, "predict")
    if not predicts or is_classifier(readout):
        raise ValueError(
            f"readout must be a scikit-learn regressor, such as Lasso(), not {readout!r}"
        )


def _floors(features: Array) -> Array:
    """The least unit of each feature: 0, unless its variance comes from a few rows.

    Such a deviation says nothing of how large the feature can get. A channel in a KDE's tail, say,
    may later be a million times as large, so its unit is the widest feature's deviation.
    """
    squares = np.square(features - features.mean(axis=0))
    variance = squares.mean(axis=0)
    squares /= np.where(variance > 0, variance, 1)
    kurtosis = np.einsum("tf,tf->f", squares, squares) / len(squares)
    return np.where(kurtosis > BURSTY, np.sqrt(variance.max(initial=0)), 0.0)


def _checked(inputs: ArrayLike, features: ArrayLike) -> tuple[Array, Array]:
    u = as_signal(inputs)
    x = as_signal(features, "the features") if np.size(features) else np.empty((len(u), 0))
    if len(x) != len(u):
        raise ValueError(f"there are {len(u)} rows of inputs but {len(x)} of features")
    return u, x


def _training_rows(
    inputs: ArrayLike, features: ArrayLike, targets: ArrayLike, washout: int, tanh_output: bool
) -> tuple[Array, Array, Array]:
    (u, x), y = _checked(inputs, features), as_signal(targets, "the target")
    if len(y) != len(u):
        raise ValueError(f"there are {len(u)} rows of inputs but {len(y)} of targets")
    if not 0 <= washout < len(u):
        raise ValueError(f"washout must be from 0 to {len(u) - 1}, not {washout}")
    if tanh_output:
        if np.abs(y).max() >= 1:
            raise ValueError("with tanh_output, targets must lie strictly between -1 and 1")
        y = np.arctanh(y)
    return u[washout:], x[washout:], y[washout:]
