"""Ridge regression on [1, input, features] (Eqs. 3.9 to 3.11)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from mesa_rc.checks import Array, as_signal, require_memory
from mesa_rc.tasks.trial import PENALTY

# The normal equations square the condition number. Up to this bound on it they keep 5 digits.
SAFE_CONDITION = 1e11


def design_matrix(inputs: Array, features: Array) -> Array:
    """Eq. 3.9: rows of [1, u, features]."""
    return np.column_stack([np.ones(len(inputs)), inputs, features])


def direct_ridge(gram: Array, cross: Array, penalty: float) -> Array | None:
    """Solve the normal equations, or give None if the penalty is too small for that to be safe."""
    if gram.trace() >= SAFE_CONDITION * penalty:
        return None
    factor = scipy.linalg.cho_factor(gram + penalty * np.eye(len(gram)), check_finite=False)
    return scipy.linalg.cho_solve(factor, cross, check_finite=False)


def ridge(design: Array, targets: Array, penalty: float) -> Array:
    """Eq. 3.10: the weights (P, K) for a design (T, P) and targets (T, K), all penalised."""
    n = design.shape[1]
    require_memory(24 * n * n, f"a readout of {n:,} weights")
    if (weights := direct_ridge(design.T @ design, design.T @ targets, penalty)) is not None:
        return weights
    left, singular, right = np.linalg.svd(design, full_matrices=False)
    real = singular > singular[0] * max(design.shape) * np.finfo(float).eps
    gain = singular[real] / (singular[real] ** 2 + penalty)
    return right[real].T @ (gain[:, None] * (left[:, real].T @ targets))


@dataclass(frozen=True)
class Readout:
    """A trained linear map from [1, input, features] to outputs, optionally through tanh."""

    weights: Array  # (1 + D + F,) for one target, or (1 + D + F, K)
    tanh_output: bool = False

    @classmethod
    def fit(
        cls,
        inputs: ArrayLike,
        features: ArrayLike,
        targets: ArrayLike,
        *,
        washout: int = 0,
        penalty: float = PENALTY,
        tanh_output: bool = False,
    ) -> Self:
        """Train on the rows after the washout, for targets (T,) or (T, K), in one solve."""
        design, wanted = _checked_design(inputs, features), as_signal(targets, "the target")
        if len(wanted) != len(design):
            raise ValueError(f"there are {len(design)} rows of inputs but {len(wanted)} of targets")
        if not 0 <= washout < len(design):
            raise ValueError(f"washout must be from 0 to {len(design) - 1}, not {washout}")
        if not 0 <= penalty < np.inf:
            raise ValueError(f"penalty must be a finite number from 0 up, not {penalty}")
        if tanh_output:
            if np.abs(wanted).max() >= 1:
                raise ValueError("with tanh_output, targets must lie strictly between -1 and 1")
            wanted = np.arctanh(wanted)
        weights = ridge(design[washout:], wanted[washout:], penalty)
        return cls(weights[:, 0] if np.ndim(targets) == 1 else weights, tanh_output)

    def predict(self, inputs: ArrayLike, features: ArrayLike) -> Array:
        """Eq. 3.11: outputs (T,) or (T, K), shaped like the targets."""
        design = _checked_design(inputs, features)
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


def _checked_design(inputs: ArrayLike, features: ArrayLike) -> Array:
    u = as_signal(inputs)
    x = as_signal(features, "the features") if np.size(features) else np.empty((len(u), 0))
    if len(x) != len(u):
        raise ValueError(f"there are {len(u)} rows of inputs but {len(x)} of features")
    return design_matrix(u, x)
