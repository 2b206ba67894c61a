"""Accuracy and time of classifiers on the real sets that ship inside aeon and sktime.

    uv run --with aeon --with sktime python benchmarks/classification.py

The sets come from the UCR and UEA archives (timeseriesclassification.com), with their own splits.
Those that the classifier's defaults were tuned on are left out. A time is that of training and
labelling the test set, on one thread, after a first small fit.
"""

import argparse
import itertools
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

SETS = ["ACSF1", "BasicMotions", "Covid3Month_disc", "GunPoint", "PickupGestureWiimoteZ"]
SETS += ["PLAID", "UnitTest"]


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


PEERS = {"MiniRocket": minirocket, "reservoirpy": reservoirpy}


def measure(method, name):
    (train, y), (test, truth) = load(name, "TRAIN"), load(name, "TEST")
    method([s[:30] for s in train[:10]], np.arange(10) % 2, [test[0][:30]])
    start = time.perf_counter()
    labels = method(train, y, test)
    return float(np.mean(labels == truth)), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--methods", nargs="+", default=["auto", *PEERS], help="or any reservoir")
    options = parser.parse_args()
    methods, table = options.methods, []
    print("| Set |", " | ".join(methods), "|\n" + "| --- " * (len(methods) + 1) + "|")
    for name in options.sets:
        table.append([measure(PEERS.get(method) or ours(method), name) for method in methods])
        show(name, table[-1])
    show("mean", np.mean(table, axis=0))


def show(name, row):
    print(f"| {name} |", " | ".join(f"{a:.3f} in {t:.2f} s" for a, t in row), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
