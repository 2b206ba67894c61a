"""Nonlinear vector autoregression: the next-generation reservoir of Gauthier et al. (2021)."""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_rc import parameters
from mesa_rc.checks import LARGEST_VALUE, Array, Snapshot
from mesa_rc.compiled import Bound, kernel
from mesa_rc.parameters import parameter
from mesa_rc.reservoirs.base import Reservoir, allocate_features

MOST_FEATURES = 50_000


class Terms(NamedTuple):
    """The values `window[taps]`, followed by products of two earlier terms each."""

    window: Array  # the recent inputs, the latest row first
    taps: NDArray[np.uint64]
    factors: NDArray[np.uint64]  # (products, 2)


@kernel
def expand(terms: Terms, inputs: Array, out: Array) -> None:
    """Write each row's terms, but for the present input, which a readout has already."""
    window, taps, factors = terms
    n_inputs, row = inputs.shape[1], np.empty(len(taps) + len(factors))
    for t in range(len(inputs)):
        for i in range(len(window) - 1, -1, -1):
            window[i] = window[i - n_inputs] if i >= n_inputs else inputs[t, i]
        for i in range(len(taps)):
            row[i] = window[taps[i]]
        for i in range(len(factors)):
            row[len(taps) + i] = row[factors[i, 0]] * row[factors[i, 1]]
        for i in range(out.shape[1]):
            out[t, i] = row[n_inputs + i]


def count_terms(n_inputs: int, n_lags: int, degree: int) -> int:
    """How many features an NVAR has on so many input columns."""
    return math.comb(n_inputs * n_lags + degree, degree) - 1 - n_inputs


class NVAR(Reservoir):
    """Its features are earlier inputs, and all products of these and the present input.

    Nothing in it is random. Inputs before the start count as 0.

    Examples
    --------
    >>> NVAR(n_lags=2, degree=2).run([2, 3])[-1].tolist()  # u(t-1), u(t)², u(t) u(t-1), u(t-1)²
    [2.0, 9.0, 6.0, 4.0]
    """

    name = "nvar"

    class Parameters(parameters.Parameters):
        n_lags: int = parameter(
            10, "Number of input rows that are used, the present one included.", 1, 1000, (1, 20)
        )
        stride: int = parameter(1, "Rows from one of those to the next.", 1, 1000, (1, 10))
        degree: int = parameter(2, "Most factors in a product.", 1, 30, (1, 3))

    def connect(self, n_inputs: int) -> None:
        p = self.parameters
        if (count := count_terms(n_inputs, p.n_lags, p.degree)) > MOST_FEATURES:
            raise ValueError(
                f"n_lags={p.n_lags} and degree={p.degree} on {n_inputs} input columns make "
                f"{count:,} features, and the most is {MOST_FEATURES:,}; lower one of them"
            )
        taps = np.add.outer(np.arange(p.n_lags) * p.stride * n_inputs, np.arange(n_inputs)).ravel()
        monomials = [
            monomial
            for degree in range(1, p.degree + 1)
            for monomial in combinations_with_replacement(range(len(taps)), degree)
        ]
        place = {monomial: i for i, monomial in enumerate(monomials)}
        factors = np.array([(place[m[:-1]], m[-1]) for m in monomials[len(taps) :]], np.uint64)
        self.terms = Terms(np.zeros(taps[-1] + 1), taps.astype(np.uint64), factors.reshape(-1, 2))
        self.n_features = count

    def advance(self, inputs: Array) -> Array:
        largest, degree = np.abs(inputs).max(initial=0), self.parameters.degree
        if largest > LARGEST_VALUE ** (1 / degree):
            raise ValueError(
                f"an input of {largest:.3g} is too large for products of degree {degree}; "
                "scale the inputs to about 1"
            )
        features = allocate_features(len(inputs), self.n_features)
        expand(self.terms, inputs, features)
        return features

    def row_kernel(self) -> Bound:
        return Bound(expand, (self.terms,))

    def snapshot(self) -> Snapshot:
        return super().snapshot() | ({"window": self.terms.window.copy()} if self.n_inputs else {})

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        if self.n_inputs:
            self.connect(self.n_inputs)
            self.terms.window[:] = snapshot["window"]
