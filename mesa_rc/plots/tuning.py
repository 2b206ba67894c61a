"""A tuning: how the trials improved, and which parameters mattered."""

from typing import cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.ensemble import ExtraTreesRegressor

from mesa_rc.plots.figures import BLUE, GREEN, GREY, VERMILION, literal, new_figure
from mesa_rc.search.runs.scorer import Row
from mesa_rc.search.space import Dimension
from mesa_rc.search.tuning.landscape import SIGNS, Landscape
from mesa_rc.search.tuning.result import TuneResult

MOST_BARS, MOST_PANELS = 12, 4


def plot_tuning(result: TuneResult) -> Figure:
    """Draw the progress of a tuning, what mattered, and the trials against the first four.

    Parameters
    ----------
    result : TuneResult
        What `tune` returned.

    Examples
    --------
    >>> import mesa_rc
    >>> result = mesa_rc.tune("esn", "stm5", budget=5, n_units=5, vary=["leak_rate"])
    >>> len(plot_tuning(result).axes)
    3
    """
    shares = importances(result)
    names, drawn = shares.index[:MOST_BARS], shares.index[:MOST_PANELS]
    figure = new_figure(11, 5.6)
    halves = figure.add_gridspec(2, 1, height_ratios=[5, 3])
    above, below = map(figure.add_subfigure, (halves[0], halves[1]))
    progress, bars = above.subplots(1, 2, width_ratios=[5, 2])
    _draw_progress(progress, result)
    bars.barh([literal(name) for name in names[::-1]], shares[names[::-1]], color=BLUE)
    bars.set(title="What mattered", xlabel="share of the variation")
    for place, name in enumerate(drawn):
        axes = below.add_subplot(1, len(drawn), place + 1, sharey=progress)
        _draw_parameter(axes, result, name)
        axes.set_ylabel("" if place else result.metric)
        axes.tick_params(labelleft=not place)
    return figure


def importances(result: TuneResult) -> pd.Series:
    """Each parameter's share, largest first, in a forest that predicts the trials' results."""
    landscape = Landscape(result.ranges, result.metric)
    rows = cast(list[Row], result.trials.to_dict("records"))
    forest = ExtraTreesRegressor(min_samples_leaf=3, random_state=0)
    forest.fit(landscape.to_unit(rows), landscape.heights(rows))
    return pd.Series(forest.feature_importances_, [*result.ranges]).sort_values(ascending=False)


def _draw_progress(axes: Axes, result: TuneResult) -> None:
    metric, sign = result.metric, SIGNS[result.metric]
    values = result.trials[metric].where(np.isfinite).set_axis(result.trials.index + 1)
    searches, short = (result.trials[c].to_numpy() for c in ("search_number", "short_run"))
    for kind, colour, label in (short, GREY, "short run"), (~short, GREEN, "full run"):
        if kind.any():
            axes.plot(values[kind], ".", color=colour, alpha=0.5, label=label)
    # An independent search starts from nothing; elsewhere the line is the best of all so far.
    losses = sign * values
    best = sign * losses.groupby(searches).cummin().where(searches > 0, losses.cummin())
    for k, (_, line) in enumerate(best.groupby(np.diff(searches, prepend=0).astype(bool).cumsum())):
        label = "" if k else "best so far"
        axes.plot(line.ffill(), color=BLUE, drawstyle="steps-post", label=label)
    fresh = result.score if metric == "score" else result.scores[metric].median()
    axes.axhline(fresh, color=VERMILION, linestyle="--", label=f"winner, fresh seeds: {fresh:.3g}")
    failed = f" ({values.isna().sum()} failed)" if values.hasnans else ""
    title = literal(f"{result.best.name} on {result.best.task}")
    axes.set_title(title, pad=20)
    axes.set(xlabel=f"trial{failed}", ylabel=metric)
    if metric != "score" and (values > 0).any():
        axes.set_yscale("log")
    axes.legend(
        loc="lower center", bbox_to_anchor=(0.5, 0.98), fontsize="small", ncols=4, frameon=False
    )


def _draw_parameter(axes: Axes, result: TuneResult, name: str) -> None:
    span, values, best = result.ranges[name], result.trials[name], result.best.settings[name]
    if not isinstance(span, Dimension):
        values, best = values.map(literal), literal(best)
    elif span.log:
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.plot(values, result.trials[result.metric], ".", color=GREY, alpha=0.5, markersize=4)
    axes.axvline(best, color=VERMILION)
    axes.set_xlabel(literal(f"{name} = {best}"))
