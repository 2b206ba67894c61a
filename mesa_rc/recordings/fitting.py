"""Fit very many targets to one design, each with the choices that a single one would get.

A target is fitted to [1, input] without a penalty, and to the features with one. The training
rows form blocks, and each is predicted from the others to choose the observation and the penalty.
A block is factorised once, as Q R. A target then counts only by Q'y, so a surrogate costs some
matrix products and no new factorisation.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mesa_rc.checks import Array, require_memory
from mesa_rc.readout.solvers import RidgePath
from mesa_rc.recordings.agents import Rows

N_BLOCKS = 4
PENALTIES = 10.0 ** np.array([0, -1, -2, -3, -4.5, -7, -12])  # over the features' scatter
#: A choice counts by its mean gain over the blocks, less so many standard errors.
CAUTION = 1.0
MOST_BY_CHANCE = 0.5
NEGLIGIBLE = 0.01  # Validation skips an axis that the penalty shrinks to under this share.
MARGIN = 0.5  # of a target's range in training, by which an output may leave that range
MOST_RANK = 4000  # the lesser of the numbers of frames and of features


class Fitted(NamedTuple):
    """S sets of K targets, side by side."""

    candidate: Rows  # (S,) each set's observation
    penalty: Array  # (S K,); infinite where the input alone is used
    projected: Array  # (R, S K) Q'y of all blocks
    bounds: Array  # (2, S K) of the outputs


class Design:
    """The columns [1, input] and the features, of `n_train` training rows and any held-out ones.

    Each of the `candidates` lists the features of one observation. Without a `penalty`, each
    target gets its own.
    """

    def __init__(
        self,
        base: Array,
        features: Array,
        n_train: int,
        candidates: Sequence[Rows],
        penalty: float | None = None,
    ) -> None:
        if min(features.shape) > MOST_RANK:
            raise ValueError(
                f"{len(features):,} frames of {features.shape[1]:,} features are too many: one of "
                f"the two must be at most {MOST_RANK:,}"
            )
        require_memory(32 * features.size, "a readout of so many frames and features")
        self.n_train, self.n_base, self.candidates = n_train, base.shape[1], candidates
        self.mean, self.validates = features[:n_train].mean(axis=0), penalty is None

        def rows(some: slice) -> Array:
            return np.hstack([base[some], features[some] - self.mean])

        def paths(blocks: Iterable[Array], unseen: Array) -> list[PartialPath]:
            seen = np.vstack(list(blocks))
            return [PartialPath(seen, unseen, self.n_base, self.n_base + c) for c in candidates]

        edges = np.linspace(0, n_train, N_BLOCKS + 1).astype(int)
        self.blocks = list(itertools.starmap(slice, itertools.pairwise(edges)))
        self.bases, roots = zip(*(np.linalg.qr(rows(block)) for block in self.blocks), strict=True)
        self.folds = [paths(roots[:b] + roots[b + 1 :], roots[b]) for b in range(N_BLOCKS)]
        self.whole = paths(roots, rows(slice(n_train, None)))
        scatter = np.square(np.vstack(roots)[:, self.n_base :]).sum(axis=0)
        tried = [PENALTIES * (scatter[columns].sum() or 1) for columns in candidates]
        self.tried = np.array(tried if penalty is None else [[penalty]] * len(candidates))

    def fit(self, y: Array, spans: Array) -> Fitted:
        """Choose an observation for each set of targets (rows, S K), and a penalty for each.

        `spans` (K,) are their correlation times. The smoother a target, the more a feature gains
        by chance, so the features must beat the input alone by a span's share of a block.
        """
        n_sets = y.shape[1] // len(spans)
        by_chance = np.tile((spans * N_BLOCKS / self.n_train).clip(0, MOST_BY_CHANCE), n_sets)
        inside = [q.T @ y[block] for q, block in zip(self.bases, self.blocks, strict=True)]
        gains, baselines = [], []
        for b, paths in enumerate(self.folds):
            seen = np.vstack(inside[:b] + inside[b + 1 :])
            left = inside[b] - paths[0].plain(seen)
            pairs = zip(paths, self.tried, strict=True)
            gains.append([path.gains(seen, left, penalties) for path, penalties in pairs])
            baselines.append(_squares(left) + _squares(y[self.blocks[b]]) - _squares(inside[b]))
        # Shares of the input's error in each block; a block with hardly any must not dominate.
        scale = np.maximum(baselines, np.mean(baselines, axis=0) / N_BLOCKS + np.finfo(float).tiny)
        shares = gains / scale[:, None, None]  # (blocks, candidates, penalties, S K)
        merit = shares.mean(axis=0) - CAUTION * shares.std(axis=0, ddof=1) / np.sqrt(N_BLOCKS)
        best = (merit.max(axis=1) - by_chance).clip(min=0 if self.validates else -np.inf)
        candidate = best.reshape(len(best), n_sets, -1).sum(axis=2).argmax(axis=0)
        own, target = candidate.repeat(y.shape[1] // n_sets), np.arange(y.shape[1])
        penalty = self.tried[own, merit[own, :, target].argmax(axis=1)]
        penalty = np.where(self.validates & (best[own, target] <= 0), np.inf, penalty)
        low, high = y[: self.n_train].min(axis=0), y[: self.n_train].max(axis=0)
        bounds = np.array([low - MARGIN * (high - low), high + MARGIN * (high - low)])
        return Fitted(candidate, penalty, np.vstack(inside), bounds)

    def held_out_errors(self, y: Array, fitted: Fitted) -> tuple[Array, Array]:
        """The sums of squared errors (S K,) with the features, and from the input alone."""
        unseen, plain = y[self.n_train :], self.whole[0].plain(fitted.projected)
        own = fitted.candidate.repeat(y.shape[1] // len(fitted.candidate))
        outputs = plain.copy()
        for k, path in enumerate(self.whole):
            used = (own == k) & np.isfinite(fitted.penalty)
            outputs[:, used] += path.added(fitted.projected[:, used], fitted.penalty[used])
        return _squares(outputs.clip(*fitted.bounds) - unseen), _squares(plain - unseen)

    def weights(self, fitted: Fitted) -> Array:
        """One set's weights, for [1, input] and the features of its observation."""
        (candidate,) = fitted.candidate
        path = self.whole[candidate]
        slopes = path.weights(fitted.projected, fitted.penalty)
        base = path.inverse @ fitted.projected - path.explained @ slopes
        base[0] -= self.mean[self.candidates[candidate]] @ slopes
        return np.vstack([base, slopes])


