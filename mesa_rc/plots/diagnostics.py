"""The diagnostics, each on axes of its own or all in one figure."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mesa_rc.evaluation.diagnosis import Diagnosis
from mesa_rc.evaluation.measures import over_seeds
from mesa_rc.evaluation.ranks import N_COMMON, THRESHOLD, Ranks
from mesa_rc.evaluation.response import CONVERGED, EchoState, StepResponse
from mesa_rc.labels import with_spread
from mesa_rc.plots.figures import BLUE, GREY, VERMILION, label_axes, literal, new_figure

FLOOR = 1e-12  # distances under this are rounding


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    label_axes(axes, title, x, y)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def mean_and_margin(values: pd.Series, digits: int) -> str:
    """Write a row of `Diagnosis.intervals`. One seed has no margin."""
    return with_spread(values["mean"], values["margin"], digits)


def draw_memory(axes: Axes, diagnosis: Diagnosis) -> None:
    capacities = [one.capacity for one in (diagnosis, *diagnosis.repeats)]
    curve = over_seeds(pd.DataFrame([capacity.memory_curve for capacity in capacities]))
    cutoff = diagnosis.capacity.products["cutoff"].iloc[0]
    shown = curve.iloc[: np.flatnonzero(curve["mean"] > 2 * cutoff).max(initial=5) + 6]
    mean, margin = shown["mean"], shown["margin"]
    axes.fill_between(shown.index, mean - margin, mean + margin, color=BLUE, alpha=0.2, linewidth=0)
    axes.plot(mean, "o-", color=BLUE, markersize=3)
    axes.axhline(cutoff, color=GREY, linestyle=":", label="cut-off, from shuffled targets")
    axes.set_ylim(-0.03, 1.03)
    axes.legend(frameon=False, fontsize="small")
    memory = mean_and_margin(diagnosis.intervals.loc["memory_capacity"], 2)
    _label(axes, f"Memory capacity {memory}", "delay k", "recall of u(t − k)")


def draw_degrees(axes: Axes, diagnosis: Diagnosis) -> None:
    found = diagnosis.intervals
    degrees = found.loc["memory_capacity":"processing_capacity"].iloc[:-1]
    mean, margin = degrees["mean"], degrees["margin"].fillna(0)
    colours = [BLUE, *[VERMILION] * (len(mean) - 1)]
    bars = axes.bar(range(1, len(mean) + 1), mean, yerr=margin, color=colours)
    axes.bar_label(bars, fmt="%.2f")
    axes.set_ylim(0, 1.12 * (mean + margin).max() or 1)
    total = mean_and_margin(found.loc["processing_capacity"], 1 if diagnosis.repeats else 2)
    title = f"Processing capacity {total} of {diagnosis.capacity.n_features}"
    _label(axes, title, "degree", "capacity")


def draw_ranks(axes: Axes, ranks: Ranks) -> None:
    """Draw the singular values until they are well under the threshold."""
    order = np.arange(1, np.count_nonzero(ranks.kernel_values > THRESHOLD / 100) + 1)
    for values, colour, label in (
        (ranks.kernel_values, BLUE, "after different inputs"),
        (ranks.generalisation_values, VERMILION, f"after {N_COMMON} common inputs"),
    ):
        shown = np.maximum(values[: len(order)], FLOOR)
        axes.semilogy(order, shown, "o-", color=colour, markersize=2, label=label)
    axes.axhline(THRESHOLD, color=GREY, linestyle=":")
    axes.set_ylim(THRESHOLD / 100, 2)
    axes.legend(frameon=False, fontsize="small")
    title = f"Kernel rank {ranks.kernel}, generalisation rank {ranks.generalisation}"
    _label(axes, title, "direction", "singular value")


def draw_step(axes: Axes, step: StepResponse) -> None:
    """Draw the features that move most, from one row before the step."""
    settled = step.settling_time
    change = step.change[: None if settled is None else 2 * settled + 6]
    largest = np.argsort(-np.abs(change).max(axis=0))[:12]
    lines = np.vstack([np.zeros(len(largest)), change[:, largest]])
    axes.plot(range(-1, len(change)), lines, linewidth=1.2)
    if settled is not None:
        axes.axvline(settled, color=GREY, linestyle=":")
    verdict = "does not settle" if settled is None else f"settles at row {settled}"
    _label(axes, f"Step response: {verdict}", "rows after the step", "change of a feature")


def draw_echo(axes: Axes, echo: EchoState) -> None:
    time = echo.forgetting_time
    shown = echo.distance[: None if time is None else 3 * time + 10]
    axes.semilogy(np.maximum(shown, FLOOR), color=BLUE, linewidth=1.2)
    axes.axhline(CONVERGED, color=GREY, linestyle=":")
    verdict = "do not converge" if time is None else f"converge after {time} inputs"
    _label(axes, f"Echo state: two starts {verdict}", "common inputs", "distance (1 = unrelated)")


def plot_diagnosis(diagnosis: Diagnosis, title: str = "") -> Figure:
    """Draw the memory curve, the capacity by degree, the ranks, the step response and the echo.

    Parameters
    ----------
    diagnosis : Diagnosis
        What `diagnose` returns. That of a recording gives the first two plots.
    title : str

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from mesa_rc import diagnose
    >>> diagnosis = diagnose("esn", n_rows=400, max_delay=5, max_degree=2)
    >>> len(plot_diagnosis(diagnosis).axes)
    5
    """
    step, echo, ranks = diagnosis.step, diagnosis.echo, diagnosis.ranks
    figure = new_figure(12, 6.6) if step else new_figure(10, 3.2)
    axes = figure.subplot_mosaic("mmddrr;ssseee" if step else "md")
    draw_memory(axes["m"], diagnosis)
    draw_degrees(axes["d"], diagnosis)
    if step and echo and ranks:
        draw_ranks(axes["r"], ranks)
        draw_step(axes["s"], step)
        draw_echo(axes["e"], echo)
    if diagnosis.repeats:
        title += (
            f"\nCapacities are means over {len(diagnosis.repeats) + 1} seeds, with 95% intervals; "
            "the other panels show the first seed"
        )
    figure.suptitle(literal(title.strip()))
    return figure
