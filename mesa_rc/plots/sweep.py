"""A sweep's scores and measures, as curves or as heat maps: phase diagrams."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from mesa_rc.checks import unknown
from mesa_rc.evaluation.measures import MEASURES
from mesa_rc.evaluation.metrics import margin
from mesa_rc.plots.figures import COLOURS, literal, new_figure
from mesa_rc.search.ranges import as_values
from mesa_rc.search.runs.scorer import plain

MOST_PANELS = 16
MOST_TICKS = 12


def draw_curve(axes: Axes, x: pd.Series, y: pd.Series, **style: Any) -> None:
    """Draw the mean of y at each x, with its 95% interval: a band, or bars if x is not a number."""
    numeric = _is_quantity(x)
    at = y.astype(float).groupby(x, sort=numeric).agg(["mean", "sem", "count"])
    half = margin(at["sem"], at["count"])
    style = {"marker": "o", "markersize": 4, **style}
    if numeric:
        (line,) = axes.plot(at.index, at["mean"], **style)
        low, high = at["mean"] - half, at["mean"] + half
        axes.fill_between(at.index, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
    else:
        labels = [literal(value) for value in at.index]
        style["linestyle"] = "none"
        axes.errorbar(labels, at["mean"], half, capsize=4, **style)


def draw_curves(
    axes: Axes, frame: pd.DataFrame, x: str, by: str | None = None, value: str = "score"
) -> None:
    """Draw a column against the parameter `x`, with a curve for each value of `by`."""
    if frame[x].nunique() == 1:  # as a label, it gets one tick, and a bar in place of a band
        frame = frame.assign(**{x: frame[x].map(str)})
    groups = [(None, frame)] if by is None else frame.groupby(by, sort=False)
    styles = cycle(product(("-", "--", ":"), COLOURS))
    for (label, rows), (dashes, colour) in zip(groups, styles, strict=False):
        name = None if by is None else literal(f"{by} = {label}")
        draw_curve(axes, rows[x], rows[value], color=colour, linestyle=dashes, label=name)
    axes.set(xlabel=literal(x), ylabel=literal(value))
    if by is not None and len(frame):
        axes.legend(frameon=False, fontsize="small")
    if _is_quantity(frame[x]) and 0 < 100 * frame[x].min() <= frame[x].max():
        values = np.unique(frame[x])
        if np.median(values) < values[-1] / 4:  # they crowd the left of a linear axis
            axes.set_xscale("log")


def draw_heat_map(
    axes: Axes, frame: pd.DataFrame, x: str, y: str, value: str = "score", **style: Any
) -> None:
    """Colour a cell for each x and y by the mean of a column. A cell with no score is blank."""
    means = frame[value].astype(float).groupby([frame[y], frame[x]]).mean().unstack()
    axes.set(xlabel=literal(x), ylabel=literal(y))
    if not means.notna().any(axis=None):
        return
    image = axes.imshow(means, origin="lower", aspect="auto", **style)
    low, high = image.get_clim()
    for axis, labels in ((axes.xaxis, means.columns), (axes.yaxis, means.index)):
        places = range(0, len(labels), math.ceil(len(labels) / MOST_TICKS))
        axis.set_ticks(places, [_label(labels[place]) for place in places])
    if max(means.shape) <= MOST_TICKS:
        form = ".3f" if 0.05 < means.abs().max(axis=None) <= 1 else "#.3g"
        for (row, column), mean in np.ndenumerate(means.to_numpy()):
            if np.isfinite(mean):
                colour = "black" if mean > low + 0.55 * (high - low) else "white"
                axes.text(column, row, f"{mean:{form}}", ha="center", va="center", c=colour, size=7)
    axes.figure.colorbar(image, ax=axes, label=literal(value))


def plot_sweep(
    frame: pd.DataFrame,
    grid: Mapping[str, object] | Sequence[str],
    value: str | Sequence[str] | None = None,
) -> Figure:
    """Draw a sweep's means, with 95% intervals. Missing rows leave gaps.

    One parameter gives a curve. Two give curves, or a heat map if both have over four values.
    Further ones give a panel for each of their combinations.

    Parameters
    ----------
    frame : DataFrame
        What `sweep` returns.
    grid : dict or list of str
        The sweep's grid, or the names of the parameters to draw against.
    value : str or list of str, optional
        The columns to draw side by side. By default the score, and any built-in measures.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from mesa_rc import sweep
    >>> grid = {"n_units": [5, 10]}
    >>> plot_sweep(sweep("esn", grid, task="narma2", seeds=2), grid).axes[0].get_xlabel()
    'n_units'
    """
    values = _shown(frame, grid) if value is None else [value] if isinstance(value, str) else value
    for name in [*grid, *values]:
        if name not in frame:
            raise unknown("column", name, frame.columns)
    title = " on ".join(frame[["reservoir", "task"]].head(1).to_numpy().flat)
    if isinstance(grid, Mapping):
        points = product(*(map(plain, as_values(axis)) for axis in grid.values()))
        blanks = pd.DataFrame(points, columns=list(grid))  # points that may lack rows
        frame = pd.concat([blanks, frame], ignore_index=True)
    counts = {name: frame[name].nunique() for name in grid}
    x, by, rest = arrange(counts)
    if counts[x] == 1:
        title += f"\nOne point only: give {x} several values to see a curve"
    parts = list(frame.groupby(rest, sort=False)) if rest else [((), frame)]
    # A row of panels for each part if there are several of both, and otherwise about a square.
    n_panels = len(parts) * len(values)
    columns = len(values) if min(len(parts), len(values)) > 1 else math.ceil(math.sqrt(n_panels))
    rows = math.ceil(n_panels / columns)
    figure = new_figure(2 + 4.5 * columns, 1 + 3.2 * rows)
    firsts: dict[str, Axes] = {}
    for place, ((key, part), name) in enumerate(product(parts, values), 1):
        axes = figure.add_subplot(rows, columns, place, sharey=firsts.get(name))
        firsts.setdefault(name, axes)
        if by is not None and counts[by] > 4:
            means = frame.groupby(list(grid))[name].mean()
            draw_heat_map(axes, part, x, by, name, vmin=means.min(), vmax=means.max())
        else:
            draw_curves(axes, part, x, by, name)
        fixed = [f"{parameter} = {held}" for parameter, held in zip(rest, key, strict=True)]
        axes.set_title(literal(", ".join([name] * (len(values) > 1) + fixed)), fontsize="medium")
    figure.suptitle(literal(title))
    return figure


def _shown(frame: pd.DataFrame, grid: Iterable[str]) -> list[str]:
    """The score, and the built-in measures that the sweep took. Their columns follow `score`."""
    after = frame.columns[frame.columns.get_loc("score") :] if "score" in frame else []
    taken = [name for name in after if name.removeprefix("measured_") in MEASURES]
    return ["score", *(name for name in taken if name not in grid)]


def arrange(counts: dict[str, int]) -> tuple[str, str | None, list[str]]:
    """From each parameter's number of values, choose the x axis, the second one, and the rest."""
    x, *others = sorted(counts, key=lambda name: -counts[name])
    others = [name for name in others if counts[name] > 1]
    if (n_panels := math.prod(counts[name] for name in others[1:])) > MOST_PANELS:
        raise ValueError(f"the plot would need {n_panels:,} panels; the limit is {MOST_PANELS}")
    return x, others[0] if others else None, others[1:]


def _is_quantity(column: pd.Series) -> bool:
    return is_numeric_dtype(column) and not is_bool_dtype(column)


def _label(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else literal(value)
