"""Time the same work here and in another checkout, in turns.

    python benchmarks/against.py OTHER_CHECKOUT

Each checkout runs in its own `.venv`, with its own cases, on one thread. Only `reproduce` takes
all cores.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

N_TURNS, N_SEEDS, N_FIRST_SCORES = 25, 6, 3
SEEDS = {
    "`shoal` on `memory`": ("shoal", "memory", {}),
    "an ESN of 100 units on `general`": ("esn", "general", {"n_units": 100}),
    "an ESN of 300 units on `general`": ("esn", "general", {"n_units": 300}),
}


def serve() -> None:
    """In either checkout: name the cases, and then time each that is asked for."""
    sys.path.insert(0, "benchmarks")
    from speed import seconds
    from speed_cases import rules, swarms

    from mesa_rc import benchmark

    works = {case.label: case.ours for section in (rules, swarms) for case in section()}
    print(json.dumps(list(works)), flush=True)
    for label, seed in map(json.loads, sys.stdin):
        if label in works:
            print(seconds(works[label].call) / works[label].count * 1e9, flush=True)
            continue
        reservoir, task, settings = SEEDS[label]
        start = time.perf_counter()
        scores = benchmark(reservoir, task, seeds=[seed], workers=1, **settings)
        print([1e3 * (time.perf_counter() - start), float(scores["score"].mean())], flush=True)


def in_turns(servers: list[subprocess.Popen], label: str, n_turns: int) -> np.ndarray:
    """The answers (turns, checkouts, ...), after a turn that loads the compiled code."""

    def ask(server: subprocess.Popen, seed: int) -> object:
        print(json.dumps([label, seed]), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())

    return np.array([[ask(s, seed) for s in servers] for seed in (1000, *range(n_turns))])[1:]


def command_seconds(checkout: Path, *arguments: object, is_first: bool = False) -> float:
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | ({"NUMBA_CACHE_DIR": folder} if is_first else {})
        command = [checkout / ".venv/bin/python", "-m", "mesa_rc", *arguments]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
        return time.perf_counter() - start


def main(other: Path) -> None:
    from speed import header, row, time_section
    from speed_cases import peers, swarms
    from threadpoolctl import threadpool_limits

    def compare(label: str, times: np.ndarray, *more: str) -> None:
        row(label, *(f"{t:,.{int(t < 100)}f}" for t in times), f"{times[0] / times[1]:.2f}", *more)

    checkouts = other, Path(__file__).resolve().parents[1]
    start = partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    script = Path(__file__).resolve()
    servers = [start([c / ".venv/bin/python", script, "--serve"], cwd=c) for c in checkouts]
    theirs, ours = (json.loads(server.stdout.readline()) for server in servers)
    columns = "Other", "This", "Times as fast"
    header("Swarms, at best", "ns an agent-tick", *columns)
    for label in (label for label in ours if label in theirs):
        compare(label, in_turns(servers, label, N_TURNS).min(axis=0))
    header("Seeds, in the median", "ms a seed", *columns, "Other's score", "This score")
    for label in SEEDS:
        times, scores = in_turns(servers, label, N_SEEDS).T
        spreads = (f"{own.mean():.4f} ± {own.std(ddof=1):.4f}" for own in scores)
        compare(label, np.median(times, axis=1), *spreads)
    for server in servers:
        server.communicate()

    with threadpool_limits(1):
        time_section(swarms, "tracking error")
        time_section(peers, "")

    header("Commands", "Seconds", *columns)
    first = "bench", other / "models/couzin.py", "--task", "stm", "--seeds", "1", "--workers", "1"
    turns = [
        [command_seconds(c, *first, is_first=True) for c in checkouts]
        for _ in range(N_FIRST_SCORES)
    ]
    compare("a first score of a user's rule, with an empty cache", np.min(turns, axis=0))
    times = [command_seconds(c, "reproduce", "--quick") for c in checkouts]
    compare("`reproduce --quick`", np.array(times))


if __name__ == "__main__":
    serve() if sys.argv[1] == "--serve" else main(Path(sys.argv[1]).resolve())
