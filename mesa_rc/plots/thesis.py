"""The thesis's figures. Stars and dotted lines mark what it states."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from mesa_rc.atomic import write_atomically
from mesa_rc.checks import Array
from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.observation.kde import KDEParameters, kde
from mesa_rc.plots.benchmark import draw_prediction
from mesa_rc.plots.figures import BLUE, COLOURS, GREY, VERMILION, new_figure
from mesa_rc.plots.sweep import draw_curve, draw_heat_map

STAR: dict[str, Any] = {"marker": "*", "ms": 13, "mec": "black", "mew": 0.5, "linestyle": "none"}


class Panel(NamedTuple):
    """Curves of `value` against the column x of each line, whose parameter is named `x`."""

    x: str
    lines: Mapping[str, pd.DataFrame]
    marks: Mapping[str, Sequence[tuple[float, float]]] | None = None  # by line
    rule: tuple[float, str] | None = None  # an x, and what the thesis says of it
    title: str = ""
    value: str = "score"
    marked: str = "thesis"


def draw_panel(axes: Axes, panel: Panel) -> None:
    marks = panel.marks or {}
    for (label, rows), colour in zip(panel.lines.items(), COLOURS, strict=False):
        draw_curve(axes, rows["x"], rows[panel.value], color=colour, label=label)
        for x, y in marks.get(label, ()):
            axes.plot(x, y, color=colour, **STAR)
    if any(marks.values()):
        axes.plot([], color="white", label=panel.marked, **STAR)
    if panel.rule:
        axes.axvline(panel.rule[0], color="black", linestyle=":", label=f"thesis: {panel.rule[1]}")
    axes.set(xlabel=panel.x, ylabel="score")
    axes.locator_params("x", steps=[1, 2, 5, 10])
    axes.set_title(panel.title, fontsize="medium")
    axes.legend(fontsize="small")  # framed, so that its star is not taken for a value


def plot_panels(rows: Sequence[Sequence[Panel]], share_scores: bool = False) -> Figure:
    figure = new_figure(2.6 + 2.6 * len(rows[0]), 1.1 + 2.2 * len(rows))
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False, sharey=share_scores)
    for axes, panel in zip(grid.flat, (panel for row in rows for panel in row), strict=True):
        draw_panel(axes, panel)
    for axes in grid.flat:
        axes.set_ylim(0, min(1.05 * axes.dataLim.y1, 1.02) if not share_scores else None)
    return figure


def plot_mixes(rows: pd.DataFrame, panel: Panel) -> Figure:
    """Fig. 4.7: every size and share as a heat map, beside curves with intervals."""
    figure = new_figure(10, 3.6)
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    draw_heat_map(left, rows.rename(columns={"x": panel.x}), panel.x, "n_agents")
    draw_panel(right, panel)
    return figure


def plot_subtasks(example: Mapping[str, Prediction], scores: pd.DataFrame) -> Figure:
    """Figs. 4.1 to 4.4: one seed's predictions, beside each subtask's score over the seeds."""
    figure = new_figure(8.5, 1.3 + 1.05 * len(example))
    layout = [[name, name, "scores"] for name in example]
    panels = figure.subplot_mosaic(layout)  # type: ignore[arg-type]
    *upper, _ = example
    for name, prediction in example.items():
        draw_prediction(panels[name], f"{name}, seed 0", prediction)
    for name in upper:
        panels[name].set(xlabel="", xticklabels=[])
    panels[upper[0]].legend(loc="lower right", bbox_to_anchor=(1, 0.9), ncols=2, frameon=False)
    long = scores.melt()
    draw_curve(panels["scores"], long["variable"], long["value"], color=BLUE)
    panels["scores"].set(ylabel="score, all seeds", ylim=(-0.03, 1.03), xmargin=0.1)
    panels["scores"].tick_params("x", rotation=90)
    return figure


def plot_step(runs: Sequence[Array], step: int, agents: str) -> Figure:
    """Figs. 3.4 and 3.5b, from each seed's (ticks, agents) headings."""
    figure = new_figure(6.5, 3.3)
    axes = figure.subplots()
    first = max(step - (len(runs[0]) - step) // 3, 0)
    ticks = np.arange(first, len(runs[0]))
    lines = axes.plot(ticks, runs[0][first:, :5], color=BLUE, linewidth=0.6, alpha=0.5)
    lines[0].set_label(f"{len(lines)} {agents} of seed 0")
    means = [run[first:].mean(axis=1) for run in runs]
    _draw_mean(axes, ticks, means, color=VERMILION, label="mean heading, all seeds")
    axes.step(ticks, ticks >= step, color="black", linestyle="--", where="post", label="input")
    axes.set(xlabel="tick", ylabel="heading (rad)")
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return figure


def plot_channels(runs: Sequence[Array], five: KDEParameters) -> Figure:
    """Fig. 3.8, from each seed's (ticks, agents) headings, which begin just before the step."""
    figure = new_figure(9.5, 3.2)
    densities, readings, channels = figure.subplots(1, 3)
    fine = KDEParameters.check({"n_channels": 200})
    turned = np.median(runs, axis=(0, 2)) > 0.9
    end = max(int(turned.argmax()), 4) if turned.any() else len(turned) - 1
    shades = colormaps["viridis"](np.linspace(0, 0.85, 5))
    for tick, shade in zip(np.linspace(0, end, 5).astype(int), shades, strict=True):
        row = runs[0][tick : tick + 1]
        densities.plot(fine.channels, kde(row, fine)[0], color=shade, label=f"tick {tick}")
        readings.plot(five.channels, kde(row, five)[0], "o-", color=shade)
    for heading in five.channels:
        densities.axvline(heading, color=GREY, linewidth=0.5)
    shown = [kde(run[: 2 * end], five) for run in runs]
    for c, (heading, colour) in enumerate(zip(five.channels, COLOURS, strict=False)):
        outputs = [own[:, c] for own in shown]
        _draw_mean(channels, np.arange(len(shown[0])), outputs, color=colour, label=f"{heading:g}")
    densities.set(xlabel="heading (rad), seed 0", ylabel="density")
    readings.set(xlabel="channel (rad), seed 0", xticks=five.channels)
    channels.set(xlabel="tick after the step, all seeds", ylim=(0, None))
    readings.legend(*densities.get_legend_handles_labels(), frameon=False, fontsize="small")
    channels.legend(frameon=False, fontsize="small", title="channel", ncols=2)
    return figure


def save_small(figure: Figure, path: Path) -> None:
    """Save a PNG with a palette, a third of the size, since these images are committed."""
    figure.savefig(full := BytesIO(), format="png")
    with write_atomically(path) as file:
        image = Image.open(full).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
        image.save(file, "png", optimize=True)


def _draw_mean(axes: Axes, ticks: np.ndarray, runs: Sequence[Array], **style: str) -> None:
    x, y = pd.Series(np.tile(ticks, len(runs))), pd.Series(np.concatenate(runs))
    draw_curve(axes, x, y, marker="", **style)
