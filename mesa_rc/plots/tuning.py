"""A tuning: how the trials improved, and which parameters mattered."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.ensemble import ExtraTreesRegressor

from mesa_rc.plots.figures import BLUE, GREY, VERMILION, literal, new_figure
from mesa_rc.search.space import Dimension
from mesa_rc.search.tuning.tuner import SIGNS, TuneResult

COLUMNS, MOST_PANELS = 4, 12


def plot_tuning(result: TuneResult) -> Figure:
    """Draw the progress of a tuning, each parameter's importance, and the trials against each.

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
    names = shares.index[:MOST_PANELS]
    n_rows = math.ceil(len(names) / COLUMNS)
    figure = new_figure(11, 3.4 + 2 * n_rows)
    halves = figure.add_gridspec(2, 1, height_ratios=[3.4, 2 * n_rows])
    above, below = map(figure.add_subfigure, (halves[0], halves[1]))
    progress, bars = above.subplots(1, 2, width_ratios=[3, 2])
    _draw_progress(progress, result)
    bars.barh([literal(name) for name in names[::-1]], shares[names[::-1]], color=BLUE)
    bars.set(title="What mattered", xlabel="share of the variation among the trials")
    for place, name in enumerate(names):
        axes = below.add_subplot(n_rows, COLUMNS, place + 1, sharey=progress)
        _draw_parameter(axes, result, name)
        axes.set_ylabel("" if place % COLUMNS else result.metric)
    return figure


def importances(result: TuneResult) -> pd.Series:
    """Each parameter's share, largest first, in a forest that predicts the trials' ranks."""
    trials = result.trials
    ranks = (SIGNS[result.metric] * trials[result.metric]).rank(na_option="bottom")
    forest = ExtraTreesRegressor(min_samples_leaf=3, random_state=0)
    forest.fit(trials[[*result.ranges]].rank(), ranks)
    return pd.Series(forest.feature_importances_, [*result.ranges]).sort_values(ascending=False)


def _draw_progress(axes: Axes, result: TuneResult) -> None:
    metric, sign = result.metric, SIGNS[result.metric]
    values = result.trials[metric].where(np.isfinite).set_axis(result.trials.index + 1)
    axes.plot(values, ".", color=GREY, alpha=0.5, label="a trial")
    best = sign * (sign * values).cummin().ffill()
    axes.plot(best, color=BLUE, drawstyle="steps-post", label="best so far")
    fresh = result.score if metric == "score" else result.scores[metric].mean()
    axes.axhline(fresh, color=VERMILION, linestyle="--", label=f"winner, fresh seeds: {fresh:.3g}")
    failed = f" ({values.isna().sum()} failed)" if values.hasnans else ""
    title = literal(f"{result.best.name} on {result.best.task}")
    axes.set(title=title, xlabel=f"trial{failed}", ylabel=metric)
    if metric != "score" and (values > 0).any():
        axes.set_yscale("log")
    axes.legend(fontsize="small")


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
