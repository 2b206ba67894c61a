"""How sweeps scale: two workers against one, and memory against the number of points.

    python benchmarks/sweep.py [speed] [memory] [--scale 0.1]

Each case runs the whole `mesa-rc sweep` command, start-up included, into a new folder.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil


def run(arguments: str) -> tuple[float, float, pd.DataFrame]:
    """Return the seconds, the peak resident MB of all processes together, and the rows."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "mesa_rc", "sweep", *arguments.split(), "--out", folder]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.1)
        if process.returncode:
            sys.exit(f"failed: {' '.join(command)}")
        return time.perf_counter() - start, peak / 1e6, pd.read_parquet(Path(folder))


def speed(scale: float) -> None:
    grid = (
        f"combined --vary n_agents=10:40:10 --vary ant_share=0:0.8:0.2 --seeds {round(30 * scale)}"
    )
    run("combined --vary n_agents=5 --seeds 1")  # fills Numba's cache
    (one, _, serial), (two, _, parallel) = (run(f"{grid} --workers {n}") for n in (1, 2))
    pd.testing.assert_frame_equal(serial, parallel)
    print("| Runs | One worker | Two workers | Ratio |\n| --- | --- | --- | --- |")
    print(f"| {len(serial):,} | {one:.1f} s | {two:.1f} s | {one / two:.2f} |\n")


def memory(scale: float) -> None:
    print("| Points | Peak memory, two workers |\n| --- | --- |")
    for n_points in (round(n * scale) for n in (1_000, 5_000, 25_000)):
        grid = f"esn --set n_units=2 --task narma2 --vary input_scaling=1:{n_points}:1 --seeds 1"
        _, peak, rows = run(f"{grid} --workers 2")
        print(f"| {len(rows):,} | {peak:.0f} MB |", flush=True)


if __name__ == "__main__":
    cases = {"speed": speed, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="speed, memory, or by default both")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of runs")
    chosen = parser.parse_args()
    for name in chosen.cases or cases:
        cases[name](chosen.scale)
