"""Ridge regression of what the input leaves of the targets, trusted as far as it validates."""

from collections.abc import Sequence

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.readout.solvers import Regression
from mesa_rc.readout.validation import cross_validation, validation_errors
from mesa_rc.recordings.agents import Rows
from mesa_rc.recordings.scoring.chance import correlation_time

N_BLOCKS = 4
PENALTIES = 10.0 ** np.array([0, -1, -2, -3, -4.5, -7, -12])  # over the features' scatter
MOST_BY_CHANCE = 0.5
TINY = np.finfo(float).tiny


def fit_ridge(
    base: Array, features: Array, y: Array, candidates: Sequence[Rows], penalty: float | None
) -> tuple[int, Array, Array]:
    """Fit y (T, K) to `base`, which is [1, input], and with a penalty to some of the features.

    Each of the `candidates` lists the features of one observation. Blocks of rows are predicted
    from the others, to choose one, and a penalty for each target unless it is given.

    Give the chosen candidate's number, the weights (1 + D + F, K), and the trust (K,) in them: the
    share of the input's error that they steadily remove, from 0 to 1.
    """
    n_base, mean = base.shape[1], features.mean(axis=0)

    def validated(columns: Rows) -> tuple[Array, Regression, Array]:
        """The penalties, the regression on all rows, and the errors (blocks, penalties, K)."""
        x = np.hstack([base, features[:, columns] - mean[columns]])
        scatter = np.square(x[:, n_base:]).sum() or 1
        tried = PENALTIES * scatter if penalty is None else np.array([penalty])
        whole = Regression.of(x, y, n_free=n_base)
        return tried, whole, validation_errors(cross_validation(whole, x, y, N_BLOCKS), tried)

    plain = validated(np.arange(0))[2]
    tried, regressions, errors = zip(*map(validated, candidates), strict=True)
    # Shares of the input's error in each block; a block with hardly any must not dominate.
    shares = (plain - errors) / np.maximum(plain, plain.mean(axis=0) / N_BLOCKS + TINY)
    # (candidates, penalties, K): the mean share, less its standard error over the blocks.
    gain = shares.mean(axis=1) - shares.std(axis=1, ddof=1) / np.sqrt(N_BLOCKS)
    # The smoother a target, the more a feature gains by chance.
    by_chance = (correlation_time(y) * N_BLOCKS / len(y)).clip(0, MOST_BY_CHANCE)
    trust = (gain.max(axis=1) - by_chance) / (1 - by_chance)  # (candidates, K)
    best = int(trust.clip(min=0 if penalty is None else -np.inf).sum(axis=1).argmax())
    found = regressions[best].weights(tried[best][gain[best].argmax(axis=0)])
    found[0] -= mean[candidates[best]] @ found[n_base:]
    return best, found, trust[best].clip(0, 1) if penalty is None else np.ones(y.shape[1])
