"""The observation protocol: a callable from a track to (T, F) features."""

from typing import ClassVar, Self

import numpy as np

from mesa_rc import parameters
from mesa_rc.checks import Array, Snapshot
from mesa_rc.compiled import Bound, kernel
from mesa_rc.swarms.track import Track


class AbsentAgents(ValueError):
    """An observation cannot do without the agents that are gone, or that went unseen."""


class Observation:
    """An observation that has a name. A subclass supplies `__call__`, and may declare more."""

    Parameters: ClassVar[type[parameters.Parameters]] = parameters.Parameters
    #: Whether `fit` must come first. A swarm then pays for a warm-up run.
    needs_fit = False
    #: False where the headings are all that it reads.
    needs_positions = True
    #: False where it reads no heading, so that none need be worked out.
    needs_headings = True
    #: Whether each agent has features of its own, which an absent one would leave empty.
    needs_every_agent = False

    def __init__(self, values: parameters.Parameters) -> None:
        self.parameters = values

    def fit(self, track: Track, rng: np.random.Generator) -> Self:
        """Adapt to a track that shows where the agents usually are."""
        return self

    def check_width(self, n_columns: int) -> None:
        """Refuse an input with more columns than the features could show."""

    def __call__(self, track: Track) -> Array:
        raise NotImplementedError

    def row_kernel(self) -> Bound | None:
        """Give a kernel for closed loops, if there is one.

        It maps x, y, vx and vy, as (4, 1, agents), and the (1, agents) headings into (1, F).
        """
        return None

    def snapshot(self) -> Snapshot:
        """Copy what `fit` has found, as plain arrays."""
        return {}

    def restore(self, snapshot: Snapshot) -> None:
        """Take over a snapshot, in place of `fit`."""


class Raw(Observation):
    """Each agent's heading."""

    needs_positions, needs_every_agent = False, True
    agents: Array | None = None  # who is in each place, as in the first row

    def __call__(self, track: Track) -> Array:
        ids = np.arange(track.heading.shape[1])[None] if track.ids is None else track.ids
        if self.agents is None and len(ids):
            self.agents = ids[0].copy()
        same = self.agents is None or (
            len(self.agents) == ids.shape[1] and (self.agents == ids).all()
        )
        if not same or np.isnan(track.heading).any():
            raise AbsentAgents(
                'observe="raw" has a feature for each agent, so agents cannot come and go; '
                'use observe="kde" or "spatial", which take any number'
            )
        return track.heading

    def row_kernel(self) -> Bound:
        return Bound(_copy_headings, ())


@kernel
def _copy_headings(sample: Array, headings: Array, out: Array) -> None:
    for agent in range(out.shape[1]):
        out[0, agent] = headings[0, agent]
