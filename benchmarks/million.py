"""Time and peak memory of training a ReservoirRegressor on 100,000 and 1,000,000 rows.

    python benchmarks/million.py

Each fit has a process of its own. Its peak includes Python, the libraries and the data. The time
is that of `fit` alone, after a small fit has loaded the compiled code.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import mesa_rc

TEST_ROWS = 2000


def measure(reservoir: str, n_rows: int) -> tuple[float, float, float]:
    """Learn y(t) = u(t - 1) u(t - 2) + u(t - 3); give seconds, peak bytes and held-out R²."""
    u = np.random.default_rng(0).random((n_rows + TEST_ROWS, 1))
    y = (np.roll(u, 1) * np.roll(u, 2) + np.roll(u, 3)).ravel()
    model = mesa_rc.ReservoirRegressor(reservoir, rng=0).fit(u[:1000], y[:1000])
    start = time.perf_counter()
    model.fit(u[:n_rows], y[:n_rows])
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, peak * unit, model.score(u[n_rows:], y[n_rows:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--reservoirs", nargs="+", default=["esn", "wave"])
    options = parser.parse_args()
    print("| Reservoir | Rows | Fit (s) | µs a row | Peak memory (MB) | Held-out R² |")
    print("| --- | --- | --- | --- | --- | --- |")
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for name in options.reservoirs:
            for n_rows in options.rows:
                seconds, peak, score = pool.submit(measure, name, n_rows).result()
                print(
                    f"| {name} | {n_rows:,} | {seconds:.2f} | {1e6 * seconds / n_rows:.1f} "
                    f"| {peak / 1e6:.0f} | {score:.4f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
