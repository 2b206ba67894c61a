"""What the swarm's canvas shows, as layers of plain values and arrays.

Any population is drawn as arrows, within its arena or followed across its open plane. A function
registered with `portray` adds what is particular to one kind. In three dimensions the layers also
have `z`, until `perspective.project` flattens them.
"""

from collections.abc import Iterator
from functools import singledispatch
from itertools import cycle
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mesa_rc.checks import Array
from mesa_rc.compiled import kernel
from mesa_rc.engine.runtime.state import KIND
from mesa_rc.plots.figures import BLUE, COLOURS, GREEN, GREY, ORANGE, PINK, SKY, VERMILION
from mesa_rc.swarms.ants import agents as ant_rules
from mesa_rc.swarms.ants.model import Colony
from mesa_rc.swarms.boids.model import Flock
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.predator.model import Herd, PredatorModel
from mesa_rc.swarms.starlings.model import Murmuration
from mesa_rc.swarms.wave.model import Skein

type Layer = dict[str, Any]

MOST_CELLS = 300  # along a side of a trail's image
INK = "#1c2530"


class Moment(NamedTuple):
    """What a portrayal needs beside its population."""

    positions: Array  # (agents, 2 or 3), part of the way through a tick
    input: Array  # (D,)
    input_range: Array  # (2, D), of the task's signal
    parameters: Any  # the reservoir's
    field_peaks: dict[str, float]  # the highest value that each field has shown so far


class Scene(NamedTuple):
    """Layers from the back to the front, and the (2, 2 or 3) corners of what must be in view."""

    layers: list[Layer]
    corners: Array
    in_perspective: bool = False  # and so its x and y are not the arena's


def around(points: ArrayLike, margin: float) -> Array:
    """Find the lowest and highest corner of a box that holds the points."""
    points = np.asarray(points, float)
    return np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])


def count_agents(scene: Scene) -> int:
    """Count those that the legend names, which leaves out their shadows."""
    named = (layer for layer in scene.layers if layer["kind"] == "agents" and "label" in layer)
    return sum(len(layer["x"]) for layer in named)


def agents(
    population: Population,
    moment: Moment,
    label: str,
    colour: str,
    which: slice | NDArray[np.bool_] = slice(None),
) -> Layer:
    velocity = population.rows("velocity")[which]
    layer: Layer = {"kind": "agents", "label": label, "colour": colour}
    layer |= {"angle": np.arctan2(velocity[:, 1], velocity[:, 0])}
    if velocity.shape[1] == 3:
        speed = np.linalg.norm(velocity, axis=1, keepdims=True)
        layer["direction"] = velocity / np.where(speed > 0, speed, 1)
    return layer | _coordinates(moment.positions[which])


def discs(centres: ArrayLike, radius: float, label: str, colour: str) -> Layer:
    layer = {"kind": "discs", "label": label, "colour": colour, "radius": radius}
    return layer | _coordinates(np.atleast_2d(centres))


def lines(starts: Array, ends: Array, label: str, colour: str) -> Layer:
    layer = {"kind": "lines", "label": label, "colour": colour, "width": 2}
    return layer | _coordinates(starts, "from_") | _coordinates(ends)


def _coordinates(points: Array, prefix: str = "") -> Layer:
    return {prefix + axis: values for axis, values in zip("xyz", points.T, strict=False)}


def field(levels: Array, corners: np.ndarray, label: str, colour: str) -> Layer:
    """Make an image, with its top row first, of levels (x, y) from 0 to 255."""
    image = levels.T[::-1].astype(np.uint8)
    return {"kind": "field", "label": label, "colour": colour, "corners": corners, "levels": image}


def walls(population: Population) -> Layer:
    return {"kind": "arena", "corners": population.dimensions.T}


@singledispatch
def portray(population: Population, moment: Moment) -> Scene:
    kinds = population.state[KIND, : population.n]
    layers = [
        agents(population, moment, kind.__name__.lower(), COLOURS[k % len(COLOURS)], kinds == k)
        for k, kind in enumerate(population.kinds)
    ]
    corners = population.dimensions.T
    if population.arena.edges != "open":
        return Scene([walls(population), *_fields(population, moment), *layers], corners)
    if population.n:  # or else it has died out, and the view goes back to where it began
        corners = around(moment.positions, 0.05 * population.width)
    return Scene(layers, corners)


def _fields(population: Population, moment: Moment) -> Iterator[Layer]:
    """Image each field that the agents share.

    Its colour is full at its highest value so far, so a field that decays is seen to fade. It goes
    by the square root, so the faint rim of a diffusing plume shows beside its source.
    """
    shared = {name: f for name, f in population.fields.items() if not f.private}
    for (name, f), colour in zip(shared.items(), cycle((PINK, GREEN, ORANGE, SKY))):
        every = max(f.shape) // MOST_CELLS + 1
        values = np.maximum(f.levels[0, ::every, ::every] - f.ground[0], 0)
        peak = moment.field_peaks[name] = max(values.max(), moment.field_peaks.get(name, 0))
        corners = np.outer([0, f.field.cell], f.shape)
        yield field(255 * np.sqrt(values / (peak or 1)), corners, name, colour)


