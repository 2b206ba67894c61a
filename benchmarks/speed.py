"""Time every feature through each interface that users call, beside its peer where it has one.

    uv run python benchmarks/speed.py [SECTION ...]

Everything runs on one thread, except the commands and the dashboard. A time is the best of
several, taken in turns with the peer's. Peak memory is what the call itself allocates, or for a
command the largest process.
"""

import argparse
import gc
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from speed_cases import SECTIONS, Case
from threadpoolctl import threadpool_limits

# A shared machine can be slow for many seconds on end, so each section is timed several times over.
PASSES, SECONDS_A_CASE = 6, 0.3
COMMANDS = [
    "--help",
    "bench",
    "bench wave",
    "bench rule.py --task stm --seeds 1",
    "bench esn --task narma10",
    "diagnose wave",
    "forecast 5000-days.csv",
    "sweep boids --vary n_agents=10,20,40 --seeds 5",
    "worm",
    "recorded 5000-frames.csv",
    "reproduce 3.4",
]
#: Each at its usual size, and at ten times that.
SIZED = {
    "tune boids --task narma10 --budget {}": 100,
    "tune boids --task narma10 --budget 30 --set n_agents={}": 20,
    "bench shoal --controls --seeds {}": 2,
    "bench midges.py --seeds 1 --set n_agents={}": 100,
    "bench colony.py --seeds 1 --set n_agents={}": 30,
    "bench starlings --seeds 1 --set tracking_error=0.01 --set n_agents={}": 200,
    "animate midges.py --seconds 3 --set n_agents={}": 100,
    "animate boids --seconds {}": 3,
    "animate boids --seconds 3 --set n_agents={}": 100,
    "forecast {}-days.csv": 5000,
    "forecast {}-days.csv --closed-loop": 5000,
    "recorded {}-frames.csv": 5000,
}
# A child inherits its parent's peak, so a small process in between starts the command.
MEASURED = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def seconds(call) -> float:
    gc.collect()
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peak_megabytes(call) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def duration(value: float) -> str:
    unit, scale = next(
        u for u in [("s", 1), ("ms", 1e3), ("µs", 1e6), ("ns", 1e9)] if value * u[1] >= 1
    )
    return f"{float(f'{value * scale:.3g}'):g} {unit}"


def row(*cells) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(title: str, *names: str) -> None:
    print(f"\n### {title}\n")
    row(*names)
    row(*["---"] * len(names))


def time_case(case: Case) -> np.ndarray:
    """The least seconds for a unit of our work, and of any peer's."""
    works = [work for work in (case.ours, case.peer) if work]
    for work in works:
        work.call()  # loads compiled code and fills caches
    rounds, start = [], time.perf_counter()
    while time.perf_counter() - start < SECONDS_A_CASE:
        rounds.append([seconds(work.call) / work.count for work in works])
    return np.min(rounds, axis=0)


def time_section(cases, match: str) -> None:
    header(cases.__doc__, "Work", "For each", "mesa-rc", "Peer", "Ratio", "Peak (MB)")
    best = {}
    for passes_left in range(PASSES)[::-1]:
        for case in (case for case in cases() if match in case.label):
            ours, *peer = best[case.label] = np.minimum(
                time_case(case), best.get(case.label, np.inf)
            )
            if passes_left:
                continue
            versus = "", ""
            if peer:
                versus = duration(peer[0]), f"{peer[0] / ours:,.{int(peer[0] < 20 * ours)}f}x"
            peak = f"{peak_megabytes(case.ours.call):.1f}"
            row(case.label, case.unit, duration(ours), *versus, peak)


def run_command(command: str, cache: str) -> tuple[float, float]:
    """Run a command in an empty folder; return its seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        for n in 5000, 50_000:
            u = np.random.default_rng(0).random(n)
            dates = pd.date_range("1901-01-01", periods=n, name="date")
            values = pd.Series(np.sin(np.arange(n) * 2 * np.pi / 7) + u, dates, name="value")
            values.to_csv(Path(folder, f"{n}-days.csv"))
            arm = pd.DataFrame({"input": u, "bend": np.roll(u, 1)}).rename_axis("time")
            arm.to_csv(Path(folder, f"{n}-frames.csv"))
        shutil.copytree(Path(__file__).parents[1] / "models", folder, dirs_exist_ok=True)
        rule = Path(folder, "couzin.py").read_text()
        Path(folder, "rule.py").write_text(
            rule.replace("0.0, 0.0,", f"0.0, {time.time()}e-30,")
        )  # new
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-c", MEASURED, sys.executable, "-m", "mesa_rc", *command.split()],
            cwd=folder,
            env=os.environ | {"NUMBA_CACHE_DIR": cache},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        out, err = process.communicate()
        if process.returncode:
            sys.exit(f"mesa-rc {command} failed: {err.decode()}")
        return time.perf_counter() - start, float(out.split()[-1]) * RSS_UNIT / 1e6


def commands() -> None:
    header("Commands", "`mesa-rc`", "Cold (compiles)", "Warm", "Warm peak (MB)")
    for command in COMMANDS:
        with tempfile.TemporaryDirectory() as cache:
            (cold, _), (warm, peak) = run_command(command, cache), run_command(command, cache)
        row(f"`{command}`", f"{cold:.1f} s", f"{warm:.1f} s", f"{peak:.0f}")


def sizes() -> None:
    header("Commands at ten times the size", "`mesa-rc`", "N", "At N", "At 10 N")
    with tempfile.TemporaryDirectory() as cache:
        for command, n in SIZED.items():
            _, *runs = (run_command(command.format(size), cache) for size in (n, n, 10 * n))
            row(f"`{command.format('N')}`", n, *(f"{s:.1f} s, {peak:.0f} MB" for s, peak in runs))


def main() -> None:
    scripts = ["million", "sweep", "dashboard"]
    names = [*SECTIONS, "commands", "sizes", *scripts]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=", ".join(names))
    parser.add_argument("--match", default="", help="only the cases whose label has this text")
    options = parser.parse_args()
    for name in options.sections or names:
        if name in SECTIONS:
            with threadpool_limits(1):
                time_section(SECTIONS[name], options.match)
        elif name == "commands":
            commands()
        elif name == "sizes":
            sizes()
        elif name in scripts:
            print(f"\n### {name.title()}\n", flush=True)
            command = [sys.executable, "-m", f"benchmarks.{name}"]
            subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
        else:
            parser.error(f"unknown section {name!r}")


if __name__ == "__main__":
    main()
