"""A `RecordedReadout` of format 1."""

from typing import Any


def upgrade(attributes: dict[str, Any]) -> dict[str, Any]:
    state = {name: attributes[name] for name in ("observe", "washout", "penalty", "rng")}
    if "readout_" not in attributes:
        return state
    view = attributes["view_"]
    return state | {
        "inputs": attributes["input_scale_"],
        "sensors" if "names" in view else "agents": view,
        "parts": attributes["parts_"],
        "targets": attributes["target_names_"],
        "weights": attributes["readout_"].weights,
    }