@portray.register
def _flock(flock: Flock, moment: Moment) -> Scene:
    senses = flock.rows("senses_input") > 0
    layers = [
        walls(flock),
        agents(flock, moment, "bird", BLUE, ~senses),
        agents(flock, moment, "input bird", VERMILION, senses),
        {"kind": "compass", "colour": VERMILION, "angles": moment.input},
    ]
    return Scene(layers, flock.dimensions.T)


def _by_heading(layer: Layer, low: float, high: float) -> Layer:
    """Colour agents from their own colour at the heading `low` to orange at `high`."""
    tint = {"tint": np.interp(layer["angle"], [low, high], [0, 1]), "tint_colour": ORANGE}
    return layer | tint | {"label": f"{layer['label']}, coloured by heading"}


@portray.register
def _murmuration(flock: Murmuration, moment: Moment) -> Scene:
    """Show the waves of turning, which are too slight to be read from the arrows alone."""
    birds = agents(flock, moment, "starling", BLUE)
    swing = 1.5 * np.sqrt(np.mean(birds["angle"] ** 2)) + 1e-3
    return Scene([_by_heading(birds, -swing, swing)], around(moment.positions, 1))


@portray.register
def _skein(skein: Skein, moment: Moment) -> Scene:
    """Follow the front of the file, where the readout looks."""
    p = moment.parameters
    order = np.argsort(-moment.positions[:, 0])
    front = moment.positions[order[: p.n_slopes + 4] if p.observe == "shape" else order]
    low, high = np.arctan(p.input_gain * moment.input_range.T[0])
    geese = _by_heading(agents(skein, moment, "goose", BLUE), low, high)
    geese["scale"] = 1.3 if len(front) < 40 else 1
    reach = np.abs(front - front.mean(axis=0)).max(axis=0) + 1.5
    layers = [discs(front[0], 0.9, "leader, which steers by the input", GREEN), geese]
    return Scene(layers, front.mean(axis=0) + np.outer([-1, 1], reach))


@portray.register
def _herd(herd: Herd, moment: Moment) -> Scene:
    """Look at the prey's home, from far enough to see wherever the predator goes."""
    p, model = moment.parameters, cast(PredatorModel, herd.model)
    model.take_input(moment.input, 0)
    reach = max(np.abs(moment.positions).max(), p.input_gain * np.abs(moment.input_range).max())
    layers = [
        discs(model.predators, p.predator_radius, "predator, at the input", VERMILION),
        discs(model.predators, 0, "", VERMILION),
        agents(herd, moment, "prey", BLUE),
    ]
    return Scene(layers, around([[0, 0]], 1.05 * reach))


@portray.register
def _colony(colony: Colony, moment: Moment) -> Scene:
    p, carrying = moment.parameters, colony.rows("carrying") > 0

    def food_at(angles: Array) -> Array:
        return colony.center + p.food_distance * np.column_stack([np.cos(angles), np.sin(angles)])

    food = food_at(moment.input)
    reach = food_at(np.linspace(moment.input_range.min(), moment.input_range.max(), 16))
    corners = around([colony.center, *food, *reach, *moment.positions], 40)
    layers = [
        walls(colony),
        *_trails(colony, corners),
        discs(colony.center, ant_rules.ARRIVAL_RADIUS, "nest", GREY),
        discs(food, ant_rules.ARRIVAL_RADIUS, "food", GREEN),
        agents(colony, moment, "ant", INK, ~carrying) | {"shape": "ant"},
        agents(colony, moment, "with food", GREEN, carrying) | {"shape": "ant"},
    ]
    return Scene(layers, np.clip(corners, 0, colony.size))


def _trails(colony: Colony, corners: Array) -> list[Layer]:
    """Image both pheromones, a little beyond where the ants go."""
    shared, trail = colony.model.pheromone.data, colony.fields["trail"]
    shared = shared.max(axis=2) if shared.ndim == 3 else shared  # without interaction
    cells = np.clip(corners / ant_rules.CELL + [[-20], [20]], 0, shared.shape).astype(int)
    (left, bottom), (right, top) = cells
    own = strongest(trail.levels[: colony.n], trail.ground, left, right, bottom, top)
    every, window = max(own.shape) // MOST_CELLS + 1, cells * ant_rules.CELL
    return [
        field(own[::every, ::every], window, "own trails", SKY),
        field(shared[left:right:every, bottom:top:every], window, "shared trail", PINK),
    ]


@kernel
def strongest(trail: Array, ground: Array, left: int, right: int, bottom: int, top: int) -> Array:
    """In a window of cells, find the highest concentration of any ant's own trail."""
    out = np.zeros((right - left, top - bottom))
    for ant in range(len(trail)):
        floor = ground[ant]
        for i in range(left, right):
            levels, highest = trail[ant, i, bottom:top], out[i - left]
            for j in range(len(levels)):
                highest[j] = max(highest[j], levels[j] - floor)
    return out
