"""The default Forecaster against naive forecasts and an autoregression, on real series.

python benchmarks/forecast.py            the held-out series (needs the `benchmarks` group)
python benchmarks/forecast.py tuning     the series that the constants were chosen on
python benchmarks/forecast.py speed      seconds against the number of rows
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from statsmodels.tsa.ar_model import ar_select_order

from mesa_rc import Forecaster

N_ORIGINS, FIRST_ORIGIN = 11, 0.65
METHODS = ["forecaster", "without reservoir", "autoregression"]


def autoregression(past, season, horizon):
    """Least squares with a constant, and as many lags as AIC chooses, up to two seasons or 28."""
    most = min(max(2 * season, 28), len(past) // 4)
    return ar_select_order(past, most, ic="aic").model.fit().forecast(horizon)


def score(y, season, horizons):
    """Each method's mean absolute error over the better naive one's, and the intervals' cover."""
    reach, errors, covered = max(horizons), [], []
    origins = np.linspace(max(60, int(FIRST_ORIGIN * len(y))), len(y) - reach, N_ORIGINS)
    for i, origin in enumerate(origins.astype(int)):
        past, truth = y[:origin], y[origin : origin + reach]
        filled = pd.Series(past).interpolate(limit_direction="both").to_numpy()
        forecaster = Forecaster().fit(past)
        forecasts = [
            forecaster.predict(reach),
            forecaster.pipelines_[0].predict(reach, with_reservoir=False),
            autoregression(filled, season, reach),
            np.full(reach, filled[-1]),
            np.resize(filled[-season:], reach),
        ]
        errors.append(np.abs(forecasts - truth))
        if i % 4 == 1:  # An interval costs a whole backtest.
            table = forecaster.forecast(reach).table
            covered.extend(((table.lower <= truth) & (truth <= table.upper))[~np.isnan(truth)])
    mae = np.array([np.nanmean(np.array(errors)[..., :h], axis=(0, 2)) for h in horizons])
    ratios = gmean(mae[:, :3] / mae[:, 3:].min(axis=1, keepdims=True))
    return {"rows": len(y), **dict(zip(METHODS, ratios, strict=True)), "in 90%": np.mean(covered)}


def accuracy(which):
    from forecast_series import HELD_OUT, STEPS, TUNING

    rows = {}
    for step, series in (TUNING if which == "tuning" else HELD_OUT).items():
        for name, load in series.items():
            print(step, name, file=sys.stderr)
            rows[step, name] = score(np.asarray(load(), dtype=float), *STEPS[step])
    table = pd.DataFrame.from_dict(rows, orient="index")
    ratios = table[METHODS]
    summary = ratios.groupby(level=0, sort=False).agg(gmean)
    summary.loc["all"], summary.loc["worst"] = gmean(ratios), ratios.max()
    print(table.round(2).to_string(), summary.round(3).to_string(), sep="\n\n")
    print(f"\nvalues inside the 90% interval: {table['in 90%'].mean():.1%}")


def speed():
    def series(n):
        noise = np.random.default_rng(0).normal(size=(2, n))
        return 50 + 10 * np.sin(np.arange(n) * np.pi / 12) + noise[0] + 0.02 * noise[1].cumsum()

    Forecaster().fit(series(100)).predict(1)  # Compiles.
    print("rows   fit and predict (s)   mesa-rc forecast, with start-up and backtest (s)")
    with tempfile.TemporaryDirectory() as folder:
        for n in (500, 5000, 10_000, 20_000, 1_000_000):
            y, path = series(n), Path(folder, "y.csv")
            pd.DataFrame({"y": y}, pd.date_range("1900", periods=n, freq="h")).to_csv(path)
            start = time.perf_counter()
            Forecaster().fit(y).predict(24)
            middle = time.perf_counter()
            command = [sys.executable, "-m", "mesa_rc", "forecast", path]
            subprocess.run(command, check=True, capture_output=True)
            print(f"{n:>9,} {middle - start:8.2f} {time.perf_counter() - middle:8.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", nargs="?", choices=["held-out", "tuning", "speed"])
    job = parser.parse_args().job
    speed() if job == "speed" else accuracy(job)
