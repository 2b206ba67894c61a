"""The small motions of a calm swarm, drawn large enough to be seen."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from mesa_rc.checks import Array
from mesa_rc.parameters import Parameters
from mesa_rc.plots.figures import ORANGE
from mesa_rc.plots.scene import Moment, Scene, around, portray
from mesa_rc.plots.ticker import Ticker
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.track import Track

AVERAGED = 30  # inputs, over which an agent's position gives its resting place
CALM = 0.2  # of the spacing; agents that stray less than this are magnified
SHOWN = 0.6  # of the spacing; how far they then seem to stray, at most
ROUNDING = 1e-13  # of a coordinate; less is no motion


class Magnifier:
    """Stretches each agent's displacement from its resting place, which follows any slow drift.

    It is made from the track of the next hundred inputs or so. Each agent has its own `gain`, since
    their motions may differ a thousandfold. Unless a quarter of the agents are calm, all gains are
    1 and the scene is `portray`'s own.
    """

    def __init__(self, track: Track) -> None:
        positions = np.stack([track.x, track.y], axis=2)
        self.gain, self._start = np.ones(track.x.shape[1]), positions[:AVERAGED].mean(axis=0)
        self.reset()
        if len(self._start) < 2 or not np.isfinite(positions).all():
            return
        self.spacing = np.median(KDTree(self._start).query(self._start, [2])[0])
        strays = []
        for row in positions:
            self.follow(row)
            strays.append(np.linalg.norm(row - self.rest, axis=1))
        self.reset()
        stray = np.quantile(strays, 0.9, axis=0)
        calm = (stray > ROUNDING * np.abs(self._start).max()) & (stray < CALM * self.spacing)
        if calm.mean() >= 0.25:
            gain = SHOWN * self.spacing / stray[calm]
            self.gain[calm] = gain - gain % 10 ** np.floor(np.log10(gain))  # to one digit

    def reset(self) -> None:
        self.rest = self._start

    def follow(self, positions: Array) -> None:
        """Take note of the (agents, 2) positions, once for each input."""
        if positions.shape == self.rest.shape:
            self.rest = self.rest + (positions - self.rest) / AVERAGED
        else:
            self.rest = positions.copy()

    def portray(self, population: Population, moment: Moment) -> Scene:
        """Draw calm agents as dots, each on a stem from its resting place."""
        if self.gain.max(initial=1) == 1 or not len(self.gain) == len(self.rest) == population.n:
            return portray(population, moment)
        added = (self.gain[:, None] - 1) * (moment.positions - self.rest)
        # An agent that really leaves its place must not be thrown out of the picture.
        added /= np.maximum(np.linalg.norm(added, axis=1, keepdims=True) / (2 * self.spacing), 1)
        shown = moment.positions + added
        layers = portray(population, moment._replace(positions=shown)).layers
        gains = " to ".join(f"{g:,.0f}" for g in np.unique([self.gain.min(), self.gain.max()]))
        label = f"motion, magnified {gains} times"
        stems = {"kind": "stems", "label": label, "colour": ORANGE}
        stems |= dict(zip(("from_x", "from_y", "x", "y"), [*self.rest.T, *shown.T], strict=True))
        dots = [layer | {"shape": "dot"} for layer in layers if layer["kind"] == "agents"]
        ground = [layer for layer in layers if layer["kind"] != "agents"]
        return Scene([*ground, stems, *dots], around(self.rest, 2 * self.spacing))


def portray_swarm(
    ticker: Ticker,
    magnifiers: Mapping[str, Magnifier],
    u: Array,
    input_range: Array,
    parameters: Parameters,
) -> Scene:
    """Put all species, as they are now, in one scene."""
    scenes = [
        magnifiers[name].portray(
            population, Moment(ticker.positions(name), u, input_range, parameters)
        )
        for name, population in ticker.populations.items()
    ]
    layers = [layer for scene in scenes for layer in scene.layers]
    return Scene(layers, around(np.vstack([scene.corners for scene in scenes]), 0))
