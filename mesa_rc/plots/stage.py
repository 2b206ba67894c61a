"""A swarm on show, in a film or in the dashboard: moved tick by tick, and portrayed.

The small motions of a calm swarm are drawn large enough to be seen.
"""

import copy
import math

import numpy as np
from scipy.spatial import KDTree

from mesa_rc.checks import Array
from mesa_rc.plots.figures import ORANGE
from mesa_rc.plots.perspective import Viewpoint, project
from mesa_rc.plots.scene import Moment, Scene, around, lines, portray
from mesa_rc.reservoirs.swarm import SwarmReservoir
from mesa_rc.swarms.model import SwarmModel
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.track import Track, Tracks

LOOK_AHEAD = 100  # inputs, from which a calm swarm's magnification is chosen

AVERAGED = 30  # inputs, over which an agent's position gives its resting place
CALM = 0.2  # of the spacing; agents that stray less than this are magnified
SHOWN = 0.6  # of the spacing; how far they then seem to stray, at most
ROUNDING = 1e-13  # of a coordinate; less is no motion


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


class Roll:
    """The agents of a population at one time, so that their values can follow them later."""

    def __init__(self, population: Population) -> None:
        self.ids = population.ids()[0].copy()

    def carried(self, values: Array, population: Population, of_newborn: Array) -> Array:
        """Arrange the values that the agents had then in the order of those that live now."""
        if np.array_equal(ids := population.ids()[0], self.ids):
            return values
        _, then, now = np.intersect1d(self.ids, ids, assume_unique=True, return_indices=True)
        arranged = of_newborn.copy()
        arranged[now] = values[then]
        return arranged


class Ticker:
    """Does the work of `model.advance` for one input, in as many pieces as there are frames.

    `phase` goes from 0 to 1 over the input. Species with different holds keep in step by it.
    A model with a `step` of its own takes each input whole, and its agents glide to the result.
    """

    def __init__(self, model: SwarmModel) -> None:
        self.model, self.populations = model, model.populations
        self._whole = model.needs_steps()
        self._samples: dict[str, Track] = {}
        self.phase = 1.0
        self._ticks = {species: p.hold for species, p in self.populations.items()}
        self._before = {species: _places(p) for species, p in self.populations.items()}

    def begin(self) -> None:
        self.phase, self._ticks = 0.0, dict.fromkeys(self.populations, 0)

    def move_to(self, phase: float, u: Array) -> None:
        """Go on under the (D,) input."""
        self.phase = phase
        if self._whole:
            if not any(self._ticks.values()):
                self._before = {species: _places(p) for species, p in self.populations.items()}
                self._samples = dict(self.model.advance(u[None]))
                self._ticks = {species: p.hold for species, p in self.populations.items()}
            return
        for species, population in self.populations.items():
            goal = math.ceil(phase * population.hold)
            for stop in sorted({population.sample_tick, goal - 1, goal}):
                if self._ticks[species] < stop <= goal:
                    first, self._ticks[species] = self._ticks[species], stop
                    self._before[species] = _places(population)
                    track = population.move(u[None], stop, stop, first)
                    if stop == population.sample_tick:
                        self._samples[species] = track

    @property
    def tracks(self) -> Tracks:
        """Each species' latest sample, in the model's order."""
        return {species: self._samples[species] for species in self.populations}

    def positions(self, species: str) -> Array:
        """Place the agents part of the way through their latest tick, so that they glide."""
        population = self.populations[species]
        now, (roll, before) = population.agent_positions, self._before[species]
        stride = now - roll.carried(before, population, of_newborn=now)
        if population.torus:  # one that has crossed an edge does not glide over the arena
            stride[(np.abs(stride) > population.size / 2).any(axis=1)] = 0
        to_go = self._ticks[species] - self.phase * population.hold
        return now - to_go * stride / (population.hold if self._whole else 1)


def _places(population: Population) -> tuple[Roll, Array]:
    return Roll(population), population.agent_positions.copy()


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
    same_ids = track.ids is None or bool((track.ids == track.ids[0]).all())
    return same_ids and not np.isnan(track.x).any()
