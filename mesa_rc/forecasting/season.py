"""Find a series' seasons from its values alone, and estimate their shapes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage, optimize

from mesa_rc.checks import Array

LONGEST = 366
# Periods that calendars make need less evidence than others. Some also come as a second season.
SECOND = (168, 336, 365, 365.25)
CALENDAR = (4, 5, 7, 12, 24, 48, 52, 365.25 / 7, 96, 144, 288, *SECOND)
# In units of log-likelihood: the evidence that a period needs, and the price of each harmonic.
EVIDENCE, LONG_CALENDAR_EVIDENCE, CALENDAR_EVIDENCE, HARMONIC_COST = 13.0, 6.0, 4.0, 2.0
LEAKAGE = 0.15  # The share of a peak's evidence that may spill onto other frequencies.
SHORT = 31  # rows
PADDING = 16  # Samples of the periodogram for each independent frequency.
FADE = 0.85  # The weight of a short cycle beside the next; long ones fade half as fast.


@dataclass(frozen=True)
class Season:
    """A shape that repeats every `period` rows, which need not be a whole number."""

    period: float
    shape: Array  # Evenly spaced over one period, from row 0.

    def at(self, rows: np.ndarray) -> Array:
        phase = np.arange(len(self.shape)) * self.period / len(self.shape)
        return np.interp(rows, phase, self.shape, period=self.period)


def seasonal_part(seasons: list[Season], rows: np.ndarray) -> Array:
    return sum((season.at(rows) for season in seasons), np.zeros(len(rows)))


def given_periods(season: float | Sequence[float] | None, n_rows: int) -> list[float] | None:
    """A user's `season` as periods, shortest first, or None if they are to be found."""
    if season is None:
        return None
    lengths = np.ravel(season)
    if lengths.dtype.kind not in "iuf" or not np.all((lengths == 1) | (lengths >= 2)):
        raise ValueError(
            f"season must be a number of rows from 2 up, a list of them, or 1 for no season, "
            f"not {season!r}"
        )
    if np.any(lengths > n_rows / 2):
        raise ValueError(
            f"a season of {lengths.max():g} rows needs two whole cycles, but the series has "
            f"{n_rows} rows; give more rows, or leave the season out"
        )
    return sorted({float(length) for length in lengths if length > 1})


def find_periods(y: Array) -> list[float]:
    """Up to three periods that fit at least twice into y, shortest first."""
    periods: list[float] = []
    rows = np.arange(len(y))
    rest, negligible = y, 0.003 * _detrended_std(y) + 1e-13 * np.abs(y).max()
    for _ in range(3):
        period = _strongest_period(rest, periods) if _detrended_std(rest) > negligible else None
        if period is None:
            break
        periods = [*(p for p in periods if not _is_harmonic(p, period)), period]
        rest = y - seasonal_part(fit_seasons(y, periods), rows)
    return sorted(periods)


def fit_seasons(y: Array, periods: list[float]) -> list[Season]:
    """The shape of each period, in what the ones before it leave."""
    seasons: list[Season] = []
    for period in periods:
        seasons.append(_fit_season(y - seasonal_part(seasons, np.arange(len(y))), period))
    return seasons


def _detrended_std(y: Array) -> float:
    return float(np.std(y - _local_line(y, len(y))))


def _is_harmonic(p: float, of: float) -> bool:
    """12 rows need no season of 6 beside them, nor 365 one of 182; but 168 hours need their 24."""
    if p > 60:
        return p < of and _divides(p, of, 0.12)
    return p < of and _divides(p, of) and (of <= SHORT or p not in CALENDAR)


def _divides(short: float, long: float, tolerance: float = 0.02) -> bool:
    return bool(abs(long / short - round(long / short)) < tolerance)


def _strongest_period(y: Array, known: list[float]) -> float | None:
    """The period whose harmonics stand highest above the spectrum around them, if any does."""
    n, ratio = len(y), _peak_ratios(y)
    size = 2 * (len(ratio) - 1)
    # A season that changes its shape leaves sidebands beside its own harmonics.
    for p in known:
        cycles = np.arange(len(ratio)) * p / size
        ratio[(np.abs(cycles - np.rint(cycles)) < max(2 * p / n, 0.03)) & (cycles > 0.5)] = 1
    # The many harmonics of a long period would gather evidence from any broad hump.
    padded = np.pad(ratio, PADDING, mode="reflect")
    sharp = ratio / np.maximum((padded[: -2 * PADDING] + padded[2 * PADDING :]) / 2, 1)

    def surplus(period: float) -> float:
        harmonics = np.rint(np.arange(1, int(period / 2) + 1) * size / period).astype(int)
        gain = np.cumsum((sharp if period > 24 else ratio)[harmonics] - HARMONIC_COST).max()
        if period not in (SECOND if known else CALENDAR):
            return gain - EVIDENCE
        needed = LONG_CALENDAR_EVIDENCE if period > 24 else CALENDAR_EVIDENCE
        return gain - needed - np.clip(np.log(n / period / 4), 0, 2)  # Many cycles would show it.

    def is_new(period: float) -> bool:
        return 2 <= period <= min(n / 2, LONGEST) and all(
            abs(1 / period - max(round(p / period), 1) / p) > max(1.5 / n, 0.1 / p) for p in known
        )

    scores = {p: surplus(p) for p in (*range(2, LONGEST + 1), *CALENDAR) if is_new(p)}
    peak = size / (1 + ratio[1:].argmax())  # It may lie between whole numbers.
    if is_new(peak) and peak not in scores:
        scores[peak] = 0.9 * surplus(peak) - EVIDENCE
    best = max(scores, key=scores.__getitem__, default=0)
    if scores.get(best, 0) <= 0:
        return None
    # Every multiple of a period shares its evidence.
    shorter = (p for p in scores if p < 0.6 * best and _divides(p, best, max(best / n / 2, 0.02)))
    strong = sorted(p for p in shorter if scores[p] > 0.4 * scores[best])
    if strong:
        best = max((p for p in strong if p < 1.1 * strong[0]), key=scores.__getitem__)
    # But a harmonic gives way to a multiple whose other harmonics add evidence of their own.
    for p in sorted(scores):
        if _is_harmonic(best, p) and scores[p] > (1 + LEAKAGE) * scores[best] + HARMONIC_COST:
            best = p
    near = [p for p in scores if abs(p / best - 1) < 0.05 and scores[p] > 0.6 * scores[best]]
    return _closest_fit(y, near, best)


