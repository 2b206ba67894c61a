"""A forecast after its history, beside its backtest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from mesa_rc.forecasting.backtest import FULL
from mesa_rc.forecasting.forecaster import Forecast
from mesa_rc.plots.figures import BLUE, GREY, ORANGE, literal, new_figure


def draw_forecast(axes: Axes, forecast: Forecast) -> None:
    """Draw the recent history, those backtests that do not overlap, and the forecast."""
    table = forecast.table
    history = forecast.history.tail(max(4 * len(table), 2 * max(forecast.seasons, default=0), 100))
    axes.plot(history.index, history, color=GREY, linewidth=1.2, label="history")
    free_until, label = table.index[0], "past forecasts"
    for run in reversed(forecast.past_forecasts):
        if history.index[0] <= run.index[0] and run.index[-1] < free_until:
            axes.plot(run.index, run, _style(run), color=ORANGE, label=label)
            free_until, label = run.index[0], "_"
    axes.plot(table.index, table["forecast"], _style(table), color=BLUE, label="forecast")
    share = f"{100 * forecast.level:g}% interval"
    axes.fill_between(
        table.index, table["lower"], table["upper"], color=BLUE, alpha=0.2, label=share
    )
    if isinstance(table.index, pd.DatetimeIndex):
        locator = AutoDateLocator(tz=table.index.tz)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz=table.index.tz))
    else:
        axes.set_xlabel(literal(table.index.name or "row"))
    axes.set_title(
        f"{literal(history.name)}: {forecast.describe_seasons()}", loc="left", fontsize="medium"
    )


def _style(rows: pd.Series | pd.DataFrame) -> str:
    return ".-" if len(rows) < 3 else "-"


def draw_backtest(axes: Axes, forecast: Forecast) -> None:
    errors = forecast.backtest["mae"][::-1]
    bars = axes.barh(errors.index, errors, color=np.where(errors.index == FULL, BLUE, GREY))
    axes.bar_label(bars, fmt="{:.4g}", padding=3, fontsize="small")
    axes.margins(x=0.3)
    axes.set_xticks([])
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.set_title("Backtest: mean absolute error", loc="right", fontsize="medium")


def plot_forecast(forecasts: Forecast | Sequence[Forecast]) -> Figure:
    """Show what `Forecaster.forecast` returns: one row for each forecast.

    Parameters
    ----------
    forecasts : Forecast, or a list of them

    Examples
    --------
    >>> from mesa_rc import Forecaster
    >>> figure = plot_forecast(Forecaster().fit([20, 30, 50, 40] * 5).forecast(4))
    """
    forecasts = [forecasts] if isinstance(forecasts, Forecast) else forecasts
    figure = new_figure(11.5, 0.8 + 3 * len(forecasts))
    panels = figure.subplots(len(forecasts), 2, squeeze=False, width_ratios=[4, 1])
    for (left, right), forecast in zip(panels, forecasts, strict=True):
        draw_forecast(left, forecast)
        draw_backtest(right, forecast)
    handles, labels = panels[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    return figure
