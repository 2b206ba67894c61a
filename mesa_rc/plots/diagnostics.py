"""The four diagnostics, each on axes of its own or all in one figure."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mesa_rc.evaluation.capacity import Capacity
from mesa_rc.evaluation.diagnosis import Diagnosis
from mesa_rc.evaluation.response import CONVERGED, EchoState, StepResponse
from mesa_rc.plots.figures import BLUE, GREY, VERMILION, label_axes, literal, new_figure

FLOOR = 1e-12  # distances under this are rounding


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    label_axes(axes, title, x, y)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def draw_memory(axes: Axes, capacity: Capacity) -> None:
    curve, cutoff = capacity.memory_curve, capacity.products["cutoff"].iloc[0]
    shown = curve[: np.flatnonzero(curve > 2 * cutoff).max(initial=5) + 6]
    axes.fill_between(range(len(shown)), shown, color=BLUE, alpha=0.15)
    axes.plot(shown, "o-", color=BLUE, markersize=3)
    axes.axhline(cutoff, color=GREY, linestyle=":", label="cut-off, from shuffled targets")
    axes.set_ylim(-0.03, 1.03)
    axes.legend(frameon=False, fontsize="small")
    _label(axes, f"Memory capacity {capacity.memory:.2f}", "delay k", "recall of u(t − k)")


def draw_degrees(axes: Axes, capacity: Capacity) -> None:
    by_degree = capacity.by_degree
    colours = [BLUE if degree == 1 else VERMILION for degree in by_degree.index]
    axes.bar_label(axes.bar(by_degree.index, by_degree, color=colours), fmt="%.2f")
    axes.set_ylim(0, 1.12 * by_degree.max() or 1)
    title = f"Processing capacity {capacity.total:.2f}, of at most {capacity.n_features}"
    _label(axes, title, "degree", "capacity")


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
    """Draw the memory curve, the capacity by degree, the step response and the echo-state test.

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
    4
    """
    n_rows = 1 if diagnosis.step is None else 2
    figure = new_figure(10, 3.2 * n_rows)
    memory, degrees, *others = figure.subplots(n_rows, 2).flat
    draw_memory(memory, diagnosis.capacity)
    draw_degrees(degrees, diagnosis.capacity)
    if diagnosis.step and diagnosis.echo:
        draw_step(others[0], diagnosis.step)
        draw_echo(others[1], diagnosis.echo)
    figure.suptitle(literal(title))
    return figure
