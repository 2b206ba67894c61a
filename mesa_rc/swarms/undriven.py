"""The twin behind undriven neighbours: a copy of a model that gets a constant input.

The engine's loop steps it along with the model. Only a model's own `step` needs more.
"""

from typing import Any

from mesa_rc.checks import Array
from mesa_rc.copying import duplicate
from mesa_rc.swarms.track import Track, Tracks


class Undriven:
    """Makes the twin of a `SwarmModel`, and lets that model's agents see the twin's."""

    def __init__(self, model: Any) -> None:
        self.twin = duplicate(model)
        self.twin._driven = True  # so that it neither reads the model's signal nor collects
        for species, population in model.populations.items():
            population.others = self.twin.populations[species]
            population.check_rule()
            population.separate_fields()

    def hold(self, row: Array) -> None:
        """Set the twin's input."""
        self.row = row
        self.twin.take_input(row, 0)

    def move(self, model: Any, inputs: Array) -> Tracks:
        """Move both by one input, in the middle of the twin's own `step` as of the model's."""
        twin, tracks = self.twin, dict[str, Track]()

        def move_both(own_inputs: Array) -> Tracks:
            twin.take_input(own_inputs[0], 0)  # its `step` may have changed the input
            tracks.update(model._move(inputs))
            return {name: p.track(*p.runner.samples()) for name, p in twin.populations.items()}

        twin._move = move_both
        try:
            twin.step()
        finally:
            del twin._move
            twin.take_input(self.row, 0)
        return tracks
