"""Predictions against their targets, the memory curve, and the controls."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mesa_rc.evaluation.comparison import UNIT_NAMES, by_part, headline, intervals, with_interval
from mesa_rc.evaluation.controls import ALONE, DELAY, ESN, INPUT, LOST, NOISY, UNDRIVEN
from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.plots.figures import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    SKY,
    VERMILION,
    label_axes,
    literal,
    new_figure,
)

SHOWN = ("stm2", "pc2", "narma10", "mg17", "memory", "products", "parity_signed", "lorenz_x")
#: The stress tests are of the reservoir itself, and so have paler shades of its blue.
SHADES = {INPUT: GREY, DELAY: VERMILION, ALONE: GREEN, UNDRIVEN: PINK, ESN: ORANGE}
SHADES |= {NOISY: SKY, LOST: "#B5DDF4"}


def colours(scores: pd.DataFrame) -> dict[str, str]:
    """Colour the reservoir, then its controls or baselines, each the same in every figure."""
    own, *others = scores["reservoir"].unique()
    return {own: BLUE} | {label: SHADES.get(label, SHADES[ESN]) for label in others}


def draw_prediction(axes: Axes, name: str, prediction: Prediction) -> None:
    """Draw the first test rows of a subtask; of several outputs, a middling one."""
    target, output = (
        side.reshape(len(side), -1) for side in (prediction.target, prediction.output)
    )
    column = int(target.var(axis=0).argmax())
    title = f"{literal(name)}: score {prediction.score:.2f}"
    if len(prediction.scores) == target.shape[1] > 1:
        column = prediction.scores.argsort()[(target.shape[1] - 1) // 2]
        if prediction.scoring == "capacity":
            column = int(prediction.capacity / 2)
            title = f"{literal(name)}: capacity {prediction.capacity:.1f}"
        title += f"; output {column + 1} of {target.shape[1]}: {prediction.scores[column]:.2f}"
    smooth = np.abs(np.diff(target[:, column])).mean() < 0.1 * target[:, column].std()
    rows = slice(1000 if smooth else 60 if set(target.flat) <= {0, 1} else 200)
    axes.plot(target[rows, column], color=GREY, linewidth=2.2, alpha=0.7, label="target")
    axes.plot(output[rows, column], color=BLUE, linewidth=1.1, label="prediction")
    label_axes(axes, title, "test row", "output")


def draw_memory_curve(axes: Axes, scores: pd.DataFrame) -> None:
    """Draw the score of STM and PC against the delay, as a mean over seeds."""
    for label, colour in colours(scores).items():
        frame = scores[scores["reservoir"] == label]
        for family, style in (("stm", "o-"), ("pc", "s--")):
            curve = frame[frame["family"] == family].groupby("subtask", sort=False)["score"].mean()
            if len(curve):
                delays = [int(name.removeprefix(family)) for name in curve.index]
                axes.plot(delays, curve, style, color=colour, ms=3)
    title = "Recall (solid) and parity (dashed)"
    label_axes(axes, title, "delay k", "score", ylim=(-0.03, 1.03), xticks=range(1, 11))


def draw_recall(axes: Axes, prediction: Prediction) -> None:
    """Draw one seed's score at each delay, whose sum is the memory capacity."""
    axes.fill_between(1 + np.arange(len(prediction.scores)), prediction.scores, color=BLUE)
    title = f"Memory capacity {prediction.capacity:.1f}, first seed"
    label_axes(axes, title, "delay k", "score", ylim=(0, 1.03))


def draw_comparison(axes: Axes, scores: pd.DataFrame) -> None:
    """Draw each reservoir's mean with its interval, for each part of the task."""
    parts, shades, unit = by_part(scores), colours(scores), headline(scores)
    found, n = [intervals(frame, unit) for frame in parts.values()], len(shades)
    for k, (label, colour) in enumerate(shades.items()):
        mean, margin = np.transpose([part.loc[label] for part in found])
        places = np.arange(len(parts)) + 0.8 * ((k + 0.5) / n - 0.5)
        axes.barh(places, mean, 0.8 / n, xerr=margin, color=colour, label=literal(label))
    axes.set_yticks(range(len(parts)), map(literal, parts))
    xlim, ylim = (0, 1.02 if unit == "score" else None), (len(parts) - 0.5, -0.5)
    label_axes(axes, "Means and 95% intervals", UNIT_NAMES[unit], xlim=xlim, ylim=ylim)


def plot_benchmark(scores: pd.DataFrame, predictions: Mapping[str, Prediction]) -> Figure:
    """Show one seed's predictions, the memory curve if the task has one, and all the scores.

    The column `reservoir` of `scores` names the reservoir first, then its baselines or controls.
    """
    label, own = next(iter(scores.groupby("reservoir", sort=False)))
    names = [*predictions][:5]
    if len(predictions) > 10:
        names = [name for name in SHOWN if name in predictions][:5] or names
    recall = [p for p in predictions.values() if p.scoring == "capacity"]
    with_curve = bool(recall) or own["family"].isin(["stm", "pc"]).any()
    figure = new_figure(12, max(1.8 * len(names), 6 if with_curve else 4))
    grid = figure.add_gridspec(1, 2, width_ratios=[2, 1])
    panels = grid[0].subgridspec(len(names), 1).subplots(squeeze=False)[:, 0]
    for axes, name in zip(panels, names, strict=True):
        draw_prediction(axes, name, predictions[name])
    panels[0].legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, frameon=False)
    sides = grid[1].subgridspec(1 + with_curve, 1).subplots(squeeze=False)[:, 0]
    draw_comparison(sides[0], scores)
    if recall:
        draw_recall(sides[1], recall[-1])
    elif with_curve:
        draw_memory_curve(sides[1], scores)
    handles, labels = sides[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower right", ncols=4, frameon=False)
    unit = headline(scores)
    figure.suptitle(f"{literal(label)}: {UNIT_NAMES[unit]} {with_interval(own, unit)}")
    return figure
