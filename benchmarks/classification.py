"""Accuracy and time of classifiers on the real sets that ship inside aeon and sktime.

    uv run --with aeon --with sktime python benchmarks/classification.py

The sets come from the UCR and UEA archives (timeseriesclassification.com), with their own splits.
The classifier's defaults were tuned on the TUNING sets and on synthetic ones. A time is that of
training and labelling the test set, on one thread, after a first small fit. Results are kept in
`--cache`, so that a run can go on; delete the file to measure anew.
"""

import argparse
import itertools
import json
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.datasets import load_from_ts_file
from reservoirpy.nodes import Reservoir
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import mesa_rc

TUNING = ["ArrowHead", "ItalyPowerDemand", "JapaneseVowels", "OSULeaf"]
REPORTED = ["ACSF1", "BasicMotions", "Covid3Month_disc", "GunPoint", "PickupGestureWiimoteZ"]
REPORTED += ["PLAID", "UnitTest"]


def load(name, split):
    """Sequences (T, D), and their labels."""
    folders = [
        Path(find_spec(p).origin).parent / "datasets/data" / name for p in ("aeon", "sktime")
    ]
    file = next(filter(Path.exists, folders)) / f"{name}_{split}.ts"
    sequences, labels = load_from_ts_file(str(file))
    return [np.ascontiguousarray(s.T) for s in sequences], labels


def ours(reservoir):
    return lambda train, y, test: mesa_rc.ReservoirClassifier(reservoir).fit(train, y).predict(test)


def minirocket(train, y, test):
    """With its defaults. It needs equal lengths, so shorter sequences are padded with zeros."""
    n = max(map(len, train + test))
    a, b = (np.stack([np.pad(s, ((0, n - len(s)), (0, 0))).T for s in x]) for x in (train, test))
    return MiniRocketClassifier(random_state=0).fit(a, y).predict(b)


def reservoirpy(train, y, test):
    """500 units on standardised inputs, summed up by their mean, deviation and last state.

    Six settings and the penalty are chosen by leave-one-out error on the training set.
    """
    scaler = StandardScaler().fit(np.vstack(train))

    def summaries(network, sequences):
        rows = []
        for sequence in sequences:
            network.reset()
            states = network.run(scaler.transform(sequence))
            rows.append(np.r_[states.mean(axis=0), states.std(axis=0), states[-1]])
        return np.array(rows)

    fits = []
    for leak, gain in itertools.product([0.05, 0.25, 1.0], [0.3, 2.0]):
        rng = np.random.default_rng(0)
        network = Reservoir(
            500,
            lr=leak,
            sr=0.9,
            Win=rng.uniform(-gain, gain, (500, train[0].shape[1])),
            bias=rng.uniform(-0.5, 0.5, 500),
            rc_connectivity=0.02,
            seed=0,
        )
        network.run(train[0])  # draws its weights
        readout = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-3, 5, 17)))
        fits.append((network, readout.fit(summaries(network, train), y)))
    network, readout = max(fits, key=lambda fit: fit[1][-1].best_score_)
    return readout.predict(summaries(network, test))


METHODS = {"auto": ours("auto"), "wave": ours("wave")}
METHODS |= {"MiniRocket": minirocket, "reservoirpy": reservoirpy}


def measure(method, name):
    (train, y), (test, truth) = load(name, "TRAIN"), load(name, "TEST")
    method([s[:30] for s in train[:10]], np.arange(10) % 2, [test[0][:30]])
    start = time.perf_counter()
    labels = method(train, y, test)
    return float(np.mean(labels == truth)), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", nargs="+", choices=TUNING + REPORTED, default=REPORTED)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), help="or any reservoir")
    parser.add_argument(
        "--cache", type=Path, default=Path(tempfile.gettempdir(), "classified.json")
    )
    options = parser.parse_args()
    results = json.loads(options.cache.read_text()) if options.cache.exists() else {}
    print(
        "| Set |", " | ".join(options.methods), "|\n" + "| --- " * (len(options.methods) + 1) + "|"
    )
    table = []
    for name in options.sets:
        for method in options.methods:
            if f"{method} {name}" not in results:
                results[f"{method} {name}"] = measure(METHODS.get(method) or ours(method), name)
                options.cache.write_text(json.dumps(results))
        table.append([results[f"{method} {name}"] for method in options.methods])
        show(name, table[-1])
    show("mean", np.mean(table, axis=0))


def show(name, row):
    print(f"| {name} |", " | ".join(f"{a:.3f} in {t:.2f} s" for a, t in row), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
