"""The skein, its parameters and its Mesa model."""

from numpy.typing import ArrayLike

from mesa_rc.parameters import parameter
from mesa_rc.swarms.declaring import agent_count, ticks_held
from mesa_rc.swarms.model import BROAD_KERNELS, SwarmModel
from mesa_rc.swarms.population import Population
from mesa_rc.swarms.runner import Span
from mesa_rc.swarms.wave.agents import Goose

# The geese start in a strip this wide, and this long for each goose: dense enough that each
# sees the next.
START_WIDTH, START_LENGTH = 4.0, 0.25


class Skein(Population):
    """Geese that migrate along x, and fall into single file from a random start."""

    def start(self, n: int) -> dict[str, ArrayLike]:
        return {"position": (self.rng.random((n, 2)) - 0.5) * [START_LENGTH * n, START_WIDTH]}

    def check_width(self, n_columns: int) -> None:
        if n_columns > 1 and n_columns >= self.n:
            raise ValueError(
                f"the input has {n_columns} columns, and each takes a place in the file; "
                f"raise n_agents to {n_columns + 1} or more, or use the reservoir esn"
            )

    def prepare(self, n_columns: int, first: int, last: int, sample: int) -> Span:
        """Give each of the input's columns a whole hold, in turns of one tick."""
        return super().prepare(n_columns, n_columns * first, n_columns * last, n_columns * sample)


class WaveModel(SwarmModel):
    """Geese in single file: a delay line, down which the leader's turns travel.

    Examples
    --------
    >>> model = WaveModel(n_agents=3, inputs=[0.5] * 20, rng=0)
    >>> model.run_model()
    >>> [round(goose.vy, 6) for goose in model.agents]
    [0.5, 0.5, 0.5]
    """

    name = "wave"
    Agent = Goose
    edges = "open"
    width = height = None  # type: ignore[assignment]
    observation = BROAD_KERNELS | {"observe": "shape"}

    n_agents = agent_count(80)
    hold = ticks_held(1, (1, 4))
    input_gain = parameter(1.0, "A leader's sideways speed for an input of 1.", 0, 1e6, (0.1, 3))
    steering = parameter(
        1.0, "Share of the sideways gap to the goose ahead that is closed in a tick.", 0, 1
    )
    vision = parameter(10.0, "How far a goose sees, in places.", 0, 1000, (0, 20))
    max_speed = parameter(4.0, "A goose's top speed, in places per tick.", 1, 1000, (1, 10))

    def populate(self) -> None:
        Skein(self, self.Agent, self.n_agents)
