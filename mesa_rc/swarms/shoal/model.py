"""The shoal, its parameters and its Mesa model."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mesa_rc.parameters import parameter
from mesa_rc.swarms.declaring import agent_count, ticks_held
from mesa_rc.swarms.model import SwarmModel
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.shoal.agents import Fish

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))  # successive turns by it fill a disc evenly
HOME_AREA = 0.15  # for each fish; a fifth of its own area, so a group is pressed together
SETTLING_DRAG = 0.3


def sunflower(rank: NDArray[np.integer], area: float) -> NDArray[np.complex128]:
    """Give places x + iy that fill a disc evenly from its centre out, with this area for each."""
    return np.sqrt((rank + 0.5) * area / np.pi) * np.exp(1j * GOLDEN_ANGLE * rank)


class Shoal(Population):
    """A calm group of fish on the left, and a lively one on the right, out of its reach."""

    model: "ShoalModel"

    def start(self, n: int) -> dict[str, ArrayLike]:
        p, rng = self.model, self.rng
        n_calm, index = round(p.calm_share * n), np.arange(n)
        calm = index < n_calm
        rank = np.where(calm, index, index - n_calm)
        home = sunflower(rank, HOME_AREA)
        home += np.where(calm, -1, 1) * (1 + 0.3 * np.sqrt(n))
        quantile = rng.permutation(n_calm) / max(n_calm - 1, 1)
        return {
            "position": np.c_[home.real, home.imag] + rng.normal(0, 0.1, (n, 2)),
            "home_x": home.real,
            "home_y": home.imag,
            "mass": np.r_[p.heaviest ** (quantile**4), np.ones(n - n_calm)],  # most are near 1
            "separation": np.where(calm, p.calm_separation, p.lively_separation),
            "homing": np.where(calm, p.calm_homing, p.lively_homing * 0.5 ** rng.random(n)),
            "drag": np.where(calm, p.calm_drag, p.lively_drag * 0.5 ** rng.random(n)),
            "sensitivity": np.where(calm, p.calm_gain, p.lively_gain * 0.1 ** rng.random(n)),
            "bearing": rng.uniform(-np.pi, np.pi, n),
            "blend": rng.uniform(0, np.pi, n),
        }

    def settle(self, ticks: int) -> None:
        """Come to rest under an input of 0. Light, damped fish get there far sooner."""
        mass, drag = self.rows("mass").copy(), self.rows("drag").copy()
        self.rows("mass")[:], self.rows("drag")[:] = 1, np.maximum(drag, SETTLING_DRAG)
        self.move(np.zeros((1, 1)), ticks, ticks)
        self.rows("mass")[:], self.rows("drag")[:] = mass, drag


def _positive(default: float, description: str, high: float, usual: tuple[float, float]) -> Any:
    return parameter(default, description, 0, high, usual, log=True)


class ShoalModel(SwarmModel):
    """Fish that hold station. The calm ones ring like an elastic solid, and so remember.

    The lively ones swing widely and soon forget, and so give products of recent inputs.

    Examples
    --------
    >>> model = ShoalModel(inputs=[0.5, -1.0], rng=0)
    >>> model.run_model()
    >>> sum(fish.drag == model.calm_drag for fish in model.agents)
    55
    """

    name = "shoal"
    Agent = Fish
    edges, travels = "open", False
    width = height = None  # type: ignore[assignment]
    default_task = "memory+products"
    observation: ClassVar[Mapping[str, object]] = {
        "observe": "spatial",
        "n_kernels": 100,
        "kernel_scale": 0.14,
        "kernel_unit": "absolute",
    }

    n_agents = agent_count(100)
    hold = ticks_held(2, (1, 4))
    thrust = _positive(0.012, "The force with which a fish swims.", 10, (0.003, 0.1))
    calm_share = parameter(0.55, "Share of the fish that are calm.", 0, 1, (0.2, 0.8))
    calm_gain = _positive(0.003, "A calm fish's turn for an input of 1 (rad).", 100, (1e-4, 1))
    calm_separation = _positive(0.42, "Stiffness of a calm fish's contacts.", 1, (0.05, 0.6))
    calm_homing = _positive(0.015, "A calm fish's pull to its home.", 1, (0.003, 0.1))
    calm_drag = _positive(0.03, "Share of a calm fish's speed lost in a tick.", 1, (0.01, 0.3))
    heaviest = parameter(100.0, "The largest mass of a calm fish.", 1, 1e6, (1, 1000), log=True)
    lively_gain = _positive(1.3, "The most that a lively fish turns for 1 (rad).", 100, (0.1, 5))
    lively_separation = _positive(0.16, "Stiffness of a lively fish's contacts.", 1, (0.01, 0.3))
    lively_homing = _positive(0.45, "A lively fish's pull to its home, at most.", 2, (0.05, 1))
    lively_drag = _positive(0.8, "Share of a lively fish's speed lost, at most.", 1, (0.1, 1))
    settling = parameter(600, "Ticks in which the fish first come to rest.", 1, 10**5, (600, 600))
    used_to_build = (
        *("calm_share", "calm_gain", "calm_separation", "calm_homing", "calm_drag", "heaviest"),
        *("lively_gain", "lively_separation", "lively_homing", "lively_drag", "settling"),
    )

    def populate(self) -> None:
        Shoal(self, self.Agent, self.n_agents).settle(self.settling)
