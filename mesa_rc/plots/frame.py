"""One frame of an animation: a swarm's scene beside its input and its prediction."""

from collections.abc import Iterator

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle
from PIL import Image

from mesa_rc.checks import Array
from mesa_rc.evaluation.metrics import Prediction
from mesa_rc.plots.figures import BLUE, COLOURS, GREY, VERMILION, literal
from mesa_rc.plots.scene import INK, Layer, Scene, count_agents

INCHES = 9.6  # the width at any resolution, so that the layout stays the same
ARROWHEAD = np.array([1, -0.8 + 0.62j, -0.4, -0.8 - 0.62j])
DOT = 0.55 * np.exp(2j * np.pi * np.arange(12) / 12)
MARKERS = {"agents": ">", "ant": ">", "dot": ".", "discs": "o", "field": "s", "lines": "_"}
SHADE = "#f1f1f1"


class Frames:
    """Draws what stays the same once, and the rest for each frame.

    `inputs` (T, D) and `shown`, with arrays of shape (T,), hold the rows that are played.
    """

    def __init__(
        self, size: tuple[int, int], inputs: Array, shown: Prediction, title: str, caption: str
    ) -> None:
        # The half pixel keeps the canvas from rounding down.
        dpi = size[0] / INCHES
        self.figure = Figure((np.array(size) + 0.5) / dpi, dpi, facecolor="white")
        self.canvas = FigureCanvasAgg(self.figure)
        points = min(16, 1100 / (len(title) + 1))  # so that it fits
        self.figure.text(0.02, 0.935, literal(title), size=points, color=INK, weight="bold")
        self.swarm = self.figure.add_axes((0.02, 0.11, 0.5, 0.79), animated=True)
        self.swarm.tick_params(length=0, labelleft=False, labelbottom=False)
        self.swarm.grid(color=SHADE)
        self.swarm.set_axisbelow(True)
        above, below = self._chart(0.59, 0.25, "Input"), self._chart(0.13, 0.33, caption)
        # Row t is applied from time t - 1 to t, and its output is read at the end.
        self.inputs, self.output = np.vstack([inputs[:1], inputs]), shown.output
        self.time = np.arange(len(self.inputs))
        steps = "default" if is_smooth(inputs) else "steps-pre"
        above.set_prop_cycle(color=[VERMILION, *COLOURS[2:]])
        self.signals = above.plot(self.inputs[:, :5], drawstyle=steps, animated=True)
        below.plot(self.time[1:], shown.target, color=GREY, alpha=0.4, lw=4, label="target")
        (self.guess,) = below.plot(
            self.time[1:], shown.output, color=BLUE, marker="o", markevery=[-1], label="prediction"
        )
        below.legend(loc="lower right", bbox_to_anchor=(1.02, -0.37), ncols=2, frameon=False)
        below.set_xlabel("held-out row", loc="left", labelpad=8)
        self.guess.set_animated(True)
        for chart in (above, below):
            chart.set_xlim(0, 1.02 * len(inputs))
        self.background: object = None
        self.labels: list[str] | None = None  # those in the background's legend
        self.unit = 0.0  # the length of a pixel in the arena

    def draw(self, scene: Scene, time: float) -> Image.Image:
        """Show the moment at which `time` rows have been applied."""
        named = [layer for layer in scene.layers if layer.get("label")]
        if (labels := [layer["label"] for layer in named]) != self.labels:  # as when a kind is born
            self.labels = labels
            self._set_legend(named)
            self.swarm.axis(not scene.in_perspective)
            self.canvas.draw()
            self.background = self.canvas.copy_from_bbox(self.figure.bbox)
        self.canvas.restore_region(self.background)
        pixels = np.array(self.swarm.bbox.size)
        # The view widens at once and narrows slowly, so that it does not pump.
        self.unit = max(*np.ptp(scene.corners, axis=0) / pixels, 0.995 * self.unit, 1e-12)
        x, y = (scene.corners.mean(axis=0) + np.outer([-0.5, 0.5], self.unit * pixels)).T
        self.swarm.set(xlim=x, ylim=y)
        count = count_agents(scene)
        size = self.unit * pixels[0] * np.clip(0.17 / max(count, 1) ** 0.5, 0.004, 0.018)
        painted = [artist for layer in scene.layers for artist in self._paint(layer, size)]
        begun, done = int(np.ceil(time)) + 1, int(time)
        for line, column in zip(self.signals, self.inputs.T, strict=False):
            line.set_data(np.minimum(self.time[:begun], time), column[:begun])
        self.guess.set_data(self.time[1 : done + 1], self.output[:done])
        for artist in [self.swarm, *self.signals] + [self.guess] * bool(done):
            self.figure.draw_artist(artist)
        for artist in painted:
            artist.remove()
        return Image.fromarray(np.asarray(self.canvas.buffer_rgba())).convert("RGB")

    def _chart(self, bottom: float, height: float, title: str) -> Axes:
        chart = self.figure.add_axes((0.585, bottom, 0.4, height))
        chart.set_title(literal(title), loc="left", size=12, color=INK)
        chart.spines[["top", "right"]].set_visible(False)
        chart.locator_params(nbins=4)
        chart.locator_params("x", integer=True)
        return chart

    def _set_legend(self, layers: list[Layer]) -> None:
        self.figure.legends.clear()
        keys = []
        for layer in layers:
            marker = MARKERS[layer.get("shape") or layer["kind"]]
            label = literal(layer["label"])
            keys.append(Line2D([], [], ls="", marker=marker, color=layer["colour"], label=label))
        tight = {"handletextpad": 0, "columnspacing": 0.6, "labelspacing": 0.2, "frameon": False}
        columns = max(-(-len(keys) // 2), 2)
        self.figure.legend(
            handles=keys, loc="upper left", bbox_to_anchor=(0.01, 0.115), ncols=columns, **tight
        )

    def _paint(self, layer: Layer, size: float) -> Iterator[Artist]:
        axes, colour = self.swarm, layer.get("colour", INK)
        match layer["kind"]:
            case "arena":
                low, high = layer["corners"]
                axes.set_facecolor(SHADE)
                yield axes.add_artist(Rectangle(low, *(high - low), facecolor="white", zorder=0))
            case "agents":
                outline = DOT if layer.get("shape") == "dot" else ARROWHEAD
                turned = np.outer(layer.get("scale", 1) * np.exp(1j * layer["angle"]), outline)
                z = (layer["x"] + 1j * layer["y"])[:, None] + size * turned
                if "tint" in layer:
                    ramp = LinearSegmentedColormap.from_list("", [colour, layer["tint_colour"]])
                    colour = ramp(layer["tint"])
                arrows = PolyCollection(list(np.dstack([z.real, z.imag])), facecolors=colour, lw=0)
                yield axes.add_collection(arrows, autolim=False)
            case "lines":
                ends = np.column_stack([layer[k] for k in ("from_x", "from_y", "x", "y")])
                look = {"colors": colour, "linewidths": 0.75 * layer["width"], "zorder": 1}
                lines = LineCollection(list(ends.reshape(-1, 2, 2)), **look)
                yield axes.add_collection(lines, autolim=False)
            case "names":
                for x, y, text in zip(layer["x"], layer["y"], layer["texts"], strict=True):
                    yield axes.text(x, y, text, color=GREY, ha="center", va="center")
            case "note":
                yield axes.text(1, 1.015, layer["text"], ha="right", transform=axes.transAxes)
            case "discs":
                radius, fill = max(layer["radius"], size / 2), to_rgba(colour, 0.22)
                for centre in zip(layer["x"], layer["y"], strict=True):
                    yield axes.add_artist(Circle(centre, radius, facecolor=fill, edgecolor=colour))
            case "field":
                image = np.full((*layer["levels"].shape, 4), to_rgba(colour))
                image[..., 3] = 0.8 * layer["levels"] / 255
                extent = tuple(layer["corners"].T.flat)
                yield axes.imshow(image, extent=extent, aspect="auto", zorder=1)
            case "compass":
                style = {"color": colour, "transform": axes.transAxes}
                for z in 0.08 * np.exp(1j * layer["angles"]):
                    x, y = 0.08 - z.real / 2, 0.91 - z.imag / 2
                    yield axes.arrow(
                        x, y, z.real, z.imag, width=0.008, length_includes_head=True, **style
                    )
                yield axes.text(0.08, 0.83, "input", ha="center", **style)


def is_smooth(inputs: Array) -> bool:
    """Whether the first column changes little from row to row."""
    return len(inputs) > 2 and Prediction(inputs[1:, 0], inputs[:-1, 0]).correlation > 0.9
