"""One input's hold, shown a little at a time."""

import math

import numpy as np

from mesa_rc.checks import Array
from mesa_rc.swarms.model import SwarmModel
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.track import Track, Tracks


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
