"""Small models of every kind that can be saved, and how each goes on.

`python -m tests.files.samples` writes them to a folder named after the present format. The folder
of a released format stands for users' files, and is never written again.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import mesa_rc
from mesa_rc.files.saved import FORMAT

ROOT = Path(__file__).parents[2]
FOLDER = Path(__file__).with_name("format-1")
U = (np.arange(120)[:, None] ** 2 * 0.618) % 1
SMALL = mesa_rc.define("esn", n_units=4)


def models():
    few = {"n_agents": 4, "n_channels": 4}
    swarm = mesa_rc.define("combined", ant_share=0.5, ant_hold=100, bird_hold=2, **few)
    joint = mesa_rc.make_reservoir([SMALL, swarm], rng=0)
    joint.run(U[:5])
    labels = pd.Series(["a", "b"] * 4, dtype=object)
    return {
        "side-by-side": joint,
        "transformer": mesa_rc.ReservoirTransformer(SMALL.build(1)).fit(U),
        "regressor": mesa_rc.ReservoirRegressor(SMALL).fit(U[1:], U[:-1, 0]),
        "stream": mesa_rc.ReservoirRegressor(SMALL).partial_fit(U[1:20], U[:19, 0]),
        "classifier": mesa_rc.ReservoirClassifier(SMALL).fit(np.split(U, 8), labels),
    }


def continued(model):
    u = U[50:54]
    match type(model).__name__:
        case "ReservoirRegressor":
            outputs = model.predict(u)
            return np.append(outputs, model.partial_fit(u, outputs + 1).predict(u))
        case "ReservoirTransformer":
            return np.append(model.transform(u), model.transform([u]))
        case "ReservoirClassifier":
            return np.append(model.decision_function([u, U]), model.predict([u, U]) == "a")
    return model.run(u).ravel()


if __name__ == "__main__":
    folder = FOLDER.with_name(f"format-{FORMAT}")
    folder.mkdir()
    outputs = {}
    for name, model in models().items():
        mesa_rc.save(model, folder / f"{name}.mrc")
        outputs[name] = continued(model).tolist()
    (folder / "continued.json").write_text(json.dumps(outputs) + "\n")
