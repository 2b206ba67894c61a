"""The page: a sidebar for the setting, and the views of it, whose results outlive a reload."""

import os
import secrets
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode
from weakref import WeakValueDictionary

import solara

from mesa_rc.checks import Seed, as_seed, unknown
from mesa_rc.dashboard.benchmark import Benchmark
from mesa_rc.dashboard.diagnose import Diagnose
from mesa_rc.dashboard.jobs import Job
from mesa_rc.dashboard.live.view import Live
from mesa_rc.dashboard.results import Outcome, View
from mesa_rc.dashboard.setting import FIRST_SWARM, Setting, Swarms, listed_name, swarms
from mesa_rc.dashboard.sidebar import Sidebar
from mesa_rc.dashboard.sweep import Sweep
from mesa_rc.dashboard.tune import Tune
from mesa_rc.dashboard.widgets import Button, Message
from mesa_rc.dashboard.worm import Worm
from mesa_rc.files.definitions import find_definition
from mesa_rc.reservoirs.definition import Definition, define
from mesa_rc.reservoirs.registry import PYTHON_FILE

#: The environment variable that names the swarm to open on: a name, or a file.
OWN_SWARM = "MESA_RC_SWARM"
SCORING_VIEWS = {
    "Benchmark": Benchmark,
    "Diagnose": Diagnose,
    "Sweep": Sweep,
    "Tune": Tune,
    "Worm": Worm,
}
VIEWS = ("Live", *SCORING_VIEWS)
STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")

MOST_CLOSED = 20  # pages whose results the server keeps after they have closed


class State(NamedTuple):
    """There is no setting until the user's file has been read without an error."""

    known: Swarms
    setting: Setting | None
    message: str = ""


def not_applied(refusals: Sequence[str]) -> str:
    return f"Not applied: {'. '.join(refusals)}" if refusals else ""


def read(source: str, query: Mapping[str, str], before: State) -> State:
    """Read a swarm's name or file, and apply a query. After an error, what was there stays."""
    try:
        own = find_definition(source)
        known, fields = swarms(own), {k: v for k, v in query.items() if k not in ("view", "tab")}
        setting, refusals = Setting.of(own).restored(fields, known)
        if query.get("view", "Live").title() not in VIEWS:
            refusals.append(str(unknown("view", query["view"], VIEWS)))
        message, listed = not_applied(refusals), listed_name(own)
        if listed != own.name:
            message = f'A built-in swarm has the name of yours, which is "{listed}" here. {message}'
        return State(known, setting, message)
    except (ValueError, OSError) as error:
        kept = " The page still uses the file as it was before." if before.setting else ""
        return before._replace(message=f"{str(error).rstrip('.')}.{kept}")


@solara.component_vue("address.vue")
def Address(query: str) -> None:
    pass


