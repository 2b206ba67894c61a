"""The live view's component, and the widget that answers the browser's calls for frames."""

from pathlib import Path
from typing import Any, cast

import ipyvuetify
import solara
import traitlets

from mesa_rc.dashboard import words
from mesa_rc.dashboard.jobs import Job, use_job
from mesa_rc.dashboard.live.frames import Camera, pack
from mesa_rc.dashboard.live.run import LiveRun
from mesa_rc.dashboard.setting import Setting, label
from mesa_rc.dashboard.widgets import Button, Message, Progress
from mesa_rc.plots.perspective import Viewpoint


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
