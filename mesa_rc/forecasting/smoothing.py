"""Exponential smoothing with a damped trend, averaged over the settings that forecast well."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.compiled import kernel

# A setting takes one value from each line. A repeated value is drawn more often.
CHOICES = (
    (0, 0.003, 0.01, 0.03, 0.06, 0.12, 0.2, 0.35, 0.5, 0.75, 1),  # gain of the level
    (0, 0, 0, 0.02, 0.08, 0.3),  # gain of the trend, as a share of the level's
    (0.8, 0.9, 0.97),  # damping of the trend
    (0, 0.5, 1),  # share of the long-run slope that goes on
    (0, 0, 0.4, 0.7, 0.9, 0.97),  # share of an unexplained error that lasts a row
    (0, 0.05, 0.12, 0.25, 0.5, 0.9),  # gain of the shorter season
    (0, 0, 0.1, 0.25),  # gain of the longer season
)
N_SETTINGS = 400
FEWEST_KEPT, MOST_KEPT = 40, 120  # The fewer the rows, the less they tell settings apart.
TRIAL_ROWS = 3000  # Settings are tried on the last rows.
RECENCY = 3.0  # The last of them counts e³ times as much as the first.
OUTLIER = 4.0  # Errors past so many typical changes move trend and season no further.


@dataclass(frozen=True)
class Smoother:
    """Forecasts level, trend and the drift of up to two seasons, with an error that decays."""

    settings: Array  # (K, len(CHOICES))
    weights: Array  # (K,)
    periods: np.ndarray  # Two whole numbers; 1 stands for no season.
    limit: float

    @classmethod
    def fit(cls, y: Array, periods: list[float]) -> Self:
        rng = np.random.default_rng(0)  # A fixed design, and no source of chance.
        settings = np.column_stack([rng.choice(values, N_SETTINGS) for values in CHOICES])
        whole = np.array([*(round(p) for p in periods if p < 360), 1, 1][:2])
        slopes, y = _slopes(y)[-TRIAL_ROWS:], y[-TRIAL_ROWS:]
        limit = OUTLIER * float(np.abs(y[3:] - y[:-3]).mean())
        furthest = min(max(8, min(whole[0], 24)), len(y) // 5)
        horizons = np.unique(np.rint(np.geomspace(1, furthest, 4)).astype(int))

        targets = np.arange(len(y))[:, None] + horizons
        counts = np.exp(RECENCY * np.linspace(-1, 0, len(y)))[:, None] * (targets < len(y))
        counts[:3] = 0
        truth = y[np.minimum(targets, len(y) - 1)]
        errors = (truth - smooth(y, slopes, row, whole, limit, horizons, 0) for row in settings)
        losses = np.log([np.einsum("th,th->h", counts, np.abs(e)) + 1e-12 for e in errors])
        loss = np.average(losses, axis=1, weights=np.sqrt(horizons))
        kept = np.argsort(loss, kind="stable")[: np.clip(4000 // len(y), FEWEST_KEPT, MOST_KEPT)]
        # Mild weights: the best setting of the past is seldom the best of the future.
        weights = np.exp(-0.06 * min(len(y), 200) * (loss[kept] - loss.min()))
        return cls(settings[kept], weights / weights.sum(), whole, limit)

    def forecasts(self, y: Array, horizons: np.ndarray, first: int = 0) -> Array:
        """(T - first, H): from each row from `first` on, what lies each horizon ahead."""
        total, slopes = np.zeros((len(y) - first, len(horizons))), _slopes(y)
        for setting, weight in zip(self.settings, self.weights, strict=True):
            total += weight * smooth(y, slopes, setting, self.periods, self.limit, horizons, first)
        return total


@kernel
def smooth(
    y: Array,
    slopes: Array,
    setting: Array,
    periods: np.ndarray,
    limit: float,
    horizons: np.ndarray,
    first: int,
) -> Array:
    """Holt and Winters' method in its error-correction form, for one setting."""
    level_gain, trend_gain, damping, drift, carry, short_gain, long_gain = setting
    short_gain *= (1 - 0.8 * level_gain) * (periods[0] > 1)
    long_gain *= (1 - 0.8 * level_gain) * (periods[1] > 1)
    ahead = horizons.astype(np.float64)
    lasting, reach = carry**ahead, damping * (1 - damping**ahead) / (1 - damping)
    short_ahead, long_ahead = (horizons - 1) % periods[0] + 1, (horizons - 1) % periods[1] + 1

    level, trend = y[0], 0.0
    short, long = np.zeros(len(y) + periods[0]), np.zeros(len(y) + periods[1])
    out = np.empty((len(y) - first, len(horizons)))
    for t in range(len(y)):
        gain = max(level_gain, 1 / (t + 1))  # The first rows are simply averaged.
        trend *= damping
        level += trend + drift * slopes[max(t - 1, 0)]
        error = y[t] - level - short[t] - long[t]
        bounded = min(max(error, -limit), limit)
        level += gain * error
        trend += gain * trend_gain * bounded
        short[t + periods[0]] = short[t] + short_gain * bounded
        long[t + periods[1]] = long[t] + long_gain * bounded
        unexplained = (1 - gain) * error - (short_gain + long_gain) * bounded
        for i in range(len(horizons) if t >= first else 0):
            rise = reach[i] * trend + ahead[i] * drift * slopes[t]
            season = short[t + short_ahead[i]] + long[t + long_ahead[i]]
            out[t - first, i] = level + rise + season + lasting[i] * unexplained
    return out


def _slopes(y: Array) -> Array:
    """At each row, the slope of a line through the rows so far, in which recent ones count most.

    The whole series' slope would know the future, and flatter the settings that follow it.
    """
    n = len(y)
    t = np.arange(n) / n
    total, st, sy, stt, sty = np.cumsum(np.exp(2 * t) * [t**0, t, y, t * t, t * y], axis=1)
    return (sty - st * sy / total) / (stt - st * st / total + 100 / n**2) / n
