"""The skein, its parameters and its Mesa model."""

from mesa_rc.checks import Array
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.swarms.model import BROAD_KERNELS, SwarmModel, SwarmParameters, agent_count, ticks_held
from mesa_rc.swarms.population import OpenPlane, Population
from mesa_rc.swarms.track import Track
from mesa_rc.swarms.wave import rules
from mesa_rc.swarms.wave.agents import Goose

# The geese start in a strip this wide, and this long for each goose: dense enough that each
# sees the next.
START_WIDTH, START_LENGTH = 4.0, 0.25


class SkeinParameters(Parameters):
    """Lengths are in places: the ground that a leader gains in one tick."""

    input_gain: float = parameter(
        1.0, "A leader's sideways speed for an input of 1.", 0, 1e6, (0.1, 3)
    )
    steering: float = parameter(
        1.0, "Share of the sideways gap to the goose ahead that is closed in a tick.", 0, 1
    )
    vision: float = parameter(10.0, "How far a goose sees, in places.", 0, 1000, (0, 20))
    max_speed: float = parameter(4.0, "A goose's top speed, in places per tick.", 1, 1000, (1, 10))


class Skein(OpenPlane):
    """Geese that migrate along x, and fall into single file from a random start."""

    agent_class = Goose

    def __init__(self, model: SwarmModel, *, n_agents: int, hold: int) -> None:
        super().__init__(model, n_agents=n_agents, hold=hold)
        self.constants = SkeinParameters.constants(model.parameters)
        strip = [START_LENGTH * n_agents, START_WIDTH]
        self.agent_positions[:] = strip * (self.rng.random((n_agents, 2)) - 0.5)

    def check_width(self, n_columns: int) -> None:
        if n_columns > 1 and n_columns >= len(self.active_agents):
            raise ValueError(
                f"the input has {n_columns} columns, and each takes a place in the file; "
                f"raise n_agents to {n_columns + 1} or more, or use the reservoir esn"
            )

    def move(self, inputs: Array, ticks: int, sample: int) -> Track:
        """Give each of the input's columns `ticks` ticks, in turns of one."""
        n_columns = inputs.shape[1]
        return super().move(inputs, n_columns * ticks, n_columns * sample)

    def rule(self, inputs: Array, ticks: int, sample: int, noise: Array, out: Array) -> None:
        geese = rules.Geese(self.agent_positions, self.rows("velocity"))
        rules.fly(geese, self.constants, inputs, ticks, sample, noise, out)


class WaveParameters(SkeinParameters, SwarmParameters):
    n_agents: int = agent_count(80)
    hold: int = ticks_held(1, (1, 4))


class WaveModel(SwarmModel):
    """A skein of geese whose leader steers by the input, so that turns travel down the file."""

    name = "wave"
    Parameters = WaveParameters
    observation = BROAD_KERNELS | {"observe": "shape"}

    def populate(self) -> list[Population]:
        return [Skein(self, n_agents=self.parameters.n_agents, hold=self.parameters.hold)]
