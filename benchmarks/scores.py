"""The suite's scores of the built-in reservoirs: python benchmarks/scores.py"""

from mesa_rc import benchmark, define
from mesa_rc.evaluation.benchmark import BASELINES, summarise

ROWS = [
    ("input only", BASELINES["input only"], 100),
    *((f"ESN {n}", define("esn", n_units=n), 100) for n in (6, 16, 80)),
    ("tuned ESN 80", BASELINES["tuned ESN 80"], 100),
    ("boids, 20", define("boids"), 20),
    ("ants, 20", define("ants"), 20),
    ("combined, 20", define("combined"), 20),
    ("combined, 20, one KDE", define("combined", pool_species=True), 20),
]

if __name__ == "__main__":
    print("| Reservoir | Seeds | Score ± deviation | STM | PC | NARMA | MG |")
    print("| --- " * 7 + "|")
    for label, definition, seeds in ROWS:
        summary = summarise(benchmark(definition, seeds=seeds))
        *families, score = summary["score"]
        cells = [f"{score:.3f} ± {summary['spread']['mean']:.3f}", *(f"{f:.2f}" for f in families)]
        print(f"| {label} | {seeds} | {' | '.join(cells)} |", flush=True)
