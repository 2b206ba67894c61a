"""Ridge regression of what the input leaves of the targets, trusted as far as it validates."""

from collections.abc import Sequence

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.readout.solvers import RidgePath
from mesa_rc.recordings.agents import Rows
from mesa_rc.recordings.scoring.chance import correlation_time

N_BLOCKS = 4
PENALTIES = 10.0 ** np.array([0, -1, -2, -3, -4.5, -7, -12])  # over the features' scatter
MOST_BY_CHANCE = 0.5


def fit_ridge(
    base: Array, features: Array, y: Array, candidates: Sequence[Rows], penalty: float | None
) -> tuple[int, Array, Array]:
    """Fit y (T, K) to `base`, which is [1, input], and with a penalty to some of the features.

    Each of the `candidates` lists the features of one observation. Blocks of rows are predicted
    from the others, to choose one, and a penalty for each target unless it is given.

    Give the chosen candidate's number, the weights (1 + D + F, K), and the trust (K,) in them: the
    share of the input's error that they steadily remove, from 0 to 1.
    """
    n_base, n_targets, mean = base.shape[1], y.shape[1], features.mean(axis=0)
    # The R of a block's QR factors has the block's sums of squares, in fewer rows.
    blocks = zip(*(np.array_split(a, N_BLOCKS) for a in (base, features, y)), strict=True)
    roots = [np.linalg.qr(np.hstack([b, x - mean, t]), "r") for b, x, t in blocks]
    scatter = np.square(np.vstack(roots)[:, n_base:]).sum(axis=0)
    tried = np.array(
        [PENALTIES * (scatter[c].sum() or 1) if penalty is None else [penalty] for c in candidates]
    )

    def weights(rows: Array, columns: Rows, penalties: Array) -> Array:
        """Penalise only what the base leaves of the features (Frisch, Waugh and Lovell)."""
        x, target = rows[:, n_base + columns], rows[:, -n_targets:]
        inverse = np.linalg.pinv(rows[:, :n_base], rtol=1e-9)
        slopes = RidgePath(x - rows[:, :n_base] @ (inverse @ x)).weights(target, penalties)
        return np.concatenate([inverse @ target - inverse @ x @ slopes, slopes], axis=-2)

    def errors(b: int, columns: Rows, penalties: Array) -> Array:
        fitted = weights(np.vstack(roots[:b] + roots[b + 1 :]), columns, penalties[:, None, None])
        outputs = roots[b][:, np.r_[:n_base, n_base + columns]] @ fitted
        return np.square(outputs - roots[b][:, -n_targets:]).sum(axis=1)

    folds, pairs = range(N_BLOCKS), list(zip(candidates, tried, strict=True))
    plain = np.array([[errors(b, np.arange(0), np.ones(1))] for b in folds])
    gains = plain - np.array([[errors(b, *pair) for pair in pairs] for b in folds])
    # Shares of the input's error in each block; a block with hardly any must not dominate.
    shares = gains / np.maximum(plain, plain.mean(axis=0) / N_BLOCKS + np.finfo(float).tiny)
    merit = shares.mean(axis=0) - shares.std(axis=0, ddof=1) / np.sqrt(N_BLOCKS)
    # The smoother a target, the more a feature gains by chance.
    by_chance = (correlation_time(y) * N_BLOCKS / len(y)).clip(0, MOST_BY_CHANCE)
    trust = (merit.max(axis=1) - by_chance) / (1 - by_chance)  # (candidates, K)
    best = int(trust.clip(min=0 if penalty is None else -np.inf).sum(axis=1).argmax())
    found = weights(np.vstack(roots), candidates[best], tried[best, merit[best].argmax(axis=0)])
    found[0] -= mean[candidates[best]] @ found[n_base:]
    return best, found, trust[best].clip(0, 1) if penalty is None else np.ones(n_targets)
