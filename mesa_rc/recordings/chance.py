"""What surrogates say of chance: a p-value for the recording, and a level for its scores."""

from collections.abc import Iterable

import numpy as np
import scipy.special

from mesa_rc.checks import Array
from mesa_rc.recordings.surrogates import Surrogates

LEVEL = 0.05
PENALTIES = 10.0 ** np.array([-2, -3.5, -5])  # over the features' scatter
ROUNDING = 1e-9


def p_value(parts: Iterable[Array], u: Array, y: Array, surrogates: Surrogates) -> float:
    """Test whether any part (T, F) of the features adds to u (T, D) in explaining y (T, K).

    For each part, penalty and target, ridge regression on all frames removes a share of the loss
    that u leaves. Each share is put in standard deviations of its surrogates, and the largest is
    the statistic, so that the test allows for all these choices (Westfall and Young's max-T).

    A surrogate changes u and y together. Slow features help even a stimulus that they never saw
    to explain its own past, by taking out its trend, and so they must help a surrogate as well.
    """
    smoothers = [
        _smoother(surrogates.in_basis(x - x.mean(axis=0))) for x in parts if x.std(0).any()
    ]
    if not smoothers or surrogates.method == "periodic":
        return 1.0
    n_inputs, shares = u.shape[1], []
    for signal in surrogates.of(np.hstack([u, y])):
        gram = signal.T @ signal
        fits = [(axes.T @ signal, kept) for axes, kept in smoothers]
        grams = np.concatenate([[gram], *(gram - z.T @ (kept * z) for z, kept in fits)])
        cross = grams[:, :n_inputs, n_inputs:]
        slopes = np.linalg.pinv(grams[:, :n_inputs, :n_inputs], rtol=ROUNDING) @ cross
        loss = grams.diagonal(0, 1, 2)[:, n_inputs:] - (cross * slopes).sum(axis=1)
        least = ROUNDING * gram.diagonal()[n_inputs:] + np.finfo(float).tiny
        shares.append((loss[0] - loss[1:]) / (loss[0] + least))
    odds = scipy.special.logit(np.clip(shares, 1e-4, 1 - ROUNDING)).reshape(len(shares), -1)
    best = ((odds - odds.mean(axis=0)) / np.maximum(odds.std(axis=0), 1e-3)).max(axis=1)
    return float((best >= best[0] - 1e-6).mean())


def chance_gain(corrections: Array, y: Array, surrogates: Surrogates) -> float:
    """The share of its error that any target loses in 5% of surrogates, on the held-out rows.

    y (T, K) is what the input leaves of the targets, and `corrections` are the readout's estimates
    of its last rows. The readout never saw those, so it need not be fitted again.
    """
    if surrogates.method == "periodic":
        return 1.0
    padded = surrogates.in_basis(np.pad(corrections, [(len(y) - len(corrections), 0), (0, 0)]))
    products = np.array([np.einsum("tk,tk->k", padded, signal) for signal in surrogates.of(y)][1:])
    # |y|² - |y - c|² = 2 y·c - |c|², for a surrogate y of the size of the real held-out rows.
    error, tiny = np.square(y[-len(corrections) :]).sum(axis=0), np.finfo(float).tiny
    size = np.sqrt(error / (len(corrections) * y.var(axis=0) + tiny))
    gains = (2 * size * products - np.square(corrections).sum(axis=0)) / (error + tiny)
    return float(np.quantile(gains.max(axis=1), 1 - LEVEL, method="higher").clip(0, 1))


def _smoother(x: Array) -> tuple[Array, Array]:
    """The principal axes (T, R) of x, and the share (penalties, R, 1) of each that ridge keeps."""
    axes, singular, _ = np.linalg.svd(x, full_matrices=False)
    kept = singular**2 / (singular**2 + PENALTIES[:, None] * np.square(singular).sum())
    used = kept[-1] > 0.01
    return axes[:, used], kept[:, used, None]
