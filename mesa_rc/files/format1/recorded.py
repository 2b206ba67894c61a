"""A `RecordedReadout` of format 1."""

import numpy as np

from mesa_rc.checks import State


def upgrade(attributes: State) -> State:
    state = {name: attributes[name] for name in ("observe", "washout", "penalty", "rng")}
    if "readout_" not in attributes:
        return state
    view, inputs, weights = (
        attributes["view_"],
        attributes["input_scale_"],
        attributes["readout_"].weights,
    )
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
