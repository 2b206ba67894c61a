"""Valid prediction time on the chaotic systems of the `dysts` package, beside reservoirpy.

uv run --with dysts python benchmarks/chaos.py
python benchmarks/chaos.py speed     seconds to fit and generate, against the number of rows

Trajectories and results are kept in --cache, so that a run can be resumed. Delete a method's
folder there after changing it.
"""

import argparse
import itertools
import json
import tempfile
import time
import warnings
from functools import partial
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import ode

from mesa_rc import Forecaster, define
from mesa_rc.forecasting.loop import valid_steps
from mesa_rc.tasks.lorenz import lorenz

ROWS_PER_PERIOD, TRANSIENT, TRAINING, TEST = 40, 400, 5000, 10_000
N_TUNING, N_REPORTED = 16, 40
CONDITIONS = ("clean", "1% noise", "first column")
WIDE = {"pair_places": 20, "pair_wavenumber": 1.5, "n_fringes": 100, "fringe_places": 20}
SWARM = define("wave", input_gain=0.5, **WIDE)  # the best of six settings on the tuning systems


def systems():
    """Rows in a Lyapunov time, for autonomous and bounded flows of up to 4 dimensions.

    Lorenz and the next 15 in a random order were used in tuning, and are left out.
    """
    known = json.loads((resources.files("dysts") / "data/chaotic_attractors.json").read_text())
    fit = {
        name: about
        for name, about in sorted(known.items())
        if not (about["delay"] or about["nonautonomous"] or about["unbounded_indices"])
        and len(about["initial_conditions"]) <= 4
    }
    names = ["Lorenz", *map(str, np.random.default_rng(0).permutation(sorted({*fit} - {"Lorenz"})))]
    rows = {
        name: ROWS_PER_PERIOD / (fit[name]["period"] * fit[name]["maximum_lyapunov_estimated"])
        for name in names[N_TUNING : N_TUNING + N_REPORTED]
    }
    return pd.Series(rows)


def trajectory(name, cache):
    path = cache / f"{name}.npy"
    if not path.exists():
        from dysts import flows

        system = getattr(flows, name)()
        solver = ode(lambda t, x: np.array(system.rhs(x, t)))
        solver.set_integrator("dop853", rtol=1e-11, atol=1e-11, nsteps=10**6)
        solver.set_initial_value(system.ic)
        times = np.arange(1, TRANSIENT + TRAINING + TEST + 1) * system.period / ROWS_PER_PERIOD
        np.save(path, np.array([solver.integrate(t).copy() for t in times])[TRANSIENT:])
    return np.load(path)


def observed(rows, condition):
    """The training rows, and the clean rows that follow them."""
    rows = rows[:, :1] if condition == "first column" else rows
    past, future = np.split(rows, [TRAINING])
    noise = np.random.default_rng(0).normal(size=past.shape) * past.std(axis=0)
    return past + 0.01 * noise * (condition == "1% noise"), future


def peer(past, n_steps):
    """400 units, with the best of 6 regimes and 6 penalties by the log error of held-out runs."""
    from reservoirpy.mat_gen import uniform
    from reservoirpy.nodes import Reservoir, Ridge

    centre, spread = past.mean(axis=0), past.std(axis=0)
    u, cut, origins = (past - centre) / spread, 4000, range(4000, 4901, 300)

    def readouts(states, end, penalties):
        # The triangle of a QR has the rows' own ridge solutions, and is quicker to fit.
        rows = np.hstack([u[100 : end - 1], states[100 : end - 1], u[101:end]])
        mean = np.split(rows.mean(axis=0), [-u.shape[1]])
        x, y = np.hsplit(np.linalg.qr(rows - rows.mean(axis=0), mode="r"), [-u.shape[1]])
        for penalty in penalties:
            weights = Ridge(penalty, fit_bias=False, solver="qr").fit(x, y).Wout
            yield penalty, (weights, mean[1] - mean[0] @ weights)

    def run(reservoir, states, readout, origin, n_steps):
        reservoir.state, row, rows = {"out": states[origin - 2]}, u[origin - 1], []
        for _ in range(n_steps):
            row = np.concatenate([row, reservoir.step(row)]) @ readout[0] + readout[1]
            rows.append(row := row.clip(-100, 100))
        return np.array(rows)

    tried = []
    regimes = itertools.product([(0.3, 1.0), (0.9, 1.0), (0.9, 0.3)], [0.15, 0.6])
    for (radius, leak), scaling in regimes:
        wiring = {"input_connectivity": 1.0, "rc_connectivity": 0.025, "Win": uniform}
        reservoir = Reservoir(400, leak, radius, scaling, bias=uniform, seed=0, **wiring)
        states = reservoir.run(u)
        for penalty, readout in readouts(states, cut, [1e-18, 1e-14, 1e-10, 1e-6, 1e-3, 0.1]):
            errors = [run(reservoir, states, readout, t, 100) - u[t : t + 100] for t in origins]
            error = np.log(np.square(errors).mean(axis=2) + 1e-30).mean()
            tried.append((error, penalty, reservoir, states))
    _, penalty, reservoir, states = min(tried, key=lambda one: one[0])
    ((_, readout),) = readouts(states, len(u), [penalty])
    return run(reservoir, states, readout, len(u), n_steps) * spread + centre, "esn", False


