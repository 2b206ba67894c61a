"""A live run as the browser gets it: once what stays the same, and then frame after frame."""

from pathlib import Path
from typing import Any, cast

import ipyvuetify
import numpy as np
import solara
import traitlets
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from mesa_rc.checks import Array
from mesa_rc.dashboard import words
from mesa_rc.dashboard.jobs import Job, use_job
from mesa_rc.dashboard.live.run import MOST_AGENTS, LiveRun
from mesa_rc.dashboard.setting import Setting, label
from mesa_rc.dashboard.widgets import Button, Message, Progress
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


def _template() -> str:
    def read(name: str) -> str:
        return Path(__file__).with_name(name).read_text(encoding="utf-8")

    scripts = "\n".join(map(read, ("plot.js", "swarm.js", "charts.js", "player.js")))
    return f"{read('player.vue')}\n<script>\n{scripts}</script>"


class Player(ipyvuetify.VuetifyTemplate):
    """The browser asks for a frame when it has drawn the last, so frames never queue up.

    Nothing runs on the server while the view is paused, hidden or closed.
    """

    template = traitlets.Unicode(_template()).tag(sync=True)
    about = traitlets.Any(None).tag(sync=True)
    camera = traitlets.Instance(Camera, allow_none=True)

    @traitlets.observe("camera")
    def _introduce(self, change: object) -> None:
        if self.camera is not None:
            self.about = self.camera.about() | {"id": id(self.camera)}

    def vue_request(self, order: dict[str, Any]) -> None:
        if (camera := self.camera) is None:
            return
        camera.viewpoint = Viewpoint(*order["viewpoint"])
        try:
            if order["action"] == "reset":
                camera.run.reset()
            elif order["action"] == "step":
                camera.run.step(order["hand"])
            else:
                camera.run.play(order["inputs"], order["hand"])
            drawn = camera.frame()
        except ValueError as error:  # a user's rule may fail under an input given by hand
            camera.run.reset()
            drawn = camera.frame() | {"error": str(error)}
        buffers: list[bytes] = []
        frame = pack(drawn | {"id": id(camera), "action": order["action"]}, buffers)
        self.send({"method": "receive", "args": [frame]}, buffers)


def explanation(task: str) -> str:
    return (
        "The input steers the swarm, whose motion keeps a trace of it. "
        f"Only a linear readout is trained: to {words.aim(task)}."
    )


@solara.component
def Live(setting: Setting, shown: bool) -> None:
    job: Job[Camera] = use_job()
    wanted = solara.use_ref(cast(Setting | None, None))

    def train() -> Camera:
        run = LiveRun(
            setting.definition, setting.task, setting.seed, job.progress, setting.target - 1
        )
        camera = Camera(run)
        camera.frame()  # whatever a frame needs is compiled here, while the page stays live
        return camera

    def start() -> None:
        wanted.current = setting
        job.cancel()
        job.start("Training the readout…", setting.origin, train)

    def follow_setting() -> None:
        if shown and wanted.current != setting:
            start()

    solara.use_effect(follow_setting, [setting, shown])
    status = job.status
    camera = status.chosen.value if status.chosen else None
    solara.Text(
        explanation(camera.run.task if camera else setting.task), classes=["rc-explanation"]
    )
    Player.element(camera=camera)
    with solara.Div(classes=["rc-training"]):
        if status.running:
            Progress(job, status)
        elif status.text:  # it was cancelled
            Button("Train again", start, "primary")
    if not status.running and (status.error or status.text):
        kept = ""
        if on_show := status.chosen:
            origin, task = on_show.origin, on_show.value.run.task
            kept = f"Still on show: {label(origin.definition)} on {task}, seed {origin.seed}. "
            kept += origin.difference(setting.origin)
        Message(f"{(status.error or status.text).rstrip('.')}. {kept}")
