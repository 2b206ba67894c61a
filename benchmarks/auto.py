"""What `auto` picks for the regressor, how well that does, and what the choice costs.

    python benchmarks/auto.py

Errors are NRMSE on 1,000 held-out rows, as means over the seeds. The cost is the time of a fit with
`auto` over that of a fit with its pick; "choice" is their difference.
"""

import argparse
import timeit
import warnings

import numpy as np

import mesa_rc

TEST_ROWS = 1000


def narma10(rng, n):
    u, y = rng.uniform(0, 0.5, n + 1), np.zeros(n + 1)
    for t in range(9, n):
        y[t + 1] = y[t] * (0.3 + 0.05 * y[t - 9 : t + 1].sum()) + 1.5 * u[t - 9] * u[t] + 0.1
        y[t + 1] = min(y[t + 1], 2)  # now and then it would diverge
    return u[:-1, None], y[1:]


def lagged(n_columns, lag):
    return lambda rng, n: (u := rng.random((n, n_columns)), np.roll(u[:, 0], lag))


def noisy_product(rng, n):
    u = rng.uniform(-1, 1, n)
    return u[:, None], np.roll(u, 1) * np.roll(u, 2) + 0.1 * rng.normal(size=n)


TASKS = {"NARMA10": narma10, "noisy product": noisy_product, "lag 40": lagged(1, 40)}
TASKS |= {"13 columns, lag 1": lagged(13, 1), "40 columns, lag 1": lagged(40, 1)}


def nrmse(reservoir, task, seed):
    x, y = task(np.random.default_rng(seed), 3000 + TEST_ROWS)
    try:
        model = mesa_rc.ReservoirRegressor(reservoir, rng=seed).fit(x[:3000], y[:3000])
    except ValueError:  # too many columns
        return np.nan
    return np.sqrt(max(1 - model.score(x[3000:], y[3000:]), 0))


def seconds(reservoir, x, y):
    model = mesa_rc.ReservoirRegressor(reservoir)
    return min(timeit.repeat(lambda: model.fit(x, y), number=1, repeat=2)), model.definition_


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reservoirs", nargs="*", default=["auto", "wave", "shoal"])
    parser.add_argument("--rows", nargs="*", type=int, default=[500, 3000, 30_000, 100_000])
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Reservoir |", " | ".join(TASKS), "|\n" + "| --- " * (len(TASKS) + 1) + "|")
    for name in options.reservoirs:
        errors = [[nrmse(name, task, s) for s in range(options.seeds)] for task in TASKS.values()]
        print(f"| {name} |", " | ".join(f"{e:.3f}" for e in np.mean(errors, 1)), "|", flush=True)
    print("\n| Task | Rows | Pick | Fit (s) | Choice (s) | Cost |\n" + "| --- " * 6 + "|")
    for name in list(TASKS)[:3]:
        for n in options.rows:
            x, y = TASKS[name](np.random.default_rng(0), n)
            whole, pick = seconds("auto", x, y)
            single = seconds(pick, x, y)[0]
            cells = f"{whole:.2f} | {whole - single:.2f} | {whole / single:.1f}"
            print(f"| {name} | {n:,} | {pick.name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
