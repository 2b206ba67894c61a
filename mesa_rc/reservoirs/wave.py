"""The skein of geese, behind an observation of its shape."""

from typing import Literal

from mesa_rc.checks import Array
from mesa_rc.observation.shape import ShapeParameters, place_probes, shape
from mesa_rc.reservoirs.swarm import Observing, SwarmReservoir, observation
from mesa_rc.swarms.track import Track
from mesa_rc.swarms.wave.model import WaveModel, WaveParameters


class Wave(SwarmReservoir):
    """Geese in single file, whose shape holds the last inputs as a travelling wave."""

    name = "wave"
    Model = WaveModel

    class Parameters(Observing, ShapeParameters, WaveParameters):
        observe: Literal["shape", "kde", "raw", "spatial"] = observation("shape")  # type: ignore[assignment]

    def start(self) -> None:
        super().start()
        self.probes = place_probes(self.parameters)

    def connect(self, n_inputs: int) -> None:
        p = self.parameters
        in_view, advice = p.n_agents - 1, "n_agents"
        if p.observe == "shape" and p.n_slopes < in_view:
            in_view, advice = p.n_slopes, "n_slopes"
        # Columns pass down the file one after another, and the first must still be in view.
        if (n_inputs - 1) * p.hold >= max(in_view, 1):
            raise ValueError(
                f"the input has {n_inputs} columns, but this wave holds only "
                f"{(max(in_view, 1) - 1) // p.hold + 1}; raise {advice}, or use the reservoir esn"
            )

    def observe_species(self, species: str, track: Track) -> Array:
        if self.parameters.observe == "shape":
            return shape(track, self.probes)
        return super().observe_species(species, track)
