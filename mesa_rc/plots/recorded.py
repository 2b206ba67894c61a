"""Held-out predictions from a recording."""

from matplotlib.figure import Figure

from mesa_rc.plots.benchmark import draw_prediction
from mesa_rc.plots.figures import literal, new_figure
from mesa_rc.recordings.readout import Scored


def plot_recorded(scored: Scored) -> Figure:
    """Draw the first four targets."""
    shown = list(scored.predictions.items())[:4]
    figure = new_figure(9, 1 + 1.7 * len(shown))
    panels = figure.subplots(len(shown), squeeze=False)[:, 0]
    for axes, (name, prediction) in zip(panels, shown, strict=True):
        draw_prediction(axes, literal(name), prediction)
    panels[0].legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, frameon=False)
    return figure
