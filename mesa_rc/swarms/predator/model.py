"""The prey's parameters, their population and its Mesa model."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.checks import Array
from mesa_rc.parameters import parameter
from mesa_rc.swarms.declaring import agent_count
from mesa_rc.swarms.model import SwarmModel
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.predator.agents import Prey
from mesa_rc.swarms.track import Tracks
from mesa_rc.tasks import lorenz
from mesa_rc.tasks.trial import Trial

START_DENSITY = 4.0  # agents for each unit of area
N_FRAMES, TICKS_APART, SETTLING_FRAMES = 40, 20, 10  # of the warm-up


class Herd(Population):
    """Prey that start around their home at the origin."""

    def start(self, n: int) -> dict[str, ArrayLike]:
        side = np.sqrt(n / START_DENSITY)
        position = self.rng.uniform(-side / 2, side / 2, (n, 2))
        return {"position": position, "velocity": self.rng.standard_normal((n, 2))}


def _positive(default: float, description: str, usual: tuple[float, float]) -> Any:
    return parameter(default, description, 0, 1e6, usual, log=True)


class PredatorModel(SwarmModel):
    """Prey that flee from a predator, whose position (x, y) is the input (Lymburn et al. 2021).

    The published values are in models/predator-published.toml.

    Examples
    --------
    >>> model = PredatorModel(inputs=[[0.5, -1.0]], rng=0)
    >>> model.step()
    >>> model.predators
    array([[ 0.5, -1. ]])
    """

    name = "predator"
    Agent = Prey
    edges, travels, time_step = "open", False, 0.02
    width = height = None  # type: ignore[assignment]
    default_task = "lorenz"
    observation: ClassVar[Mapping[str, object]] = {
        "observe": "spatial",
        "kernel_scale": 0.3,
        "kernel_unit": "absolute",
    }

    n_agents = agent_count(200)
    separation_factor = _positive(0.15, "Weight of repulsion.", (0.05, 10))
    separation_radius = _positive(4.0, "Range of repulsion.", (1, 12))
    alignment_factor = _positive(0.01, "Weight of alignment.", (0.001, 1))
    alignment_radius = _positive(1.0, "Range of alignment.", (0.5, 10))
    homing_factor = _positive(6.0, "Weight of the pull to the origin.", (0.5, 20))
    friction = _positive(2.0, "Force for each unit of excess speed.", (0.005, 4))
    cruise_speed = parameter(
        0.0, "The speed that friction restores; at 0 it is a linear drag.", 0, 1e6, (0, 10)
    )
    predator_factor = _positive(22.0, "Weight of flight.", (0.1, 200))
    predator_radius = _positive(2.0, "Range of the predator.", (1, 10))
    input_gain = _positive(1.0, "The predator's position over the input.", (0.003, 4))

    @classmethod
    def defaults_for(cls, trial: Trial) -> Mapping[str, object]:
        return {"hold": trial.hold} if trial.hold else {}

    def populate(self) -> None:
        Herd(self, self.Agent, self.n_agents)

    def n_predators(self) -> int:
        return (len(self.input_row) + 1) // 2

    def predator(self, k: int) -> tuple[float, float]:
        """Predator k is at columns 2k and 2k + 1; a last column on its own moves it along x.

        Several predators each start from a place of their own, so that prey can tell them apart.
        """
        u, n = self.input_row, self.n_predators()
        x = self.input_gain * u[2 * k]
        y = self.input_gain * u[2 * k + 1] if 2 * k + 1 < len(u) else 0.0
        if n > 1:
            x += self.predator_radius * math.cos(math.tau * k / n)
            y += self.predator_radius * math.sin(math.tau * k / n)
        return x, y

    @property
    def predators(self) -> Array:
        """The (predators, 2) positions that the latest input stands for."""
        return np.array([self.predator(k) for k in range(self.n_predators())])

    def warm_up(self, rng: np.random.Generator, n_columns: int = 1) -> Tracks:
        """Frames of single ticks under a Lorenz predator, as published."""
        n_ticks = (SETTLING_FRAMES + N_FRAMES) * TICKS_APART
        path, twin = lorenz.positions(n_ticks, int(rng.integers(2**32))), self.twin().space
        frames = [np.array(twin.move(u, 1, 1)[:4])[:, -1] for u in path.reshape(-1, TICKS_APART, 2)]
        return {self.Agent.species: twin.track(*np.stack(frames[SETTLING_FRAMES:], axis=1))}
