"""Predictions against their targets, and the memory curve."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.plots.figures import BLUE, GREY, VERMILION, literal, new_figure

SHOWN = ("stm2", "pc2", "narma10", "mg17")


def draw_prediction(axes: Axes, name: str, prediction: Prediction) -> None:
    """Draw the first test rows of a subtask; of several outputs, the one that varies most."""
    target, output = (
        side.reshape(len(side), -1) for side in (prediction.target, prediction.output)
    )
    column = target.var(axis=0).argmax()
    smooth = np.abs(np.diff(target[:, column])).mean() < 0.1 * target[:, column].std()
    rows = slice(1000 if smooth else 60 if set(target.flat) <= {0, 1} else 200)
    axes.plot(target[rows, column], color=GREY, linewidth=2.2, alpha=0.7, label="target")
    axes.plot(output[rows, column], color=BLUE, linewidth=1.1, label="prediction")
    axes.set(xlabel="test row", ylabel="output")
    axes.set_title(f"{name}: score {prediction.score:.2f}", loc="left", fontsize="medium")


def draw_memory_curve(axes: Axes, scores: Mapping[str, pd.DataFrame]) -> None:
    """Draw the score of STM and PC against the delay, as a mean over seeds."""
    for (label, frame), colour in zip(scores.items(), (BLUE, GREY, VERMILION), strict=False):
        for family, style, what in (("stm", "o-", "recall"), ("pc", "s--", "parity")):
            curve = frame[frame["family"] == family].groupby("subtask", sort=False)["score"].mean()
            if len(curve):
                delays = [int(name.removeprefix(family)) for name in curve.index]
                axes.plot(
                    delays, curve, style, color=colour, ms=4, label=f"{literal(label)}, {what}"
                )
    axes.set(xlabel="delay k", ylabel="score", ylim=(-0.03, 1.03), xticks=range(1, 11))
    axes.set_title("Memory curve", loc="left", fontsize="medium")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2, frameon=False, fontsize=8)


def plot_benchmark(
    scores: Mapping[str, pd.DataFrame], predictions: Mapping[str, Prediction]
) -> Figure:
    """Show one seed's predictions and, where the task has one, the memory curve.

    `scores` maps labels to benchmarks: the reservoir's first, then up to two baselines.
    """
    label, own = next(iter(scores.items()))
    names = [n for n in SHOWN if n in predictions] if len(predictions) > 10 else [*predictions][:5]
    with_curve = own["family"].isin(["stm", "pc"]).any()
    figure = new_figure(11.5, max(1.8 * len(names), 4))
    layout = [[name, name, "curve" if with_curve else name] for name in names]
    panels = figure.subplot_mosaic(layout)  # type: ignore[arg-type]
    for name in names:
        draw_prediction(panels[name], name, predictions[name])
    panels[names[0]].legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, frameon=False)
    if with_curve:
        draw_memory_curve(panels["curve"], scores)
    figure.suptitle(f"{literal(label)}: mean score {own['score'].mean():.3f}")
    return figure
