"""A Forecaster of format 1."""

import numpy as np

from mesa_rc.checks import State
from mesa_rc.files.format1 import history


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
    return state


def _column(pipeline: State, values: np.ndarray) -> State:
    return {
        "unit": pipeline["unit"],
        "floor": 0.0 if np.nanmin(values) >= 0 else -np.inf,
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
