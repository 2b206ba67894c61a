"""The pieces that the views are made of."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import ipyvuetify
import solara
import traitlets

from mesa_rc.dashboard.jobs import Job, Status
from mesa_rc.parameters import Declaration

type OnEdit = Callable[[str, str], None]  # gets a field's name and text


@dataclass(frozen=True)
class FormField:
    """A control: a list if it has `choices`, else a text box, with a slider if it has `slider`."""

    name: str
    label: str
    value: object
    help: str = ""
    choices: list[dict[str, str]] = field(default_factory=list)
    slider: dict[str, float] | None = None
    placeholder: str = ""
    changed: bool = False


def choice(name: str, label: str, value: str, options: Iterable[str], help: str = "") -> FormField:
    """Make a list. Where `options` is a mapping, its values are what the user reads."""
    texts = options if isinstance(options, Mapping) else {option: option for option in options}
    return FormField(name, label, value, help, [{"value": k, "text": t} for k, t in texts.items()])


def declared_field(name: str, declared: Declaration, value: object) -> FormField:
    """Make a parameter's control. The slider spans the usual values; the box takes any."""
    help = f"{declared.description} Takes {declared.valid}."
    if declared.type is bool:
        return choice(name, name, str(value).lower(), ("false", "true"), help)
    if declared.choices:
        return choice(name, name, str(value), declared.choices, help)
    slider = None
    if declared.usual:
        low, high = declared.usual
        span = min(high - low, 100 * low) if declared.log else high - low
        step = 1 if declared.type is int else 10.0 ** (int(f"{span:e}".split("e")[1]) - 2)
        slider = {"min": low, "max": high, "step": step}
    return FormField(name, name, value, help, slider=slider)


@solara.component_vue("fields.vue")
def _Fields(
    fields: list[dict[str, object]], answered: int, event_edit: Callable[[dict[str, Any]], None]
) -> None:
    pass


@solara.component
def Fields(fields: list[FormField], on_edit: OnEdit) -> None:
    """Show controls, and report their edits. A refused edit springs back."""
    answered, set_answered = solara.use_state(0)

    def edit(event: dict[str, Any]) -> None:
        on_edit(event["name"], event["text"].strip())
        set_answered(event["number"])

    _Fields(fields=[asdict(f) for f in fields], answered=answered, event_edit=edit)


def Button(
    label: str,
    on_click: Callable[[], None] | None = None,
    kind: str = "plain",
    disabled: bool = False,
) -> solara.Element:
    classes = ["rc-button", f"rc-{kind}"]
    return solara.Button(label, on_click, classes=classes, depressed=True, disabled=disabled)


class _Download(ipyvuetify.VuetifyTemplate):
    """Answers a click with the file as it is at that moment.

    Solara's own button forgets a click when its data change, as they do with each preview.
    """

    template = traitlets.Unicode(Path(__file__).with_name("download.vue").read_text("utf-8"))
    label, filename = traitlets.Unicode().tag(sync=True), traitlets.Unicode()
    write = traitlets.Callable()
    template.tag(sync=True)

    def vue_make(self, _: object) -> None:
        self.send({"method": "save", "args": [self.filename, self.write()]})


def Download(label: str, filename: str, write: Callable[[], str]) -> None:
    _Download.element(label=label, filename=filename, write=write).key(label)


def Message(text: str) -> None:
    """Say what is wrong. It stays text, whatever the user has typed."""
    if text:
        solara.v.Html(tag="div", class_="rc-message", attributes={"role": "alert"}, children=[text])


@solara.component
def Progress(job: Job[Any], status: Status[Any]) -> None:
    """Show a job's progress and its cancel button, or how it ended."""
    with solara.Div(classes=["rc-progress"]):
        solara.Text(status.text)
        if status.running:
            solara.v.Html(tag="progress", attributes={"value": status.share})
            Button("Cancel", job.cancel)
