"""Ridge regression on standardised columns, with a penalty that is given or validated."""

import itertools
import math
from dataclasses import dataclass, field
from numbers import Real
from typing import Literal, NamedTuple, Self

import numpy as np

from mesa_rc.checks import Array, State, require_memory
from mesa_rc.parallel import one_blas_thread
from mesa_rc.readout.moments import Moments
from mesa_rc.readout.solvers import SAFE_CONDITION, Regression, ridge
from mesa_rc.readout.validation import (
    gcv_errors,
    leave_out_blocks,
    shares_to_try,
    validation_errors,
)

type Penalty = float | Literal["gcv"] | None

MAX_BLOCKS = 8
CHUNK_ROWS = 4096
SAVED = "penalty", "floor", "shared_penalty", "spans", "candidates", "n_columns", "block_rows"


class Solution(NamedTuple):
    weights: Array  # (1 + P, K), the intercept first, as in a `Readout`
    penalty: Array  # (K,)
    error: Array  # (K,) the mean squared error that chose the penalty; NaN if it was given


class Fit(NamedTuple):
    solution: Solution
    trained: Regression | None  # of the standardised columns, if the penalty was validated


@dataclass(eq=False)
class Ridge:
    """Ridge regression with a free intercept, on rows that arrive in order and are not kept.

    Parameters
    ----------
    penalty : float, None or "gcv"
        With None, the rows form five to eight consecutive blocks, each is predicted from the
        others, and each target gets the penalty with the least squared error. "gcv" (generalised
        cross-validation) is quicker, but takes the rows' errors for independent: it
        flatters small penalties where they are not.
    floor : float, or an array with one for each column and target
        A weight is penalised in units of its column's deviation, or of `floor` if that is larger.
    shared_penalty : bool
        Whether all targets get the same penalty.
    spans : tuple of (start, stop)
        Ranges of columns that are also tried on their own, and kept if they validate better.
    candidates : array, optional
        The penalties to try, as shares of the largest eigenvalue. By default they follow the
        eigenvalues, down to 1e-26.

    Examples
    --------
    >>> x = np.random.default_rng(0).random((50, 1))
    >>> Ridge().add(x, 3 + 2 * x).solve().weights.round(1).tolist()
    [[3.0], [2.0]]
    """

    penalty: Penalty = None
    floor: float | Array = 0.0
    shared_penalty: bool = False
    spans: tuple[tuple[int, int], ...] = ()
    candidates: Array | None = field(default=None, repr=False)
    n_columns: int = 0
    block_rows: int = 1
    blocks: list[Moments] = field(default_factory=list, repr=False)
    solution: Solution | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        given = isinstance(self.penalty, Real) and 0 <= float(self.penalty) < math.inf
        if not (given or self.validates):
            raise ValueError(
                f"penalty must be a finite number from 0 up, None or 'gcv', not {self.penalty!r}"
            )
        self._whole: Moments | None = None
        self._fits: dict[tuple[int, int], Fit] = {}

    @property
    def validates(self) -> bool:
        return self.penalty in (None, "gcv")

    @property
    def n_rows(self) -> int:
        return sum(block.n_rows for block in self.blocks)

    @one_blas_thread()
    def add(self, *parts: Array) -> Self:
        """Take the next finite rows: arrays of columns, without a constant, then the targets."""
        width, n_new = sum(part.shape[1] for part in parts), len(parts[0])
        total, self.n_columns = self.n_rows + n_new, width - parts[-1].shape[1]
        most = MAX_BLOCKS if self.penalty is None else 1
        require_memory(
            64 * width * min(total, (most + 1) * width), f"a readout of {self.n_columns:,} weights"
        )
        # Standardised columns have a scatter whose trace is at most their number of values.
        safe = isinstance(self.penalty, Real) and total * width < SAFE_CONDITION * self.penalty
        # Blocks only ever double, so their bounds do not depend on how the rows arrived.
        while total > most * self.block_rows:
            self.block_rows *= 2
            pairs = itertools.batched(self.blocks, 2)
            self.blocks = [Moments.pooled(pair, may_square=safe) for pair in pairs]
        start = 0
        while start < n_new:
            room = -self.n_rows % self.block_rows
            stop = start + min(room or self.block_rows, max(CHUNK_ROWS, 8 * width))
            new = Moments.of([part[start:stop] for part in parts], may_square=safe)
            if room:
                new = Moments.pooled([self.blocks.pop(), new], may_square=safe)
            self.blocks.append(new)
            self.solution, self._whole, self._fits, start = None, None, {}, stop
        return self

    @property
    def whole(self) -> Moments:
        if not self.blocks:
            raise ValueError("there are no rows to train on")
        self._whole = self._whole or Moments.pooled(self.blocks)
        return self._whole

    def solve(self) -> Solution:
        """Fit all rows so far. The result is kept until more are added."""
        if self.solution is None:
            best = self.fit(0, self.n_columns).solution
            for span in self.spans if self.validates else ():
                rival = self.fit(*span).solution
                wins = self._judged(rival.error) <= self._judged(best.error)
                best = Solution(*(np.where(wins, *pair) for pair in zip(rival, best, strict=True)))
            self.solution = best
        return self.solution

    @one_blas_thread()
    def fit(self, start: int, stop: int) -> Fit:
        """Fit a range of columns alone. The others get zero weights."""
        if (start, stop) in self._fits:
            return self._fits[start, stop]
        whole, p = self.whole, self.n_columns
        unit, n_targets, trained = whole.units(self.floor)[start:stop], len(whole.mean) - p, None
        x, y = whole.root[:, start:stop] / unit, whole.root[:, p:]
        if isinstance(self.penalty, Real):
            penalty, error = np.full(n_targets, float(self.penalty)), np.full(n_targets, np.nan)
            slopes = ridge(x, y, self.penalty)
        else:
            trained = Regression.of(x, y)
            shares = shares_to_try(trained.singular) if self.candidates is None else self.candidates
            candidates = shares * trained.largest_eigenvalue
            if self.penalty == "gcv":
                errors = gcv_errors(trained, y, candidates, whole.n_rows)
            else:
                axes = np.zeros((p, len(trained.singular)))
                axes[start:stop] = trained.axes / unit[:, None]
                blocks = [block.along(axes, whole) for block in self.blocks]
                folds = leave_out_blocks(blocks, trained.singular)
                errors = validation_errors(folds, candidates).sum(axis=0) / whole.n_rows
            best = np.broadcast_to(self._judged(errors).argmin(axis=0), n_targets)
            penalty, error = candidates[best], errors[best, np.arange(n_targets)]
            slopes = trained.weights(penalty)
        weights = np.zeros((1 + p, n_targets))
        weights[1 + start : 1 + stop] = slopes / unit[:, None]
        weights[0] = whole.mean[p:] - whole.mean[:p] @ weights[1:]
        return self._fits.setdefault((start, stop), Fit(Solution(weights, penalty, error), trained))

    def to_state(self) -> State:
        return {name: getattr(self, name) for name in SAVED} | {
            "blocks": [block._asdict() for block in self.blocks],
            "solution": self.solution and self.solution._asdict(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        blocks = [Moments(**block) for block in state["blocks"]]
        solution = state["solution"] and Solution(**state["solution"])
        return cls(**{name: state[name] for name in SAVED}, blocks=blocks, solution=solution)

    def _judged(self, errors: Array) -> Array:
        return errors.sum(axis=-1, keepdims=True) if self.shared_penalty else errors
