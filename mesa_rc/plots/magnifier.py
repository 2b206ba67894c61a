"""The small motions of a calm swarm, drawn large enough to be seen."""

import numpy as np
from scipy.spatial import KDTree

from mesa_rc.plots.figures import ORANGE
from mesa_rc.plots.scene import Moment, Scene, around, lines, portray
from mesa_rc.plots.ticker import Roll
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
        positions = track.position.swapaxes(1, 2)
        self._gains, self._start = np.ones(track.x.shape[1]), positions[:AVERAGED].mean(axis=0)
        if len(self._start) < 2 or not _keeps_its_agents(track):
            return
        self.spacing = np.median(KDTree(self._start).query(self._start, [2])[0])
        rest, strays = self._start, []
        for row in positions:
            rest = rest + (row - rest) / AVERAGED
            strays.append(np.linalg.norm(row - rest, axis=1))
        stray = np.quantile(strays, 0.9, axis=0)
        calm = (stray > ROUNDING * np.abs(self._start).max()) & (stray < CALM * self.spacing)
        if calm.mean() >= 0.25:
            gain = SHOWN * self.spacing / stray[calm]
            self._gains[calm] = gain - gain % 10 ** np.floor(np.log10(gain))  # to one digit

    @property
    def magnifies(self) -> bool:
        return bool(self._gains.max(initial=1) > 1)

    def reset(self, population: Population) -> None:
        """Start on the agents as they were when the track began."""
        if len(self._start) != population.n:  # their number changed before its first row
            self._gains = np.ones(population.n)
        self._roll, self.gain, self.rest = Roll(population), self._gains, self._start

    def follow(self, population: Population) -> None:
        """Take note of the positions, once for each input."""
        if self.magnifies:
            self._keep_up(population)
            self.rest = self.rest + (population.agent_positions - self.rest) / AVERAGED

    def _keep_up(self, population: Population) -> None:
        """An agent that was born since rests where it is, and is not magnified."""
        self.gain = self._roll.carried(self.gain, population, np.ones(population.n))
        self.rest = self._roll.carried(self.rest, population, population.agent_positions)
        self._roll = Roll(population)

    def portray(self, population: Population, moment: Moment) -> Scene:
        """Draw calm agents as dots, each on a stem from its resting place."""
        if not (self.magnifies and population.n):
            return portray(population, moment)
        self._keep_up(population)
        added = (self.gain[:, None] - 1) * (moment.positions - self.rest)
        # An agent that really leaves its place must not be thrown out of the picture.
        added /= np.maximum(np.linalg.norm(added, axis=1, keepdims=True) / (2 * self.spacing), 1)
        shown = moment.positions + added
        layers = portray(population, moment._replace(positions=shown)).layers
        gains = " to ".join(f"{g:,.0f}" for g in np.unique([self.gain.min(), self.gain.max()]))
        stems = lines(self.rest, shown, f"motion, magnified {gains} times", ORANGE)
        dots = [layer | {"shape": "dot"} for layer in layers if layer["kind"] == "agents"]
        ground = [layer for layer in layers if layer["kind"] != "agents"]
        return Scene([*ground, stems, *dots], around(self.rest, 2 * self.spacing))


def _keeps_its_agents(track: Track) -> bool:
    return not np.isnan(track.x).any() and (track.ids is None or (track.ids == track.ids[0]).all())
