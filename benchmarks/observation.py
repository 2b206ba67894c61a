"""Time the spatial kernels and the tracker alone, in turns with another checkout.

python benchmarks/observation.py OTHER_CHECKOUT

Each checkout runs in its own `.venv`. Times are processor time, in µs for a row of 200 agents.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

CASES = {
    "200 fixed kernels, as for `predator`": {"n_kernels": 200},
    "the same with 1% tracking error": {"n_kernels": 200, "tracking_error": 0.01},
    "100 kernels": {"n_kernels": 100},
}
N_TURNS, N_REPEATS, N_ROWS = 3, 10, 1000


def turn() -> dict[str, float]:
    from mesa_rc import as_task, make_reservoir

    inputs, found = as_task("lorenz").trials(0)[0].inputs[:N_ROWS], dict.fromkeys(CASES, np.nan)
    for name, settings in CASES.items():
        with suppress(ValueError):  # an older checkout has no tracker
            reservoir, times = make_reservoir("predator", rng=0, **settings), []
            reservoir.run(inputs)
            tracks = reservoir.model.advance(inputs)
            for _ in range(N_REPEATS):
                start = time.process_time()
                reservoir.observe(tracks)
                times.append((time.process_time() - start) / N_ROWS * 1e6)
            found[name] = float(np.median(times))
    return found


def main(other: Path) -> None:
    def run(checkout: Path) -> list[float]:
        command = [str(checkout / ".venv/bin/python"), __file__, "--turn"]
        return list(json.loads(subprocess.check_output(command)).values())

    checkouts = other, Path(__file__).resolve().parents[1]
    times = np.median([[run(checkout) for checkout in checkouts] for _ in range(N_TURNS)], axis=0)
    print("| Work | Other | This | Times as fast |\n" + "| --- " * 4 + "|")
    for name, before, now in zip(CASES, *times, strict=True):
        print(f"| {name} | {before:.1f} | {now:.1f} | {before / now:.2f} |")


if __name__ == "__main__":
    print(json.dumps(turn())) if sys.argv[1] == "--turn" else main(Path(sys.argv[1]))
