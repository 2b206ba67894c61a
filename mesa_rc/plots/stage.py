"""A swarm on show, in a film or in the dashboard: moved tick by tick, and portrayed."""

import copy

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.plots.magnifier import Magnifier
from mesa_rc.plots.perspective import Viewpoint, project
from mesa_rc.plots.scene import Moment, Scene, around
from mesa_rc.plots.ticker import Ticker
from mesa_rc.reservoirs.swarm import SwarmReservoir

LOOK_AHEAD = 100  # inputs, from which a calm swarm's magnification is chosen


def require_few(n_agents: int, most: int, viewer: str) -> None:
    if n_agents > most:
        raise ValueError(f"{viewer} shows up to {most:,} agents, not {n_agents:,}")


class Stage:
    """Shows a swarm from its present state on. Move it with `ticker`, and portray it with `scene`.

    `inputs` (T, D) are those that it is about to get, and `input_range` (2, D) spans its task's.
    """

    def __init__(self, swarm: SwarmReservoir, inputs: Array, input_range: Array) -> None:
        self.swarm, self.input_range = swarm, input_range
        ahead = copy.deepcopy(swarm).model.advance(inputs[:LOOK_AHEAD])
        self.magnifiers = {species: Magnifier(track) for species, track in ahead.items()}
        self.reset()

    def reset(self) -> None:
        """Start again, once the swarm has been put back as it was."""
        self.ticker = Ticker(self.swarm.model)
        self._field_peaks: dict[str, float] = {}
        self._counts = {self.n_agents}
        for species, population in self.ticker.populations.items():
            self.magnifiers[species].reset(population)

    @property
    def n_agents(self) -> int:
        return sum(population.n for population in self.ticker.populations.values())

    def begin(self) -> None:
        """Get ready for the next input."""
        self.ticker.begin()
        for species, population in self.ticker.populations.items():
            self.magnifiers[species].follow(population)

    def scene(self, u: Array, viewpoint: Viewpoint) -> Scene:
        """Put all species, as they are now under the (D,) input, in one flat scene."""
        parts = []
        for species, population in self.ticker.populations.items():
            positions, p = self.ticker.positions(species), self.swarm.parameters
            moment = Moment(positions, u, self.input_range, p, self._field_peaks)
            parts.append(self.magnifiers[species].portray(population, moment))
        layers = [layer for part in parts for layer in part.layers]
        scene = Scene(layers, around(np.vstack([part.corners for part in parts]), 0))
        if scene.corners.shape[1] == 3:
            scene = project(scene, viewpoint)
        self._counts.add(n := self.n_agents)
        if len(self._counts) > 1 or not n:
            text = f"now {n:,} agent{'s' * (n > 1)}" if n else "the swarm has died out"
            scene.layers.append({"kind": "note", "text": text})
        return scene
