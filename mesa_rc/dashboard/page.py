"""The page: a sidebar for the setting, and the views of it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import solara

from mesa_rc.checks import Seed, as_seed
from mesa_rc.dashboard.benchmark import Benchmark
from mesa_rc.dashboard.live.view import Live
from mesa_rc.dashboard.setting import FIRST_SWARM, Setting, Sidebar
from mesa_rc.dashboard.sweep import Sweep
from mesa_rc.dashboard.widgets import Button, Message
from mesa_rc.dashboard.worm import Worm
from mesa_rc.reservoirs.definition import define

#: Each is a component of the setting, and of whether it is the one on show.
VIEWS = {"Live": Live, "Benchmark": Benchmark, "Sweep": Sweep, "Worm": Worm}
STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


@solara.component
def Dashboard(first: Setting, views: Mapping[str, Callable[[Setting, bool], Any]]) -> None:
    """All state lives in here, so each browser tab has its own."""
    setting, set_setting = solara.use_state(first)
    error, set_error = solara.use_state("")
    shown, show = solara.use_state("Live")
    solara.use_effect(lambda: set_error(""), [shown])
    with solara.Div(classes=["rc-dashboard"]):
        solara.Style(STYLE)
        if len(views) > 1:
            with solara.Div(classes=["rc-header"]):
                solara.Text("mesa-rc", classes=["rc-name"])
                for name in views:
                    Button(name, partial(show, name), "shown" if name == shown else "tab")
                solara.Text("input → swarm → channels → linear readout", classes=["rc-motto"])
        with solara.Div(classes=["rc-body"]):
            Sidebar(setting, set_setting, set_error, with_task=shown == "Live")
            with solara.Div(classes=["rc-main"]):
                # Hidden views stay mounted, so that their work goes on and their results keep.
                for name, View in views.items():
                    with solara.Div(classes=["rc-view" if name == shown else "rc-hidden"]):
                        View(setting, name == shown)
                Message(error)


@solara.component
def Page() -> None:
    """The whole dashboard."""
    solara.Title("mesa-rc")
    Dashboard(Setting.of(define(FIRST_SWARM)), VIEWS)


@solara.component
def Layout(children: list[Any]) -> None:
    """Let the page fill the window, in place of Solara's frame."""
    solara.Div(children=children, classes=["rc-window"])


def LiveView(
    swarm: Any = FIRST_SWARM, *, task: str | None = None, rng: Seed = 0, **parameters: Any
) -> solara.Element:
    """The live view with its controls, for a notebook: `LiveView("ants", n_agents=40)`."""
    setting = Setting.of(define(swarm, **parameters), as_seed(rng))
    return Dashboard(replace(setting, task=(task or setting.task).lower()), {"Live": Live})
