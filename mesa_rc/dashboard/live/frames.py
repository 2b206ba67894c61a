"""A live run as the browser gets it: once what stays the same, and then frame after frame."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.dashboard.live.run import MOST_AGENTS, LiveRun
from mesa_rc.observation.kde import KDEParameters, kde
from mesa_rc.plots.figures import BLUE
from mesa_rc.plots.perspective import Viewpoint
from mesa_rc.plots.scene import INK, around
from mesa_rc.plots.stage import require_few
from mesa_rc.swarms.ants.model import Colony

MOST_CHANNELS = 200  # rows of the heat map
HAND_REACH = 0.5  # how far beyond the task's inputs the hand may steer


class Camera:
    """Films one run."""

    def __init__(self, run: LiveRun) -> None:
        self.run = run
        self.viewpoint = Viewpoint()  # on a swarm in three dimensions
        self.every = -(-run.feature_range.shape[1] // MOST_CHANNELS) or 1
        p = run.reservoir.parameters
        low, high = p.first_channel, p.last_channel
        headings = np.concatenate(list(self._headings().values()))
        if p.observe != "kde" and np.sum((low <= headings) & (headings <= high)) < 0.8 * len(
            headings
        ):
            low, high = -np.pi, np.pi
        self.density = KDEParameters(
            n_channels=160,
            first_channel=low,
            last_channel=high,
            bandwidth_factor=p.bandwidth_factor,
            min_bandwidth=p.min_bandwidth,
        )

    def about(self) -> dict[str, object]:
        run, trial = self.run, self.run.trial
        hold = max(population.hold for population in run.ticker.populations.values())
        return {
            "task": run.task,
            "viewpoint": [*Viewpoint()],
            "score": run.score,
            "testStart": trial.test_start,
            "testRows": len(trial.inputs) - trial.test_start,
            "channels": run.feature_range.shape[1],
            # Inputs a second at which the eye can follow both the agents and the signal.
            "pace": (16 if run.smooth else 4) / hold**0.35,
            "hands": around(trial.inputs, HAND_REACH).T.round(1).tolist(),
            "inputRange": [trial.inputs.min(), trial.inputs.max()],
            "targetRange": around(run.targets[trial.washout :], 0).tolist(),
            "headingRange": [self.density.first_channel, self.density.last_channel],
            "palette": [to_hex(colour) for colour in colormaps["viridis"](np.arange(256))],
        }

    def frame(self) -> dict[str, object]:
        run, populations = self.run, self.run.ticker.populations
        require_few(run.stage.n_agents, MOST_AGENTS, "the live view")
        scene = run.stage.scene(run.input, self.viewpoint)
        inputs, features, target, output = map(np.array, zip(*run.history, strict=True))
        return {
            "row": run.row,
            "steered": run.steered,
            "whyNoTarget": run.why_no_target,
            "runningScore": run.running_score,
            "input": run.input,
            "layers": scene.layers,
            "corners": scene.corners,
            "inPerspective": scene.in_perspective,
            "count": run.stage.n_agents,
            "species": [
                {
                    "label": species,
                    "colour": INK if isinstance(populations[species], Colony) else BLUE,
                }
                | {"headings": headings, "density": kde(headings[None], self.density)}
                for species, headings in self._headings().items()
            ],
            "inputs": list(inputs.T),
            "levels": self._levels(features),
            "target": target,
            "output": output,
        }

    def _headings(self) -> dict[str, Array]:
        return {
            species: population.agent_class.headings(*population.rows("velocity").T[:2])
            for species, population in self.run.ticker.populations.items()
        }

    def _levels(self, features: Array) -> NDArray[np.uint8]:
        """Scale each channel to its range in training; one that hardly varies stays dark."""
        low, high = self.run.feature_range
        spread = np.maximum(high - low, 0.01 * np.max(high - low, initial=1e-9))
        scaled = np.clip((features - low) / spread, 0, 1)[:, :: self.every]
        return (255 * scaled.T[::-1]).astype(np.uint8)


def pack(value: object, buffers: list[bytes]) -> object:
    """Move each array to `buffers`, as bytes or 32-bit floats, and leave a reference to it."""
    if isinstance(value, np.ndarray):
        raw = value.dtype == np.uint8
        buffers.append((value if raw else value.astype("<f4")).tobytes())
        return {"buffer": len(buffers) - 1, "raw": bool(raw), "shape": value.shape}
    if isinstance(value, dict):
        return {key: pack(item, buffers) for key, item in value.items()}
    return [pack(item, buffers) for item in value] if isinstance(value, list) else value