def _closest_fit(y: Array, periods: list[float], strongest: float) -> float:
    """Of neighbouring periods, the best by least squares: in few cycles, peaks are biased."""
    rows = np.arange(len(y))

    def misfit(period: float) -> float:
        angles = np.outer(rows, np.arange(1, min(int(period / 2), 3) + 1)) * 2 * np.pi / period
        x = np.column_stack([np.vander(rows / len(y), 3), np.sin(angles), np.cos(angles)])
        return float(np.log(np.mean((y - x @ np.linalg.lstsq(x, y)[0]) ** 2) + 1e-30))

    # A few cycles can hardly tell 363 rows from 365.
    best: float = min(periods, key=lambda p: misfit(p) - (0.02 if p in CALENDAR else 0))
    reach = min(0.4 * best**2 / len(y), 0.7)
    finer = optimize.minimize_scalar(misfit, bounds=(max(best - reach, 2), best + reach))
    # A short calendar period stands unless another halves the misfit.
    if strongest in CALENDAR and strongest < 100 and finer.fun > misfit(strongest) - np.log(2):
        return float(strongest)
    if finer.fun < misfit(best) - 0.1:
        return float(finer.x)
    return float(
        best if best in CALENDAR or misfit(round(best)) > finer.fun + 0.03 else round(best)
    )


def _peak_ratios(y: Array) -> Array:
    """The finely sampled periodogram over its background: about 1 where there is only noise."""
    x = y - _local_line(y, len(y))
    x = x[1:] - max(float(x[1:] @ x[:-1] / (x @ x)), 0) * x[:-1]  # Flattens a wandering level.
    x -= x.mean()
    x /= np.sqrt(ndimage.uniform_filter1d(x * x, max(len(x) // 3, 30)) + 0.01 * x.var())
    power = np.abs(fft.rfft(np.clip(x, -5, 5), PADDING * len(x))) ** 2
    coarse = power[::PADDING]
    background = ndimage.median_filter(coarse, 25, mode="mirror") / np.log(2)
    background = ndimage.uniform_filter1d(background, 9) + 1e-6 * coarse.mean()
    return power / np.interp(np.arange(len(power)) / PADDING, np.arange(len(coarse)), background)


def _local_line(y: Array, window: int) -> Array:
    """The moving average, with a fitted line for the half window at each end."""
    level, rows, half = ndimage.uniform_filter1d(y, window), np.arange(window), (window + 1) // 2
    for smooth, rough in ((level, y), (level[::-1], y[::-1])):
        smooth[:half] = np.polyval(np.polyfit(rows, rough[:window], 1), rows[:half])
    return level


def _fit_season(y: Array, period: float) -> Season:
    """Alternate between a smooth level and the mean of each phase; shrink noisy harmonics."""
    n, rows, whole = len(y), np.arange(len(y)), period == int(period)
    slots = int(period) if whole else 32 * int(period)
    slot = np.rint(rows * slots / period).astype(int) % slots
    weight = FADE ** ((n - 1 - rows) // period / (1 if period <= SHORT else 2))
    weight /= period * np.bincount(slot, weight)[slot] if whole else weight.sum()
    harmonics = np.arange(1, int(period / 2) + 1)
    window = min(max(2 * round(period), 8), n - 2) | 1
    spectrum = np.zeros(slots // 2 + 1, dtype=complex)
    rest = y
    for _ in range(5):
        rest = rest - _local_line(rest, window)
        spectrum[harmonics] += slots * fft.rfft(np.bincount(slot, weight * rest, slots))[harmonics]
        rest = y - fft.irfft(spectrum, slots)[slot]

    noise = np.abs(fft.rfft(rest - _local_line(rest, window))) ** 2 / (n - period)
    noise = ndimage.uniform_filter1d(noise, 9, mode="mirror") * slots**2 * (weight @ weight)
    noise = np.interp(harmonics / period, fft.rfftfreq(n), noise)
    ratio = np.abs(spectrum[harmonics]) ** 2 / np.maximum(noise, 1e-100)
    if period > SHORT:  # Among many harmonics some stand out by chance, so neighbours are averaged.
        ratio = np.maximum(ndimage.uniform_filter1d(np.minimum(ratio, 6), 7), ratio - 4)
    spectrum[harmonics] *= 1 - 1 / np.maximum(ratio, 1)
    return Season(period, fft.irfft(spectrum, slots))
