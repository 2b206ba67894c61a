"""A `ReservoirRegressor` of format 1."""

import numpy as np

from mesa_rc.checks import State
from mesa_rc.files.format1 import transformer

# The penalties that such a model chooses among, as shares of the largest eigenvalue. Its moments
# hold too few digits for smaller ones.
PENALTIES = np.logspace(3, -14, 52)


def upgrade(old: State) -> State:
    state = transformer.upgrade(old)
    if state["learned"]:
        ridge, opening = old["ridge_"], old["opening_"]
        same = [
            "penalty",
            "floor",
            "shared_penalty",
            "spans",
            "n_columns",
            "block_rows",
            "solution",
        ]
        state["learned"] |= {
            "ridge": {name: ridge[name] for name in same}
            | {
                "candidates": PENALTIES,
                "blocks": [_block(block) for block in ridge["blocks"]],
            },
            "rows": {
                "washout": old["washout_"],
                "to_skip": old["to_skip_"],
                "n_rows": sum(block["n_rows"] for block in ridge["blocks"]),
                "n_outside": 0,
            },
            "n_targets": old["n_targets_"],
            "flat_targets": old["flat_targets_"],
            "backlog": opening
            and {"inputs": opening[0], "targets": opening[1], "is_opening": True},
        }
    return state


def _block(old: State) -> State:
    """Replace the scatter by a square root, to the same precision in every column."""
    length = np.sqrt(old["scatter"].diagonal())
    unit = np.where(length > 0, length, 1)
    values, vectors = np.linalg.eigh(old["scatter"] / unit / unit[:, None])
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * length
    return {"n_rows": old["n_rows"], "mean": old["mean"], "root": root}
