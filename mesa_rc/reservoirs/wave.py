"""The skein of geese, behind an observation of its shape."""

from typing import Literal

from mesa_rc.checks import Array
from mesa_rc.observation.shape import ShapeParameters, place_probes, shape
from mesa_rc.reservoirs.swarm import Observing, SwarmReservoir, observation
from mesa_rc.swarms.track import Track
from mesa_rc.swarms.wave.model import WaveModel, WaveParameters


class Wave(SwarmReservoir):
    """Geese in single file, whose shape holds the last inputs as a travelling wave."""

    Model = WaveModel
    name = Model.name

    class Parameters(Observing, ShapeParameters, WaveParameters):
        observe: Literal["shape", "kde", "raw", "spatial"] = observation("shape")  # type: ignore[assignment]

    def start(self) -> None:
        super().start()
        self.probes = place_probes(self.parameters)

    def connect(self, n_inputs: int) -> None:
        """Columns pass down the file one after another, and the first must still be in view."""
        p = self.parameters
        needs = {"n_agents": n_inputs + 1, "n_slopes": n_inputs if p.observe == "shape" else 0}
        short = [f"{name} to {n} or more" for name, n in needs.items() if getattr(p, name) < n]
        if n_inputs > 1 and short:
            raise ValueError(
                f"the input has {n_inputs} columns, and each takes a place in the file; "
                f"raise {' and '.join(short)}, or use the reservoir esn"
            )

    def observe_species(self, species: str, track: Track) -> Array:
        if self.parameters.observe == "shape":
            return shape(track, self.probes)
        return super().observe_species(species, track)
