"""What all figures share: colours, a canvas, and saving."""

import io
import os
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mesa_rc.atomic import named_like, writable, write_atomically
from mesa_rc.checks import unknown

# Okabe and Ito's palette, which stays distinct under colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PINK, SKY = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#777777"
FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp", "eps", "tiff")
IMAGE_FILE = named_like("an image", *(f".{suffix}" for suffix in FORMATS))


class NotebookFigure(Figure):
    """A figure that a notebook shows without pyplot, which would keep it alive for ever."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """Make an empty figure; the size is in inches."""
    return NotebookFigure(figsize=(width, height), dpi=110, layout="constrained")


def label_axes(axes: Axes, title: str, x: str, y: str = "", **properties: object) -> None:
    """Give a panel its title, its axes' labels and any other properties, such as limits."""
    axes.set_title(title, loc="left", fontsize="medium")
    axes.set(xlabel=x, ylabel=y, **properties)


def literal(text: object) -> str:
    """Keep matplotlib from reading a user's text as mathematics."""
    return str(text).replace("$", r"\$")


def figure_path(path: str | os.PathLike[str]) -> Path:
    """Check, before long work, that a figure could be saved at `path`."""
    if (suffix := Path(path).suffix[1:]).lower() not in FORMATS:
        raise unknown("image extension", suffix, FORMATS)
    return writable(path, IMAGE_FILE)


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    path = figure_path(path)
    with write_atomically(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower())
