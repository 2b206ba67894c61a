"""A worm's path over the error surface, after Fig. 6 of Abdulrasool and Abbas."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator
from numpy.typing import ArrayLike
from scipy.interpolate import RBFInterpolator

from mesa_rc.checks import Array
from mesa_rc.plots.figures import BLUE, GREY, PINK, VERMILION, literal, new_figure
from mesa_rc.search.space import Dimension, Point
from mesa_rc.search.worm.result import WormResult

GRID = 70
MAX_MAPS = 4
OUTLINE = [patheffects.withStroke(linewidth=3, foreground="white")]
STAR: dict[str, Any] = {"marker": "*", "ms": 17, "color": PINK, "mec": "black", "ls": ""}


def plot_worm(
    result: WormResult, *, error_name: str = "error", surface: Callable[..., float] | None = None
) -> Figure:
    """Draw a search, finished or not: where the worm went, and the error of each evaluation.

    With more than two dimensions, the size is drawn against each of the first four others.

    Parameters
    ----------
    result : WormResult
        What `worm_search` or `ReservoirSearch.run` returns.
    error_name : str
        The label of the errors.
    surface : callable, optional
        The objective, if it is cheap enough to compute the background of a search in two
        dimensions. By default that is interpolated between the evaluations.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from mesa_rc import worm_search
    >>> result = worm_search(lambda size, connectivity: 1 / size, target=0.05, budget=8, rng=0)
    >>> plot_worm(result).axes[0].get_xlabel()
    'size'
    """
    dimensions = result.space.dimensions
    size = dimensions[result.space.size_axis]
    others = [d for d in dimensions if d is not size][:MAX_MAPS]
    n_maps = max(len(others), 1)
    figure = new_figure(4.4 * (n_maps + 1) + 1, 4.4)
    *maps, history = figure.subplots(1, n_maps + 1)
    figure.suptitle(literal(result), fontsize=10, wrap=True)
    errors = np.array([e.worst_error for e in result.evaluations])
    shown = np.append(errors[np.isfinite(errors)], result.target)
    scale = LogNorm if shown.min() > 0 and shown.max() > 10 * shown.min() else Normalize
    colours = ScalarMappable(scale(shown.min(), shown.max()), "viridis_r")
    label = literal(error_name)

    for axes, other in zip(maps, others, strict=False):
        _draw_map(axes, result, errors, size, other, colours)
    if len(dimensions) == 1:
        _draw_errors(maps[0], result, [e.point[size.name] for e in result.evaluations], colours)
        _scale_axis(maps[0], "x", size)
        maps[0].set_ylabel(label)
    else:
        figure.colorbar(colours, ax=maps[-1], label=label)
        if len(dimensions) == 2 and result.evaluations:
            _draw_surface(maps[0], result, errors, colours, surface)
    _draw_errors(history, result, list(range(1, len(errors) + 1)), colours)
    history.set(xlabel="evaluation", ylabel=label)
    history.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(*history.get_legend_handles_labels(), loc="outside lower right", ncols=4)
    return figure


def _scale_axis(axes: Axes, which: str, dimension: Dimension) -> None:
    axes.set(**{f"{which}label": literal(dimension.name)})
    if dimension.log:
        axes.set(**{f"{which}scale": "log"})
        axis = getattr(axes, f"{which}axis")
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.4)))


def _draw_map(
    axes: Axes,
    result: WormResult,
    errors: Array,
    across: Dimension,
    up: Dimension,
    colours: ScalarMappable,
) -> None:
    def place(points: list[Point]) -> Array:
        return np.array([[point[d.name] for point in points] for d in (across, up)], dtype=float)

    _scale_axis(axes, "x", across)
    _scale_axis(axes, "y", up)
    if not result.evaluations:
        axes.set(xlim=(across.low, across.high), ylim=(up.low, up.high))
        return
    probed, finite = place([e.point for e in result.evaluations]), np.isfinite(errors)
    shades = colours.to_rgba(errors[finite]) if finite.any() else None
    x, y = probed[:, finite]
    axes.scatter(x, y, c=shades, s=28, edgecolors="white", zorder=4)
    axes.plot(*probed[:, ~finite], "x", color=VERMILION, zorder=4)
    for path in result.paths:
        axes.plot(*place(list(path)), color="black", lw=1.4, path_effects=OUTLINE, zorder=3)
        axes.plot(*place(list(path[:1])), "s", color="black", mec="white", ms=9, zorder=3)
    axes.plot(*place([result.best]), zorder=5, **STAR)


def _draw_surface(
    axes: Axes,
    result: WormResult,
    errors: Array,
    colours: ScalarMappable,
    surface: Callable[..., float] | None,
) -> None:
    """Fill the part of a plane that the worm has seen, and mark the target's contour."""
    space = result.space
    probed = space.to_unit([e.point for e in result.evaluations])
    seen = np.vstack([probed, space.to_unit([path[0] for path in result.paths])])
    low, high = np.maximum(seen.min(0) - 0.05, 0), np.minimum(seen.max(0) + 0.05, 1)
    units = np.stack(np.meshgrid(*np.linspace(low, high, GRID).T), -1).reshape(-1, 2)
    points = space.from_unit(units)
    order = (space.size_axis, 1 - space.size_axis)
    x, y = (np.reshape([p[space.names[i]] for p in points], (GRID, GRID)) for i in order)
    forbidden = np.array([space.forbids(point) for point in points])
    finite = np.isfinite(errors)
    heights = np.full(len(points), np.nan)
    if surface is not None:
        heights[~forbidden] = [surface(**points[i]) for i in np.flatnonzero(~forbidden)]
        heights = _share(colours, heights)
    elif finite.sum() > 2:
        known = _share(colours, errors[finite])
        heights[~forbidden] = RBFInterpolator(probed[finite], known, kernel="linear")(
            units[~forbidden]
        )
    heights = np.ma.masked_invalid(heights.reshape(GRID, GRID))
    axes.set_facecolor("#e8e8e8")
    if heights.count():
        levels = np.linspace(0, 1, 21)
        axes.contourf(x, y, heights, levels, cmap=colours.cmap, extend="both", zorder=1)
        target = _share(colours, [result.target])[0]
        if heights.min() < target < heights.max():
            axes.contour(x, y, heights, [target], colors=VERMILION, linestyles="--", zorder=2)
    notes = ["grey: forbidden"] * forbidden.any().item() + ["dashed: target", "square: start"]
    axes.set_title("interpolated; " * (surface is None) + ", ".join(notes), size=8)
    axes.use_sticky_edges = False
    axes.margins(0.03)


def _share(colours: ScalarMappable, errors: ArrayLike) -> Array:
    """Where errors lie on the colour scale, from 0 to 1."""
    return np.ma.filled(colours.norm(np.asarray(errors)), np.nan)


def _draw_errors(
    axes: Axes, result: WormResult, positions: list[float], colours: ScalarMappable
) -> None:
    if isinstance(colours.norm, LogNorm):
        axes.set_yscale("log")
    axes.axhline(result.target, color=VERMILION, ls="--", label="target")
    frame = result.to_frame()
    axes.plot(positions, frame["error"], "o", color=BLUE, ms=5, label="evaluation")
    if frame["confirmed_error"].notna().any():
        axes.plot(positions, frame["confirmed_error"], "D", color=GREY, ms=5, label="confirmation")
    if result.evaluations:
        at = positions[result.evaluations.index(result.winner)]
        axes.plot(at, result.error, label="winner" if result.found else "closest", zorder=1, **STAR)
