"""Draw docs/images/predator.png: python benchmarks/predator_figure.py"""

from pathlib import Path

from mesa_rc import define, read_definition
from mesa_rc.plots.figures import BLUE, VERMILION, new_figure, save_figure
from mesa_rc.tasks.lorenz import positions

ROOT = Path(__file__).parents[1]
SETTINGS = {
    "published": read_definition(ROOT / "models/predator-published.toml"),
    "default": define("predator"),
}

path = positions(700, 0)
figure = new_figure(8, 4.3)
for axes, (title, definition) in zip(figure.subplots(1, 2), SETTINGS.items(), strict=True):
    prey = definition.build(0).model.advance(path)["prey"]
    axes.plot(prey.x[-5:], prey.y[-5:], color=BLUE, alpha=0.3, linewidth=1)
    axes.plot(prey.x[-1], prey.y[-1], ".", color=BLUE, markersize=4)
    axes.plot(*path[-60:].T, "-o", color=VERMILION, markevery=[-1], label="predator")
    axes.set(title=title, xlim=(-8, 8), ylim=(-8, 8), aspect="equal")
axes.legend(frameon=False)
save_figure(figure, ROOT / "docs/images/predator.png")
