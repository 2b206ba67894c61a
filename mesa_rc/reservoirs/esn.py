"""The leaky echo state network (Eqs. 2.1 and 2.2), with the defaults of Lukoševičius (2012)."""

import copy
import functools
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from mesa_rc import parameters
from mesa_rc.checks import Array, Snapshot, require_memory
from mesa_rc.compiled import Bound, kernel, tanh
from mesa_rc.parameters import parameter
from mesa_rc.reservoirs.base import Reservoir, allocate_features
from mesa_rc.reservoirs.matrices import (
    Slices,
    aligned_zeros,
    into_columns,
    into_slices,
    multiply_dense,
    multiply_sparse,
    spectral_radius,
)
from mesa_rc.tasks.trial import Trial

DENSE_FROM = 30  # percent; from here on, multiplying by the zeros is faster than skipping them


class Weights(NamedTuple):
    """W is `dense`, or else `sparse`; the unused form is None, and is not compiled."""

    bias: Array  # (N,)
    input: Array  # (D, N)
    dense: NDArray[np.float32] | None  # see `into_columns`
    sparse: Slices | None


@kernel
def echo(
    bias: Array,
    input_weights: Array,
    dense: NDArray[np.float32] | None,
    slices: Slices | None,
    leak_rate: float,
    state: Array,
    inputs: Array,
    out: Array,
) -> None:
    """x(t) = (1 - a) x(t - 1) + a tanh(W_in [1; u(t)] + W x(t - 1))."""
    n = len(state)
    x, drive = aligned_zeros(n), aligned_zeros(n)
    for i in range(n):
        x[i] = state[i]
    for t in range(len(inputs)):
        if dense is not None:
            multiply_dense(dense, x, drive)
        if slices is not None:
            multiply_sparse(slices, x, drive)
        for i in range(n):
            drive[i] += bias[i]
        for d in range(inputs.shape[1]):
            for i in range(n):
                drive[i] += input_weights[d, i] * inputs[t, d]
        for i in range(len(x) // 8 * 8):  # the padding stays 0, and spares a scalar remainder
            x[i] = (1 - leak_rate) * x[i] + leak_rate * tanh(drive[i])
        for i in range(n):
            out[t, i] = x[i]
    for i in range(n):
        state[i] = x[i]


def _draw(seed: int, n: int, n_weights: int) -> tuple[sparse.csr_array, Array]:
    """Draw W and the biases, before they are scaled."""
    rng = np.random.default_rng([seed, 0])
    places = np.sort(rng.choice(n * n, n_weights, replace=False, shuffle=False))
    values_and_places = rng.uniform(-0.5, 0.5, n_weights), np.divmod(places, n)
    return sparse.csr_array(values_and_places, shape=(n, n)), rng.uniform(-0.5, 0.5, n)


@functools.lru_cache(1024)
def _radius_as_drawn(seed: int, n: int, n_weights: int) -> float:
    """The costly part of a new network, which all signals and trials of one seed share."""
    return spectral_radius(_draw(seed, n, n_weights)[0])


class ESN(Reservoir):
    """An echo state network: tanh units joined by fixed random weights."""

    name = "esn"
    _handed_out = False  # whether anyone else may hold W, and so edit it

    class Parameters(parameters.Parameters):
        n_units: int = parameter(100, "Number of units.", 1, 50_000, (1, 1000))
        connectivity: float = parameter(100.0, "Percentage of weights that are not zero.", 0, 100)
        spectral_radius: float = parameter(
            1.25, "Largest modulus of W's eigenvalues.", 0, 100, (0, 1.5)
        )
        leak_rate: float = parameter(
            0.3, "Share of the state renewed.", 1e-6, 1, (0.02, 1), log=True
        )
        input_scaling: float = parameter(
            1.0, "Multiplies the input weights.", 0, 1e6, (0.001, 10), log=True
        )
        input_weights: Literal["uniform", "binary"] = parameter(
            "uniform", "Input weights are U(-0.5, 0.5), or else ±0.5."
        )
        bias_scaling: float = parameter(1.0, "Multiplies the biases, U(-0.5, 0.5).", 0, 1e6, (0, 4))
        n_feedback: int = parameter(
            0, "Number of last input columns that are fed-back outputs.", 0, 100_000, (0, 20)
        )
        feedback_scaling: float = parameter(0.1, "Size of a feedback weight, ±.", 0, 1e6, (0, 1))
        feedback_connectivity: float = parameter(
            20.0, "Percentage of feedback weights that are not zero.", 0, 100
        )

    @classmethod
    def defaults_for(cls, trial: Trial) -> Mapping[str, object]:
        return trial.network

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        p = self.parameters
        n, n_weights = p.n_units, round(p.n_units**2 * p.connectivity / 100)
        require_memory(48 * n_weights, f"n_units={n:,} at connectivity={p.connectivity:g}")
        radius = _radius_as_drawn(self.seed, n, n_weights)
        self._recurrent, bias = _draw(self.seed, n, n_weights)
        self._recurrent *= p.spectral_radius / (radius or 1)
        self._recurrent.data[:] = self._recurrent.data.astype(np.float32)  # as `into_columns` does
        self.bias = p.bias_scaling * bias

    @property
    def recurrent(self) -> sparse.csr_array:
        """W, the recurrent weights. You may edit or replace them between runs.

        Without a cycle its spectral radius is 0 at any scale, and it is scaled as if that radius
        had been 1.
        """
        self._handed_out = True
        return self._recurrent

    @recurrent.setter
    def recurrent(self, weights: ArrayLike | sparse.csr_array) -> None:
        self._recurrent, self._handed_out = sparse.csr_array(weights, dtype=float), True

    def start(self) -> None:
        self.state = np.zeros(self.parameters.n_units)

    def connect(self, n_inputs: int) -> None:
        p, rng = self.parameters, np.random.default_rng([self.seed, 1])
        if p.n_feedback > n_inputs:
            raise ValueError(f"n_feedback is {p.n_feedback}, but the input has {n_inputs} columns")
        require_memory(16 * n_inputs * p.n_units, "the weights of so many input columns")
        direct = rng.uniform(-0.5, 0.5, (n_inputs - p.n_feedback, p.n_units))
        if p.input_weights == "binary":
            direct = np.copysign(0.5, direct)
        odds = p.feedback_connectivity / 200
        signs = rng.choice([-1, 0, 1], (p.n_feedback, p.n_units), p=[odds, 1 - 2 * odds, odds])
        self._pack(np.vstack([p.input_scaling * direct, p.feedback_scaling * signs]))

    def _pack(self, input_weights: Array) -> None:
        """Copy W into the form that the kernel reads."""
        n, dense = self.parameters.n_units, self.parameters.connectivity >= DENSE_FROM
        if self._recurrent.shape != (n, n) or np.shape(self.bias) != (n,):
            raise ValueError(f"recurrent must have the shape {n, n}, and bias ({n},), for n_units")
        self._recurrent.check_format()  # the kernel trusts its indices
        self._packed = self._checksum()
        self.weights = Weights(
            self.bias,
            input_weights,
            into_columns(self._recurrent) if dense else None,
            None if dense else into_slices(self._recurrent),
        )

    def _checksum(self) -> tuple[int, ...]:
        """Changes with any edit of W. Until W has been handed out, that needs no look at it."""
        w = self._recurrent
        return tuple(map(zlib.crc32, (w.data, w.indices, w.indptr) if self._handed_out else ()))

    def row_kernel(self) -> Bound:
        if self._packed != self._checksum() or self.bias is not self.weights.bias:
            self._pack(self.weights.input)
        return Bound(echo, (*self.weights, self.parameters.leak_rate, self.state))

    def advance(self, inputs: Array) -> Array:
        features = allocate_features(len(inputs), len(self.state))
        step, arguments = self.row_kernel()
        step(*arguments, inputs, features)
        return features

    def copies(self) -> Iterator[Self]:
        """Only the state changes in a run, and the weights are costly to copy."""
        twin, state, n_inputs = copy.deepcopy(self), self.state.copy(), self.n_inputs
        while True:
            yield twin
            twin.state[:], twin.n_inputs = state, n_inputs

    def snapshot(self) -> Snapshot:
        w = self._recurrent
        arrays = {"values": w.data, "sources": w.indices, "starts": w.indptr}
        arrays |= {"bias": self.bias, "state": self.state}
        if self.n_inputs:
            arrays["input"] = self.weights.input
        return super().snapshot() | {name: array.copy() for name, array in arrays.items()}

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        shapes = {"bias": self.state.shape, "state": self.state.shape}
        shapes |= {"input": (self.n_inputs, len(self.state))} if self.n_inputs else {}
        for name, array in snapshot.items():
            if array.shape != shapes.get(name, array.shape) or not np.isfinite(array).all():
                raise ValueError(f"the network's {name} has the wrong shape, or is not finite")
        rows = snapshot["values"], snapshot["sources"], snapshot["starts"]
        self._recurrent = sparse.csr_array(rows, shape=self._recurrent.shape, copy=True)
        self._recurrent.check_format()
        self.bias[:], self.state[:] = snapshot["bias"], snapshot["state"]
        if self.n_inputs:
            self._pack(np.array(snapshot["input"], float, order="C"))