class PartialPath(RidgePath):
    """Ridge on what the first `n_base` columns leave of some others (Frisch, Waugh and Lovell).

    It is trained on the rows `seen`, and gives outputs for the rows `unseen`.
    """

    def __init__(self, seen: Array, unseen: Array, n_base: int, columns: Rows) -> None:
        self.inverse = np.linalg.pinv(seen[:, :n_base], rtol=1e-9)
        self.explained, self.base = self.inverse @ seen[:, columns], unseen[:, :n_base].copy()
        super().__init__(seen[:, columns] - seen[:, :n_base] @ self.explained)
        self.axes = (unseen[:, columns] - self.base @ self.explained) @ self.right

    def plain(self, y: Array) -> Array:
        """The outputs from the first columns alone."""
        return self.base @ (self.inverse @ y)

    def added(self, y: Array, penalty: Array) -> Array:
        """What the other columns add to them, with a penalty for each target."""
        singular = self.singular[:, None]
        return self.axes @ (singular / (singular**2 + penalty) * (self.left.T @ y))

    def gains(self, y: Array, left: Array, penalties: Array) -> list[Array]:
        """How much each penalty takes off the squared errors `left` of the plain outputs."""
        parts, before, gains = self.left.T @ y, _squares(left), []
        for penalty in penalties:
            kept = self.singular[self.singular**2 > NEGLIGIBLE * penalty]
            errors = (self.axes[:, : len(kept)] * (kept / (kept**2 + penalty))) @ parts[: len(kept)]
            errors -= left
            gains.append(before - _squares(errors))
        return gains


def _squares(columns: Array) -> Array:
    return np.einsum("tk,tk->k", columns, columns)
