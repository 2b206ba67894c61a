"""The flock of starlings, its parameters and its Mesa model."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mesa_rc.parameters import parameter
from mesa_rc.swarms.declaring import agent_count, ticks_held
from mesa_rc.swarms.model import SwarmModel
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.shoal.model import sunflower
from mesa_rc.swarms.starlings.agents import Starling

START_AREA = 0.7  # for each bird; about what it has once the flock has settled
SHAKING = 4.0  # the size of the random input under which it starts to settle


class Murmuration(Population):
    """Birds that start in an oval, all flying along x."""

    model: "StarlingsModel"

    def start(self, n: int) -> dict[str, ArrayLike]:
        p, rng = self.model, self.rng
        disc, stretch = sunflower(np.arange(n), START_AREA), np.sqrt(p.elongation)
        informed = rng.permutation(n) < p.informed_share * n
        return {
            "position": np.c_[disc.real * stretch, disc.imag / stretch]
            + rng.normal(0, 0.1, (n, 2)),
            "sensitivity": informed * rng.choice([-1, 1], n),
        }

    def settle(self, ticks: int) -> None:
        """Shake the flock hard, then ever less, and let it calm down.

        Like tapped sand, it then packs so well that the input seldom moves a bird to a new place,
        which would spoil a readout that was trained before.
        """
        n = -(-ticks // self.hold)
        strength = np.interp(np.arange(n) / n, [0.25, 0.75], [SHAKING, 0])
        self.move((strength * self.rng.uniform(-1, 1, n))[:, None], self.hold, self.hold)


def _positive(default: float, description: str, high: float, usual: tuple[float, float]) -> Any:
    return parameter(default, description, 0, high, usual, log=True)


class StarlingsModel(SwarmModel):
    """A travelling flock of identical birds, which remembers in waves of turning and of speed.

    Examples
    --------
    >>> model = StarlingsModel(n_agents=20, informed_share=0.25, inputs=[0.5, -1.0], rng=0)
    >>> model.run_model()
    >>> sum(bird.sensitivity != 0 for bird in model.agents)
    5
    """

    name = "starlings"
    Agent = Starling
    edges = "open"
    width = height = None  # type: ignore[assignment]
    default_task = "memory"
    observation: ClassVar[Mapping[str, object]] = {
        "observe": "spatial",
        "n_kernels": 100,
        "kernel_scale": 0.52,
    }

    n_agents = agent_count(200)
    hold = ticks_held(4, (1, 6))
    radius = parameter(1.455, "Range within which birds match each other.", 1, 100, (1.2, 2.5))
    alignment = _positive(1.35, "Pull to the neighbours' course.", 4, (0.3, 2))
    speed_matching = _positive(1.32, "Pull to the neighbours' speed.", 4, (0.3, 2))
    compass = _positive(0.247, "Pull to the course along x.", 4, (0.03, 1))
    cruising = _positive(0.195, "Pull to the cruising speed.", 4, (0.03, 1))
    drag = _positive(0.007, "Share of a turn or a surge that is lost in a tick.", 1, (0.003, 0.1))
    speed = _positive(0.22, "Cruising speed.", 10, (0.05, 0.6))
    separation = _positive(0.3, "Speed at which birds that overlap fully part.", 1, (0.1, 0.4))
    cohesion = _positive(0.6, "Drift to the flock's centre.", 10, (0.2, 2))
    elongation = parameter(1.6, "The flock's length over its width.", 0.01, 100, (1, 4), log=True)
    informed_share = parameter(0.4, "Share of the birds that sense the input.", 0, 1, (0.1, 1))
    input_gain = _positive(
        0.049, "Turn (rad per tick) and surge for an input of 1.", 100, (0.01, 0.2)
    )
    settling = parameter(
        2000, "Ticks in which the flock first takes shape.", 1, 10**5, (2000, 2000)
    )
    used_to_build = ("informed_share", "settling")

    def populate(self) -> None:
        Murmuration(self, self.Agent, self.n_agents).settle(self.settling)
