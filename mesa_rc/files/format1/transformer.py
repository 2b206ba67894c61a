"""A `ReservoirTransformer` of format 1, and what the other estimators share with it."""

import numpy as np

from mesa_rc.checks import State


def upgrade(old: State) -> State:
    parameters = ["reservoir", "reservoir_params", "input_range", "rng", "washout", "penalty"]
    return {
        "parameters": {name: old[name] for name in parameters if name in old},
        "n_columns": old.get("n_features_in_"),
        "column_names": old.get("feature_names_in_"),
        "output": old.get("_sklearn_output_config"),
        "learned": _driver(old) if "driver_" in old else None,
    }


def _driver(old: State) -> State:
    driver, ends = old["driver_"], old["input_range"]
    scale = {name: driver[name] for name in ("centre", "gain", "middle")}
    return {
        "reservoir": driver["reservoir"],
        "at_rest": driver["at_rest"],
        "input_scale": scale | {"width": np.inf if ends is None else float(np.ptp(ends))},
        "n_features": driver["n_features"],
        "starts": {},
        "candidates": [],
        "last_time": None,
    }
