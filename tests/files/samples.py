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
from mesa_rc.recordings.scoring.readout import RecordedReadout

ROOT = Path(__file__).parents[2]
FOLDER = Path(__file__).with_name("format-1")
U = (np.arange(120)[:, None] ** 2 * 0.618) % 1
SMALL = mesa_rc.define("esn", n_units=4)


def frame(t):
    """Five tracked agents that drift along x, as fast as the input says."""
    ids = np.arange(5)
    return {"id": ids, "x": U[: t + 1].sum() * (1 + ids), "y": np.sin(t + ids)}


def recorded(frames, sensors=(), **options):
    tables = (pd.DataFrame(one).assign(frame=t) for t, one in enumerate(frames))
    table = pd.DataFrame(frames, columns=sensors) if sensors else pd.concat(tables)
    recording = mesa_rc.read_recording(
        table, inputs=U[:40], targets=U[:40].cumsum(), sensors=sensors
    )
    readout = RecordedReadout(**options).fit(recording)
    readout.step(U[49], frame(49) if not sensors else [1, 2])
    return readout


def models():
    few = {"n_agents": 4, "n_channels": 4}
    swarm = mesa_rc.define("combined", ant_share=0.5, ant_hold=100, bird_hold=2, **few)
    joint = mesa_rc.make_reservoir([SMALL, swarm], rng=0)
    joint.run(U[:5])
    prey = mesa_rc.define("predator", n_agents=6, n_kernels=2)
    newer = mesa_rc.make_reservoir([mesa_rc.define("wave", n_agents=30), prey], rng=0)
    newer.run(U[:30])
    labels = pd.Series(["a", "b"] * 4, dtype=object)
    months = pd.date_range("2020-01-31", periods=72, freq="ME")
    sales = pd.Series(50 + np.arange(72) + 9 * (months.month == 12) + U[:72, 0], months)
    return {
        "forecaster": mesa_rc.Forecaster(SMALL).fit(sales),
        "agents": recorded([frame(t) for t in range(40)], observe="kde"),
        "sensors": recorded(np.hstack([U[:40].cumsum(axis=0), U[1:41]]), ("a", "b")),
        "side-by-side": joint,
        "wave-and-predator": newer,
        "transformer": mesa_rc.ReservoirTransformer(SMALL.build(1)).fit(U),
        "regressor": mesa_rc.ReservoirRegressor(SMALL).fit(U[1:], U[:-1, 0]),
        "stream": mesa_rc.ReservoirRegressor(SMALL).partial_fit(U[1:20], U[:19, 0]),
        "classifier": mesa_rc.ReservoirClassifier(SMALL).fit(np.split(U, 8), labels),
    }


def continued(model):
    u = U[50:54]
    match type(model).__name__:
        case "Forecaster":
            days = (model.history_.times(75)[-3:] - pd.Timestamp("2020")).days
            return np.r_[model.predict(3), model.generate(3), days]
        case "RecordedReadout":
            live = [np.nan, 3] if model.parts_ == ["sensors"] else frame(50)
            return np.array([model.step(u[0], live)])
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
