"""Draw docs/images/wave.png: the skein falls into file, and a turn travels down it."""

from pathlib import Path

import numpy as np

from mesa_rc.plots.figures import BLUE, GREY, VERMILION, new_figure, save_figure
from mesa_rc.swarms.wave.model import WaveModel

TURN = 40  # the tick of the turn that is followed
MOMENTS = {
    1: "Tick 1: a random start",
    TURN + 4: "3 ticks after a sharp turn",
    TURN + 17: "16 ticks after it",
}

if __name__ == "__main__":
    u = 0.5 * np.sin(np.arange(max(MOMENTS)) / 2.2)
    u[TURN] = 2.5
    track = WaveModel(rng=0).space.move(u[:, None], 1, 1)
    figure = new_figure(8, 4.8)
    panels = figure.subplots(len(MOMENTS), sharex=True)
    for axes, (tick, title) in zip(panels, MOMENTS.items(), strict=True):
        x, y, heading = track.x[tick - 1], track.y[tick - 1], track.heading[tick - 1]
        x, y = x - x.max(), y - y[x.argmax()]
        turning = np.isclose(track.vy[tick - 1], u[TURN])
        colours = np.where(turning, VERMILION, np.where(x > -25.5, BLUE, GREY))
        arrows = {"pivot": "mid", "scale": 48, "width": 0.004, "headlength": 6, "headwidth": 5}
        axes.quiver(x, y, np.cos(heading), np.sin(heading), color=colours, **arrows)
        middle = (y[x > -34].min() + y[x > -34].max()) / 2
        axes.set(xlim=(-34, 1), ylim=(middle - 3.2, middle + 3.2), yticks=[], aspect="equal")
        axes.set_title(title, loc="left", fontsize=10)
    panels[-1].set_xticks(range(-30, 1, 5), map(str, range(30, -1, -5)))
    panels[-1].set_xlabel("Places behind the front (blue geese are observed)")
    save_figure(figure, Path(__file__).parents[1] / "docs" / "images" / "wave.png")
