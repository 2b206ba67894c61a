"""Format 1, which held the attributes of every object, private ones too.

`upgrade` turns a model's attributes into its state in format 2.
"""

import copy
import re
from collections.abc import Callable

import numpy as np

from mesa_rc.checks import Array, Snapshot, State
from mesa_rc.readout.loop import close_loop
from mesa_rc.readout.ridge import Readout, design_matrix
from mesa_rc.readout.solvers import ridge
from mesa_rc.reservoirs.base import Reservoir

#: The tags of the private objects. Each is read as a dict of its attributes.
PARTS = {"driver", "guarded ridge", "guard", "moments", "ridge solution"}
PARTS |= {"history", "timeline", "forecast pipeline", "forecast branch", "season", "smoother"}
PARTS |= {"agent view", "sensor view", "kde parameters"}
#: The keys of snapshots that have another name since.
KEYS = {
    "ant/ground": "ant/trail_ground",
    "ant/forage": "ant/pheromone",
    "ant/forage_ground": "ant/pheromone_ground",
}
# The penalties that a regressor chooses among, as shares of the largest eigenvalue. Its moments
# hold too few digits for smaller ones.
PENALTIES = np.logspace(3, -14, 52)


def snapshot(arrays: Snapshot) -> Snapshot:
    """Give a reservoir's state under today's keys."""
    return {KEYS.get(key, key): array for key, array in arrays.items()}


def upgrade(tag: str, attributes: State) -> State:
    """Give the state of a model, by its tag. A `Readout`'s attributes are its state."""
    upgrades: dict[str, Callable[[State], State]] = {
        "readout": dict,
        "transformer": _transformer,
        "regressor": _regressor,
        "classifier": _classifier,
        "forecaster": _forecaster,
        "recorded readout": _recorded,
    }
    return upgrades[tag](attributes)


def _transformer(old: State) -> State:
    """Also what the other estimators share with it."""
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


def _regressor(old: State) -> State:
    state = _transformer(old)
    if state["learned"]:
        ridge, opening = old["ridge_"], old["opening_"]
        same = "penalty", "floor", "shared_penalty", "spans", "n_columns", "block_rows", "solution"
        state["learned"] |= {
            "ridge": {name: ridge[name] for name in same}
            | {"candidates": PENALTIES, "blocks": [_block(block) for block in ridge["blocks"]]},
            "rows": {
                "washout": old["washout_"],
                "to_skip": old["to_skip_"],
                "n_rows": sum(block["n_rows"] for block in ridge["blocks"]),
                "n_outside": 0,
            },
            "n_targets": old["n_targets_"],
            "flat_targets": old["flat_targets_"],
            "backlog": opening and {"inputs": opening[0], "targets": opening[1]},
        }
    return state


def _block(old: State) -> State:
    """Replace the scatter by a square root, to the same precision in every column."""
    length = np.sqrt(old["scatter"].diagonal())
    unit = np.where(length > 0, length, 1)
    values, vectors = np.linalg.eigh(old["scatter"] / unit / unit[:, None])
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * length
    return {"n_rows": old["n_rows"], "mean": old["mean"], "root": root}


def _classifier(old: State) -> State:
    state = _transformer(old)
    if state["learned"]:
        state["learned"] |= {
            "classes": old["classes_"],
            "scorer": Readout(old["weights_"]),
            "penalty": old["penalty_"],
            "from_table": old["from_table_"],
            "n_summaries": 3,
        }
    return state


def _forecaster(attributes: State) -> State:
    from mesa_rc.forecasting.pipeline import floor_of, loop_rows  # slow to import

    state = {
        "reservoir": attributes["reservoir"],
        "reservoir_params": None,
        "season": None,
        "allow_negative": False,
        "rng": attributes["rng"],
    }
    if "history_" in attributes:
        values = attributes["history_"]["values"]
        state["history"] = _history(attributes["history_"])
        state["fitted_reservoir"] = attributes["reservoir_"]
        state["columns"] = list(map(_column, attributes["pipelines_"], floor_of(values, False)))
        state["closed_loop"] = _closed_loop(loop_rows(values), attributes["reservoir_"])
        state["candidates"] = []
    return state


def _closed_loop(y: Array, reservoir: Reservoir) -> State:
    """Format 1 holds no readout for the loop, but implies this one."""
    from mesa_rc.forecasting.loop import Generator, scaled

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


def _column(pipeline: State, floor: float) -> State:
    return {
        "unit": pipeline["unit"],
        "floor": float(floor),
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


def _history(attributes: State) -> State:
    timeline = dict(attributes["timeline"])
    timeline["days"] = [timeline.pop("day")]
    if timeline["zone"]:  # dateutil's zones were stored as their repr.
        zone = re.sub(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", r"\1", timeline["zone"])
        timeline["zone"] = "UTC" if zone == "tzutc()" else zone
    return {
        "values": attributes["values"],
        "names": attributes["names"],
        "one_dimensional": attributes["flat"],
        "timeline": timeline,
        "first_row": attributes["first_row"],
    }


def _recorded(attributes: State) -> State:
    state = {name: attributes[name] for name in ("observe", "washout", "penalty", "rng")}
    if "readout_" not in attributes:
        return state
    view, inputs = attributes["view_"], attributes["input_scale_"]
    weights = attributes["readout_"].weights
    return state | {
        "inputs": inputs,
        **({"sensors": view} if "names" in view else {"agents": _agents(view)}),
        "parts": attributes["parts_"],
        # It had one set of weights, and no bound on their output.
        "input weights": np.zeros((1 + len(inputs["names"]), weights.shape[1])),
        "bounds": np.outer([-np.inf, np.inf], np.ones(weights.shape[1])),
        "targets": attributes["target_names_"],
        "weights": weights,
    }


def _agents(view: State) -> State:
    def part(name: str) -> State:
        if name == "kde":
            return {"mean_heading": view["mean_heading"], "channels": view["channels"]}
        return {"speed": view["speed"], "kernels": {"kernels": view["kernels"][name]}}

    measures, (x, y) = [name for name in view["fields"] if name != "id"], view["last_positions"]
    return {
        "measures": measures,
        "follows": "id" in view["fields"],
        "origin": (),
        "parts": {name: part(name) for name in view["parts"]},
        "last": dict.fromkeys(measures, np.nan * x) | {"id": view["last_ids"], "x": x, "y": y},
    }
