"""Time and memory to read a clean CSV of tracks: python benchmarks/read_table.py [ROWS]."""

import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from mesa_rc import read_table

AGENTS, BLOCK = 100, 100_000


def write_tracks(path: Path, n_rows: int) -> None:
    rng = np.random.default_rng(0)
    for start in range(0, n_rows, BLOCK):
        frame, agent = np.divmod(np.arange(start, start + BLOCK), AGENTS)
        values = rng.uniform(0, 100, (3, BLOCK)).round(5)
        block = {"frame": frame, "id": agent, "x": values[0], "y": values[1], "input": values[2]}
        pd.DataFrame(block).to_csv(path, mode="a", header=start == 0, index=False)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        path = Path(folder, "tracks.csv")
        write_tracks(path, int(sys.argv[1]) if sys.argv[1:] else 11_000_000)
        start = time.perf_counter()
        table = read_table(path, text=lambda name: name == "id")
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kB.
        size = path.stat().st_size / 1e6
    print(f"{len(table):,} rows, {size:.0f} MB: {seconds:.1f} s, peak memory {peak:.2f} GB")