@solara.component
def Dashboard(first: Callable[[], State], source: str, query: dict[str, str] | None = None) -> None:
    """All state lives in here, so each browser tab has its own. A notebook has no `query`."""
    state, set_state = solara.use_state(solara.use_memo(first, []))
    known, setting, message = state
    asked = (query or {}).get("view", "").title()
    shown, set_shown = solara.use_state(asked if asked in VIEWS else "Live")
    opened = solara.use_memo(set[str], [])
    opened.add(shown)
    tab = solara.use_memo(lambda: Tab((query or {}).get("tab", "")), [])
    solara.use_effect(lambda: tab.close, [])

    def change(setting: Setting | None, refusals: Sequence[str] = ()) -> None:
        set_state(State(known, setting, not_applied(refusals)))

    def edit(name: str, text: str) -> None:
        assert setting
        try:
            edited = setting.edited(name, text, known)
        except ValueError as error:
            change(setting, [str(error)])
        else:
            change(edited)

    def use_defaults() -> None:
        assert setting
        change(setting.with_parameters({}, {}))

    def show(view: str) -> None:
        set_shown(view)
        if setting:
            change(setting)

    def reload() -> None:
        now = setting.query if setting else dict(query or {})
        if now.get("swarm") not in swarms():  # the user's own, whose class may have a new name
            now.pop("swarm", None)
        set_state(read(source, now, state))

    def adopt(winner: Definition) -> None:
        assert setting
        change(*setting.adopted(winner, known))

    def Contents(name: str, setting: Setting) -> None:
        if name == "Live":
            Live(replace(setting, score_on=""), name == shown)
        else:
            SCORING_VIEWS[name](View(setting, tab.job(name), edit, adopt))

    file = Path(source) if Path(source).suffix else None
    with solara.Div(classes=["rc-dashboard"]):
        solara.Style(STYLE)
        with solara.Div(classes=["rc-header" if query is not None or file else "rc-hidden"]):
            solara.Text("mesa-rc", classes=["rc-name"])
            for name in VIEWS if query is not None else ():
                Button(name, partial(show, name), "shown" if name == shown else "tab")
            if file:
                Button(f"Reload {file.name.partition(':')[0]}", reload, "reload")
            else:
                solara.Text("input → swarm → features → readout", classes=["rc-motto"])
        with solara.Div(classes=["rc-body"]):
            if setting:
                Sidebar(setting, known, edit, use_defaults, with_task=shown == "Live")
            with solara.Div(classes=["rc-main"]).key("main"):
                # Hidden views stay mounted, so that their work goes on and their results keep.
                for name in VIEWS:
                    look = "rc-view" if name == shown else "rc-hidden"
                    with solara.Div(classes=[look]).key(name):
                        if setting and name in opened:
                            Contents(name, setting)
                Message(message)
        if setting and query is not None:
            Address(query=urlencode(setting.query | {"view": shown, "tab": tab.key}))


@solara.component
def Page() -> None:
    """The whole dashboard. It has no arguments, since Solara would fill them from the address."""
    source = os.environ.get(OWN_SWARM) or FIRST_SWARM
    search = solara.use_router().search
    query = solara.use_memo(lambda: dict(parse_qsl(search or "", keep_blank_values=True)), [])
    solara.Title("mesa-rc")
    Dashboard(lambda: read(source, query, State({}, None)), source, query)


@solara.component
def Layout(children: list[solara.Element]) -> None:
    """Let the page fill the window, in place of Solara's frame."""
    solara.Div(children=children, classes=["rc-window"])


def LiveView(
    swarm: object = FIRST_SWARM, *, task: str | None = None, rng: Seed = 0, **parameters: object
) -> solara.Element:
    """Show a swarm as it computes, with its controls. Make it the last line of a notebook's cell.

    Parameters
    ----------
    swarm : str, path, class, instance or Definition
        A swarm's name, your own `SwarmModel`, or "FILE.py", which gets a button to reload it.
    task : str, optional
        The name of a subtask. By default one of the swarm's own task.
    rng : int
        Fixes both the signal and the swarm.
    **parameters
        The swarm's.

    Examples
    --------
    >>> view = LiveView("ants", task="stm2", n_agents=40)
    """
    definition = define(swarm, **parameters)
    setting = Setting.of(definition, as_seed(rng))
    state = State(swarms(definition), setting.on(task.lower()) if task else setting)
    source = os.fspath(swarm) if isinstance(swarm, str | os.PathLike) else ""
    return Dashboard(
        lambda: state, str(Path(source).absolute()) if PYTHON_FILE.match(source) else ""
    )


class Tab:
    """A job for each view. The page's address holds its `key`.

    A page that is opened with such a key starts from the same results, under a key of its own. So
    two tabs never change each other's.
    """

    def __init__(self, earlier_key: str = "") -> None:
        jobs = earlier.jobs if (earlier := _BY_KEY.get(earlier_key)) else {}
        self.jobs: dict[str, Job[Outcome]] = {v: Job(j.status.results) for v, j in [*jobs.items()]}
        self.key = secrets.token_hex(6)
        _BY_KEY[self.key] = self

    def job(self, view: str) -> Job[Outcome]:
        return self.jobs.setdefault(view, Job())

    def close(self) -> None:
        if any(job.status.results for job in self.jobs.values()):
            _CLOSED.append(self)


_BY_KEY = WeakValueDictionary[str, Tab]()
_CLOSED = deque[Tab](maxlen=MOST_CLOSED)  # keeps them alive
