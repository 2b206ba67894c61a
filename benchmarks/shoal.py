"""The tables of benchmarks/shoal.md, on seeds that chose nothing.

python benchmarks/shoal.py {ablation,general,narma} [--seeds 5]
"""

import argparse

from mesa_rc import benchmark, define, read_definition
from mesa_rc.cli.commands.bench import print_controls
from mesa_rc.evaluation.comparison import mean_in_words, with_interval

FIRST_SEED = 1000
#: What `tune` finds for `general` in 250 trials.
TUNED = {"input_scaling": 0.2621, "bias_scaling": 3.159}
TUNED |= {"spectral_radius": 0.2553, "leak_rate": 0.9421}
RIVAL = define("esn", n_units=300, connectivity=10, **TUNED)


def ablation(seeds):
    changes = [{}, {"heading_noise": 0.01}, {"calm_share": 1}, {"calm_share": 0}]
    changes += [{"heaviest": 1}, {"calm_gain": 1}, {"observe": "raw"}]
    for change in changes + [{"tracking_error": error} for error in (1e-5, 1e-4, 1e-3)]:
        frame = benchmark("shoal", seeds=seeds, measures=["turnover"], **change)
        memory, products = (part for _, part in frame.groupby("subtask"))
        cells = with_interval(memory, "capacity"), with_interval(products)
        print(change, *cells, mean_in_words(memory["turnover"], "score"), sep=" | ", flush=True)


def general(seeds):
    print_controls(benchmark("shoal", "general", seeds=seeds, controls=True, rival=RIVAL))


def narma(seeds):
    tuned = read_definition("models/shoal-narma10.toml")
    frame = benchmark(tuned, seeds=seeds, controls=True)
    noisy = benchmark(tuned, seeds=seeds, heading_noise=0.01)
    for label, part in [*frame.groupby("reservoir", sort=False), ("heading_noise=0.01", noisy)]:
        print(label, mean_in_words(part["nrmse"], "score"), sep=" | ")
    print(frame.attrs["verdict"])


if __name__ == "__main__":
    tables = {table.__name__: table for table in (ablation, general, narma)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    tables[options.table](range(FIRST_SEED, FIRST_SEED + options.seeds))
