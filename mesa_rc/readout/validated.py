"""Ridge regression whose penalty is chosen by blocked validation, from streamed moments."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_rc.checks import Array, require_memory

MAX_BLOCKS = 8
# As shares of the largest eigenvalue, from a nearly constant output down to rounding error.
PENALTIES = np.logspace(3, -14, 52)


class Moments(NamedTuple):
    """What least squares needs of some rows. Centring keeps an offset from costing digits."""

    n_rows: int
    mean: Array  # (C,)
    scatter: Array  # (C, C): the sums of products of deviations from the mean

    @classmethod
    def of(cls, parts: Sequence[Array], rows: slice) -> "Moments":
        """Take some rows of arrays that stand side by side."""
        centred = np.hstack([part[rows] for part in parts], dtype=float)
        first = centred[0].copy()
        centred -= first  # so that a constant column has exactly no scatter
        shift = centred.mean(axis=0)
        centred -= shift
        return cls(len(centred), first + shift, centred.T @ centred)

    def only(self, columns: NDArray[np.intp]) -> "Moments":
        return Moments(self.n_rows, self.mean[columns], self.scatter[np.ix_(columns, columns)])

    def joined(self, other: "Moments") -> "Moments":
        n_rows, gap = self.n_rows + other.n_rows, other.mean - self.mean
        scatter = np.outer(gap, gap * (self.n_rows * other.n_rows / n_rows))
        scatter += self.scatter
        scatter += other.scatter
        return Moments(n_rows, self.mean + gap * (other.n_rows / n_rows), scatter)


class Solution(NamedTuple):
    weights: Array  # (1 + P, K), the intercept first, as in a `Readout`
    penalty: Array  # (K,)
    error: Array  # (K,) mean squared error on the left-out blocks; NaN if nothing was validated


@dataclass(eq=False)
class ValidatedRidge:
    """Ridge with a free intercept, on rows that arrive in order and are not kept.

    The rows form five to eight consecutive blocks, whose bounds depend only on how many there
    are. Each block is predicted from the others, and each target gets the penalty with the least
    squared error. Neighbouring rows are alike, so leaving out single rows would flatter a small
    penalty. With a given penalty, the rows form one block.

    A weight is penalised in units of its column's deviation, or of `floor` if that is larger. So
    the default tames large columns and never magnifies small ones, and 0 standardises them all.
    """

    penalty: float | None = None  # None: choose it
    floor: float = 1.0
    shared_penalty: bool = False  # one for all targets
    #: Ranges of columns that are also tried on their own, and kept if they validate better.
    spans: tuple[tuple[int, int], ...] = ()
    n_columns: int = 0
    block_rows: int = 1
    blocks: list[Moments] = field(default_factory=list, repr=False)
    solution: Solution | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.penalty is not None and not (
            isinstance(self.penalty, Real) and 0 <= self.penalty < math.inf
        ):
            raise ValueError(
                f"penalty must be a finite number from 0 up, or None, not {self.penalty!r}"
            )

    @property
    def n_rows(self) -> int:
        return sum(block.n_rows for block in self.blocks)

    def add(self, *parts: Array) -> None:
        """Take the next finite rows: arrays of columns, without a constant, then the targets."""
        widths, n_new, seen = [part.shape[1] for part in parts], len(parts[0]), self.n_rows
        n_columns = sum(widths[:-1])
        require_memory(
            8 * (MAX_BLOCKS + 6) * sum(widths) ** 2, f"a readout of {n_columns:,} weights"
        )
        self.n_columns, self.solution = n_columns, None
        max_blocks = MAX_BLOCKS if self.penalty is None else 1
        while seen + n_new > max_blocks * self.block_rows:
            self.blocks = [pooled(self.blocks[i : i + 2]) for i in range(0, len(self.blocks), 2)]
            self.block_rows *= 2
        if room := min(-seen % self.block_rows, n_new):
            self.blocks[-1] = self.blocks[-1].joined(Moments.of(parts, slice(room)))
        for start in range(room, n_new, self.block_rows):
            self.blocks.append(Moments.of(parts, slice(start, start + self.block_rows)))

    def solve(self) -> Solution:
        """Fit all rows so far. The result is kept until more are added."""
        if not self.blocks:
            raise ValueError("there are no rows to train on")
        if self.solution is None:
            self.solution = self._solved()
        return self.solution

    def solve_span(self, start: int, stop: int) -> Solution:
        """Fit a range of columns alone. The others get zero weights."""
        kept = np.r_[start:stop, self.n_columns : len(self.blocks[0].mean)]
        solution = self._solved_on([block.only(kept) for block in self.blocks], stop - start)
        weights = np.zeros((1 + self.n_columns, len(solution.error)))
        weights[np.r_[0, start + 1 : stop + 1]] = solution.weights
        return solution._replace(weights=weights)

    def units(self, moments: Moments, n_columns: int) -> Array:
        """The units in which the first columns are penalised."""
        deviations = np.sqrt(moments.scatter.diagonal()[:n_columns] / moments.n_rows)
        units = np.maximum(deviations, self.floor)
        return np.where(units > 0, units, 1)

    def _solved(self) -> Solution:
        best = self._solved_on(self.blocks, self.n_columns)
        for span in self.spans if self.penalty is None else ():
            rival = self.solve_span(*span)
            wins = self._judged(rival.error) <= self._judged(best.error)
            best = Solution(*(np.where(wins, *pair) for pair in zip(rival, best, strict=True)))
        return best

    def _solved_on(self, blocks: list[Moments], p: int) -> Solution:
        whole = pooled(blocks)
        unit = self.units(whole, p)
        error = np.full(len(whole.mean) - p, np.nan)
        if self.penalty is not None or len(blocks) == 1:  # every penalty fits a single row alike
            given = 1.0 if self.penalty is None else float(self.penalty)
            penalty, slopes = np.full(len(error), given), slopes_at(given, whole, unit)
        else:
            path = RidgePath(whole, unit)
            candidates = PENALTIES * (path.eigenvalues.max(initial=0) or 1)
            errors = np.zeros((len(candidates), len(error)))
            for i, block in enumerate(blocks):
                others = RidgePath(pooled(blocks[:i] + blocks[i + 1 :]), unit)
                errors += others.errors(block, candidates) / whole.n_rows
            best = np.broadcast_to(self._judged(errors).argmin(axis=0), len(error))
            penalty, error = candidates[best], errors[best, np.arange(len(error))]
            slopes = path.slopes(penalty)
        intercept = whole.mean[p:] - whole.mean[:p] @ slopes
        return Solution(np.vstack([intercept, slopes]), penalty, error)

    def _judged(self, errors: Array) -> Array:
        return errors.sum(axis=-1, keepdims=True) if self.shared_penalty else errors


def pooled(blocks: list[Moments]) -> Moments:
    return functools.reduce(Moments.joined, blocks)


def slopes_at(penalty: float, moments: Moments, unit: Array) -> Array:
    """The weights (P, K) for one penalty, which seldom needs the whole path."""
    p, column = len(unit), unit[:, None]
    gram, cross = moments.scatter[:p, :p] / (column * unit), moments.scatter[:p, p:] / column
    if gram.trace() >= 1e11 * penalty:
        return RidgePath(moments, unit).slopes(penalty)
    return np.linalg.solve(gram + penalty * np.eye(p), cross) / column


class RidgePath:
    """The ridge solutions for every penalty, from one eigendecomposition."""

    def __init__(self, moments: Moments, unit: Array) -> None:
        p = len(unit)
        values, vectors = np.linalg.eigh(moments.scatter[:p, :p] / np.outer(unit, unit))
        real = values > 8 * np.finfo(float).eps * values.max(initial=0)
        self.mean = moments.mean
        self.eigenvalues, self.axes = values[real], vectors[:, real] / unit[:, None]
        self.projections = self.axes.T @ moments.scatter[:p, p:]

    def slopes(self, penalty: Array | float) -> Array:
        """The weights (P, K) for one penalty, or for one for each target."""
        return self.axes @ (self.projections / (self.eigenvalues[:, None] + penalty))

    def errors(self, block: Moments, penalties: Array) -> Array:
        """The sums of squared errors (penalties, K) on other rows."""
        p, gap = len(self.axes), block.mean - self.mean
        about_mean = block.scatter + block.n_rows * np.outer(gap, gap)
        xx, xy, yy = about_mean[:p, :p], about_mean[:p, p:], about_mean.diagonal()[p:]
        errors = [yy + (w * (xx @ w - 2 * xy)).sum(axis=0) for w in map(self.slopes, penalties)]
        return np.abs(errors)  # rounding can take a nearly exact fit below 0
