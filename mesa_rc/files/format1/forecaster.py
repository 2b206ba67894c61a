"""A Forecaster of format 1."""

import copy

import numpy as np

from mesa_rc.checks import Array, State
from mesa_rc.files.format1 import history
from mesa_rc.forecasting.generation import Generator, scaled
from mesa_rc.forecasting.pipeline import floor_of, loop_rows
from mesa_rc.readout.loop import close_loop
from mesa_rc.readout.ridge import Readout, design_matrix
from mesa_rc.readout.solvers import ridge
from mesa_rc.reservoirs.base import Reservoir


def upgrade(attributes: State) -> State:
    state = {
        "reservoir": attributes["reservoir"],
        "reservoir_params": None,
        "season": None,
        "allow_negative": False,
        "rng": attributes["rng"],
    }
    if "history_" in attributes:
        columns = zip(attributes["pipelines_"], attributes["history_"]["values"].T, strict=True)
        state["history"] = history.upgrade(attributes["history_"])
        state["fitted_reservoir"] = attributes["reservoir_"]
        state["columns"] = [_column(pipeline, values) for pipeline, values in columns]
        rows = loop_rows(attributes["history_"]["values"])
        state["closed_loop"] = _closed_loop(rows, attributes["reservoir_"])
        state["candidates"] = []
    return state


def _closed_loop(y: Array, reservoir: Reservoir) -> State:
    """Format 1 holds no readout for the loop, but implies this one."""
    u, centre, scale, bounds = scaled(y)
    cut, washout = len(y) * 3 // 4, min(len(y) // 10, 100)
    n_steps = min(150, (len(y) - cut) // 2)
    design, penalties = design_matrix(u, reservoir.fresh().run(u)), np.logspace(-14, -2, 7)

    def train(end: int, penalty: Array) -> Array:
        return ridge(design[washout : end - 1], u[washout + 1 : end], penalty * end)

    errors, tried = np.zeros(len(penalties)), train(cut, penalties)
    for t in np.linspace(cut, len(y) - n_steps, 4).astype(int):
        start = reservoir.fresh()
        start.run(u[: t - 1])
        for k, weights in enumerate(tried):
            run = close_loop(
                copy.deepcopy(start), Readout(weights), u[t - 1], n_steps, bounds=bounds
            )
            errors[k] += np.sqrt(np.abs(run - u[t : t + n_steps])).sum()
    readout = Readout(train(len(y), penalties[errors.argmin()]))
    return vars(Generator(reservoir, readout, centre, scale, bounds))


def _column(pipeline: State, values: np.ndarray) -> State:
    return {
        "unit": pipeline["unit"],
        "floor": float(floor_of(values, False)),
        "final_gap": 0,  # Format 1 was fitted with that gap filled.
        "models": [_model(branch) for branch in pipeline["branches"]],
        "model_weights": pipeline["weights"],
        "closed_loop": (pipeline["loop"], pipeline["loop_weights"]),
    }


def _model(branch: State) -> State:
    smoother = branch["smoother"]
    return {
        "scaling": (branch["logarithmic"], branch["centre"], branch["scale"]),
        "seasons": [(season["period"], season["shape"]) for season in branch["seasons"]],
        "adjusted_series": branch["adjusted"],
        "smoothing": tuple(smoother[name] for name in ("settings", "weights", "periods", "limit")),
        "by_horizon": (branch["horizons"], branch["corrections"], branch["errors"]),
    }
