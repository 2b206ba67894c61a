"""Time whole seeds of a benchmark, in turns with another checkout, and compare their scores.

python benchmarks/readout.py OTHER_CHECKOUT

Each checkout runs in its own `.venv`, on one thread. Times are processor time.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

CASES = {
    "`shoal` on `memory`": ("shoal", "memory", {}),
    "an ESN of 100 units on `general`": ("esn", "general", {"n_units": 100}),
    "an ESN of 300 units on `general`": ("esn", "general", {"n_units": 300}),
}
N_TURNS, SEEDS_PER_TURN = 3, 2


def turn(number: int) -> dict[str, list[tuple[float, float]]]:
    """For each case, the time and the score of some seeds."""
    from mesa_rc import benchmark

    found: dict[str, list[tuple[float, float]]] = {name: [] for name in CASES}
    for name, (reservoir, task, settings) in CASES.items():
        benchmark(reservoir, task, seeds=[1000], workers=1, **settings)  # loads the compiled code
        for seed in range(number * SEEDS_PER_TURN, (number + 1) * SEEDS_PER_TURN):
            start = time.process_time()
            scores = benchmark(reservoir, task, seeds=[seed], workers=1, **settings)
            found[name].append((time.process_time() - start, scores["score"].mean()))
    return found


def main(other: Path) -> None:
    def run(checkout: Path, number: int) -> dict[str, list[list[float]]]:
        command = [str(checkout / ".venv/bin/python"), __file__, "--turn", str(number)]
        return dict(json.loads(subprocess.check_output(command)))

    checkouts = other, Path(__file__).resolve().parents[1]
    turns = [[run(checkout, number) for checkout in checkouts] for number in range(N_TURNS)]
    print("| A seed of | Other | This | Times as fast | Other's score | This score |")
    print("| --- " * 6 + "|")
    for name in CASES:
        old, new = (np.vstack([pair[side][name] for pair in turns]) for side in (0, 1))
        before, now = np.median(old[:, 0]), np.median(new[:, 0])
        scores = (f"{runs[:, 1].mean():.4f} ± {runs[:, 1].std(ddof=1):.4f}" for runs in (old, new))
        cells = name, f"{before:.2f} s", f"{now:.2f} s", f"{before / now:.1f}", *scores
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    if sys.argv[1] == "--turn":
        print(json.dumps(turn(int(sys.argv[2]))))
    else:
        main(Path(sys.argv[1]))
