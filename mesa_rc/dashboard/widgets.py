"""The pieces that the views are made of."""

import io
import math
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field

import solara
from matplotlib.figure import Figure

from mesa_rc.dashboard.jobs import Job, Status
from mesa_rc.parameters import Declaration

type OnEdit = Callable[[str, str], None]  # gets a field's name and text

_DRAWING = threading.Lock()  # matplotlib's text layout is not safe in several threads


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


def number[T: (int, float)](
    label: str, text: str, kind: type[T], low: float | None = None, high: float | None = None
) -> T:
    """Read a box. A refusal calls it by its label in the page, and gives its range."""
    with suppress(ValueError, OverflowError):
        value = kind(text)
        too_low, too_high = low is not None and value < low, high is not None and value > high
        if math.isfinite(value) and not (too_low or too_high):
            return value
    valid = Declaration(kind, None, "", low, high, None, ()).valid
    raise ValueError(f"{label} must be {valid}, not {repr(text) if text else 'empty'}")


@solara.component_vue("fields.vue")
def _Fields(
    fields: list[dict[str, object]], edits: int, event_edit: Callable[[dict[str, str]], None]
) -> None:
    pass


@solara.component
def Fields(fields: list[FormField], on_edit: OnEdit) -> None:
    """Show controls, and report their edits. A refused edit springs back."""
    edits, set_edits = solara.use_state(0)

    def edit(event: dict[str, str]) -> None:
        on_edit(event["name"], event["text"].strip())
        set_edits(lambda count: count + 1)

    _Fields(fields=[asdict(f) for f in fields], edits=edits, event_edit=edit)


def use_form(**defaults: str) -> tuple[dict[str, str], OnEdit]:
    """Keep the texts of a view's own fields, which are checked when its work starts."""
    form, set_form = solara.use_state(defaults)
    return form, lambda name, text: set_form(lambda old: old | {name: text})


def Button(
    label: str,
    on_click: Callable[[], None] | None = None,
    kind: str = "plain",
    disabled: bool = False,
) -> solara.Element:
    classes = ["rc-button", f"rc-{kind}"]
    return solara.Button(label, on_click, classes=classes, depressed=True, disabled=disabled)


def Download(label: str, filename: str, text: str) -> None:
    # The widget keeps the bytes that it has once sent, so another text needs another widget.
    solara.FileDownload(text, filename, children=[Button(label)]).key(f"{label} {hash(text)}")


def Message(text: str) -> None:
    """Say what is wrong. It stays text, whatever the user has typed."""
    if text:
        solara.v.Html(tag="div", class_="rc-message", attributes={"role": "alert"}, children=[text])


@solara.component
def Progress(job: Job, status: Status) -> None:
    """Show a job's progress and its cancel button, or how it ended."""
    with solara.Div(classes=["rc-progress"]):
        solara.Text(status.text)
        if status.running:
            solara.v.Html(tag="progress", attributes={"value": status.share})
            Button("Cancel", job.cancel)


def RunBar(
    job: Job, fields: list[FormField], on_edit: OnEdit, label: str, start: Callable[[], None]
) -> None:
    """Show a view's fields, the button that starts its job, and how that goes."""
    with solara.Div(classes=["rc-toolbar"]):
        Fields(fields, on_edit)
        Button(label, start, "primary")
        Progress(job, job.status)
    Message(job.status.error)


def picture(draw: Callable[[], Figure]) -> bytes:
    """Draw a figure as a PNG. Call it from a job, since it takes long enough to stall the page."""
    with _DRAWING, io.BytesIO() as buffer:
        draw().savefig(buffer, format="png", dpi=150)
        return buffer.getvalue()


def Picture(png: bytes | None, empty: str, tall: bool = False) -> None:
    with solara.Div(classes=["rc-card", "rc-picture", "rc-tall" * (tall and png is not None)]):
        if png is None:
            solara.Text(empty, classes=["rc-empty"])
        else:
            solara.Image(png)
