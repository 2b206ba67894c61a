"""How often `score_recording` finds a memory that is not there, and one that is; and at what cost.

python benchmarks/recorded.py null [FILE...]   # smooth tracks, and any real ones that are given
python benchmarks/recorded.py power
python benchmarks/recorded.py hour FOLDER      # writes 350 MB there, once
"""

import argparse
import itertools
import resource
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

import mesa_rc


def smooth(rng, shape, width):
    noise = gaussian_filter1d(rng.normal(size=shape), width, axis=0)
    return noise / noise.std()


def sines(rng, n, count):
    periods, phases = np.exp(rng.uniform(np.log(20), np.log(n), count)), rng.random(count)
    return np.sin(2 * np.pi * (np.arange(n)[:, None] / periods + phases)).sum(axis=1)


STIMULI = {
    "white": lambda rng, n: rng.random(n),
    "smooth": lambda rng, n: smooth(rng, n, rng.uniform(2, 8)),
    "held": lambda rng, n: rng.random(n).repeat(rng.integers(4, 16))[:n],
    "very smooth": lambda rng, n: smooth(rng, n, rng.uniform(8, 30)),
    "random walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "3 sines": lambda rng, n: sines(rng, n, 3),
    "20 sines": lambda rng, n: sines(rng, n, 20),
    "pulses": lambda rng, n: np.convolve(rng.random(n) < 0.04, np.ones(5))[:n].clip(max=1),
}


def school(rng, u, n_fish, gain):
    """Positions (T, fish, 2) of fish that wander about a home, pushed along x by the stimulus."""
    force = smooth(rng, (len(u), n_fish, 2), 3)
    force[..., 0] += gain * ((u - u.mean()) / u.std())[:, None]
    velocity = lfilter([0.1], [1, -0.9], force, axis=0)
    return lfilter([1], [1, -0.97], velocity, axis=0) + rng.normal(0, 10, (n_fish, 2))


def boids(rng, u):
    model = mesa_rc.BoidsModel(n_agents=20, hold=4, inputs=(u - u.min()) / np.ptp(u), rng=rng)
    model.run_model()
    table = model.datacollector.get_agent_vars_dataframe()
    return mesa_rc.read_recording(table.sample(frac=0.8, random_state=rng))


def driven_school(rng, u):
    positions = school(rng, u, 12, gain=0.5)
    positions[rng.random(positions.shape[:2]) < 0.2] = np.nan
    return mesa_rc.read_recording(positions, inputs=u)


def report(cases):
    """Score (tracks, stimulus, recording) triples, and tabulate them both ways."""
    rows = []
    for tracks, stimulus, recording in cases:
        try:
            scored = mesa_rc.score_recording(recording)
        except ValueError as error:
            print(f"refused, {tracks} with {stimulus}: {error}")
            continue
        scores = scored.scores
        plain = mesa_rc.score_recording(recording, observe="none", n_surrogates=20).scores["nrmse"]
        above = (scores["score"] > scores["chance"]).any()
        ratios = scores["nrmse"].mean() / plain.mean(), (scores["nrmse"] / plain).max()
        rows.append((tracks, stimulus, scored.method, 1, scored.evidence, above, *ratios))
    keys, counts = ["tracks", "stimulus", "method"], ["cases", "p < 0.05", "a score above chance"]
    table = pd.DataFrame(rows, columns=[*keys, *counts, "mean", "worst target"])
    for key in keys:
        print(table.groupby(key)[counts].sum(), end="\n\n")
    print(table[counts].sum().to_string(), "\n\nQuantiles of the NRMSE over the input's own:")
    print(table[["mean", "worst target"]].quantile([0.5, 0.95, 1]).round(3).to_string())


def null_cases(files, n, seed):
    real = {path.name: mesa_rc.read_recording(path) for path in files}
    pairings = itertools.cycle(itertools.product(["smooth", *real], STIMULI))
    for k, (tracks, stimulus) in enumerate(itertools.islice(pairings, n)):
        rng = np.random.default_rng([seed, k])
        if (recording := real.get(tracks)) is None:
            recording = mesa_rc.read_recording(school(rng, rng.random(600), 12, gain=0))
        u = STIMULI[stimulus](rng, len(recording))
        inputs = pd.DataFrame({"input": u}, recording.inputs.index)
        yield tracks, stimulus, replace(recording, inputs=inputs)


def power_cases(n, seed):
    pairings = itertools.cycle(itertools.product([boids, driven_school], STIMULI))
    for k, (swarm, stimulus) in enumerate(itertools.islice(pairings, n)):
        rng = np.random.default_rng([seed, k])
        yield swarm.__name__, stimulus, swarm(rng, STIMULI[stimulus](rng, 900))


def write_hour(path):
    rng, n_frames, n_fish = np.random.default_rng(0), 30 * 3600, 100
    u = smooth(rng, n_frames, 5)
    x, y = school(rng, u, n_fish, gain=0.5).reshape(-1, 2).T
    frame, fish = np.indices((n_frames, n_fish)).reshape(2, -1)
    table = pd.DataFrame({"frame": frame, "id": fish, "x": x, "y": y, "input": u[frame]})
    pyarrow.csv.write_csv(pyarrow.table(table.round(4)), path)


def hour(folder):
    # Only the command is a child, and it starts from a small parent, whose peak it inherits.
    if not (path := folder / "hour.csv").exists():
        write_hour(path)
        sys.exit(f"Wrote {path}. Run this again to measure.")
    start = time.perf_counter()
    command = [sys.executable, "-m", "mesa_rc", "recorded", path, "--frame-rate", "30"]
    subprocess.run(command, check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"{time.perf_counter() - start:.0f} s, {peak:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["null", "power", "hour"])
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--cases", type=int, default=240)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if given.what == "hour":
        hour(*given.paths)
    elif given.what == "null":
        report(null_cases(given.paths, given.cases, given.seed))
    else:
        report(power_cases(given.cases, given.seed))