def ours(reservoir, past, n_steps):
    forecaster = Forecaster(reservoir, allow_negative=True).fit(past)
    with warnings.catch_warnings(record=True, action="always") as caught:
        run = forecaster.generate(n_steps)
    return run, forecaster.definition_.name, any("attractor" in str(w.message) for w in caught)


METHODS = {"auto": partial(ours, "auto"), "best swarm": partial(ours, SWARM), "reservoirpy": peer}


def result(method, condition, name, cache):
    path = cache / method / f"{condition} {name}.npz"
    past, future = observed(trajectory(name, cache), condition)
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        run, picked, restarted = METHODS[method](past, TEST)
        np.savez(path, run=run, picked=picked, restarted=restarted)
    with np.load(path) as stored:
        run, picked, restarted = stored["run"], str(stored["picked"]), stored["restarted"]
    spread = past.std(axis=0)
    # On the attractor, the second half of a run has about the truth's mean and deviation.
    shift, ratio = run[5000:].mean(axis=0) - future.mean(axis=0), run[5000:].std(0) / future.std(0)
    stays = np.all((np.abs(shift) < 0.5 * future.std(axis=0)) & (np.abs(ratio - 1) < 0.25))
    return valid_steps((run - future)[None], spread)[0], stays, stays and not restarted, picked


def accuracy(methods, cache):
    lyapunov_rows = systems()
    cases = list(itertools.product(methods, CONDITIONS, lyapunov_rows.index))
    table = pd.DataFrame(
        [(*case, *result(*case, cache)) for case in cases],
        columns=["method", "data", "system", "steps", "on the attractor", "unaided", "picked"],
    )
    table["valid"] = table["steps"] / table["system"].map(lyapunov_rows)
    for values, index, how in (
        ("valid", "system", "median"),
        ("valid", "method", "median"),
        ("on the attractor", "method", "mean"),
        ("unaided", "method", "mean"),
    ):
        columns = ["data", "method"] if index == "system" else "data"
        found = table.pivot_table(values, index, columns, how, sort=False)
        print(f"{values}\n{found.round(2).to_string()}\n")
    print(table.groupby(["method", "data"], sort=False)["picked"].value_counts().to_string())
    print(f"\nvalid to the end of the test rows: {(table['steps'] == TEST).sum()} runs")


def speed():
    rows = lorenz(100_000, np.array([1.0, 1.0, 20.0]))
    Forecaster().fit(rows[:500]).generate(10)  # Compiles.
    print("   rows   auto (s)   the pick alone (s)")
    for n in (1000, 5000, 20_000, 100_000):
        start = time.perf_counter()
        forecaster = Forecaster().fit(rows[-n:])
        forecaster.generate(1000)
        middle = time.perf_counter()
        Forecaster(forecaster.definition_).fit(rows[-n:]).generate(1000)
        print(f"{n:>7,} {middle - start:10.2f} {time.perf_counter() - middle:12.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", nargs="?", choices=["accuracy", "speed"])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "mesa-rc-chaos"))
    arguments = parser.parse_args()
    arguments.cache.mkdir(exist_ok=True)
    if arguments.job == "speed":
        speed()
    else:
        accuracy(arguments.methods, arguments.cache)
