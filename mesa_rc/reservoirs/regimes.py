"""The settings of an ESN that are worth trying, for each job that chooses one by validation."""

from typing import NamedTuple

from mesa_rc.reservoirs.definition import Definition, define


class Regime(NamedTuple):
    """An ESN of any size. A unit has `links` weights on average, so a large one is quick."""

    input_scaling: float
    bias_scaling: float
    spectral_radius: float
    leak_rate: float
    links: float = 30

    def sized(self, n_units: int, gain: float = 1) -> Definition:
        """`gain` multiplies the input scaling, to suit the size and number of the inputs."""
        settings = self._asdict()
        settings["connectivity"] = min(100, round(100 * settings.pop("links") / n_units, 2))
        settings["input_scaling"] = float(f"{min(gain * self.input_scaling, 1e6):.3g}")
        return define("esn", n_units=n_units, **settings)


REGIMES = {
    # A swarm's rival, on a task's own inputs: from a long linear memory to a short nonlinear one.
    "rival": [
        Regime(0.001, 0, 0.995, 1),
        Regime(0.03, 0.3, 0.995, 1),
        Regime(0.1, 1, 1.1, 1),
        Regime(0.3, 0.3, 0.93, 1),
        Regime(1, 0.1, 0.93, 0.9),
        Regime(1, 1, 0.85, 1),
        Regime(1, 1, 1.25, 0.3),
        Regime(3, 2.5, 0.6, 1),
    ],
    # A target for each row, on an input whose range has a width of 1.
    "rows": [
        Regime(0.1, 0.5, 0.9, 1, links=10),  # nearly linear, with a long memory
        Regime(6, 0.5, 0.9, 0.8, links=10),  # strongly driven
        Regime(5, 4, 0.5, 1, links=10),  # sharp functions of the last few rows
        Regime(2, 2, 1, 0.3, links=10),  # for smooth signals
        Regime(1, 1, 0.9, 0.05, links=10),  # slow
    ],
    # A label for each sequence, on such an input.
    "sequences": [
        Regime(2, 0.5, 0.95, 0.5, links=4),  # stable: faint and strong sequences are heard alike
        Regime(2, 0.2, 1.3, 0.3, links=4),
        Regime(2, 0.2, 1.3, 0.1, links=4),
        Regime(0.3, 0.01, 1.1, 0.5, links=4),  # oscillates by itself, and locks on to faint tones
    ],
    # A closed loop, on inputs with a deviation of 0.35.
    "loop": [
        Regime(1, 2, 0, 1, links=0),  # no memory, for a whole and exact state
        Regime(1, 2, 0.4, 0.3, links=4),  # a weak drive, which averages noise
        Regime(2, 2, 0.9, 0.4, links=4),
        Regime(7, 2, 0.9, 0.4, links=4),  # a strong one, which rebuilds a state from part of it
    ],
}
