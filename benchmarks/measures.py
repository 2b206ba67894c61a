"""Two phase diagrams, as tables and as the figures of docs/measures.md.

uv run python benchmarks/measures.py
"""

from pathlib import Path

import numpy as np

import mesa_rc

ROOT = Path(__file__).parents[1]


def vicsek():
    grid = {"eta": np.arange(0.5, 6.1, 0.5)}
    swarm = mesa_rc.define(ROOT / "models/vicsek.py", gain=0, n_agents=400, hold=3)
    shown = ["polarization", "susceptibility"]
    frame = mesa_rc.sweep(swarm, grid, task="narma2", seeds=3, measures=shown, workers=1)
    print(frame.groupby("eta")[shown].mean().round(3).T.to_string())
    mesa_rc.plot_sweep(frame, grid, shown).savefig(ROOT / "docs/images/vicsek.png", dpi=80)


def predator():
    grid = {"cruise_speed": [0, 1, 2, 4, 8, 16], "friction": [0.03, 0.1, 0.3, 1, 2, 4]}
    frame = mesa_rc.sweep("predator", grid, seeds=3, measures=True, workers=1)
    means = frame.groupby(list(grid)).mean(numeric_only=True).drop(columns="seed")
    print(means.round(3).to_string(), means.corr("spearman")["score"].round(2), sep="\n")
    mesa_rc.plot_sweep(frame, grid).savefig(ROOT / "docs/images/phases.png", dpi=80)


if __name__ == "__main__":
    vicsek()
    predator()
