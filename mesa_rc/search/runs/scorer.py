"""The score of a reservoir at a point and a seed, as sweeps and searches store it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import mesa_rc
from mesa_rc.evaluation.benchmark import predict
from mesa_rc.evaluation.measures import Measures, mean_of_known
from mesa_rc.evaluation.metrics import METRICS, Prediction
from mesa_rc.fingerprint import fingerprint, own_files
from mesa_rc.parameters import as_python
from mesa_rc.readout.ridge import Regressor, check_regressor
from mesa_rc.reservoirs.definition import Definition
from mesa_rc.search.runs.identity import release
from mesa_rc.tasks import Task, as_task

type Plain = bool | int | float | str | None
type Row = dict[str, Plain]
type Progress = Callable[[int, int], None] | None


class Run(NamedTuple):
    key: int | str  # in the journal
    point: Mapping[str, object]
    seed: int
    labels: Mapping[str, Plain] = {}  # further columns of its row


@dataclass(frozen=True)
class Scorer:
    """Scores a definition on its task. It can be sent to another process."""

    definition: Definition
    readout: Regressor | None = None
    #: The measures of the swarm's state to take.
    measures: Measures = field(default_factory=dict, kw_only=True)
    version: str = field(default=mesa_rc.__version__, kw_only=True)

    def __post_init__(self) -> None:
        if self.readout is not None:
            check_regressor(self.readout)

    @cached_property
    def task(self) -> Task:
        return as_task(self.definition.task)

    @property
    def identity(self) -> dict[str, object]:
        """All that a score depends on, but for the point and the seed, in plain values."""
        definition = self.definition
        return {
            "reservoir": definition.name,
            "task": self.task.name,
            **{f"parameter {name}": plain(value) for name, value in definition.settings.items()},
            **release(),
            "the digest of the task's data": self.task.identity,
            "the digest of the model's code": fingerprint(definition.for_task("suite")),
            "the digest of the readout": fingerprint(self.readout),
        } | (
            {"measures": [*self.measures], "the measures' digest": fingerprint(self.measures)}
            if self.measures
            else {}
        )

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """The families and subtasks within the task, each of which gets a score of its own."""
        families: dict[str, list[str]] = {}
        for name, family in self.task.families.items():
            families.setdefault(family, []).append(name)
        families.pop(self.task.name, None)
        subtasks = {name: [name] for name in self.task.subtasks}
        return families | subtasks if len(subtasks) > 1 else {}

    def guard_files(self) -> Callable[[], None]:
        """Make a check for before a score is kept: other processes read an edited file anew."""
        code = [self.definition.for_task("suite"), self.readout, self.measures]
        return partial(_check_files, own_files(code))

    def __call__(self, run: Run) -> Row:
        """Return each measure's mean and each group's score, or else the `error` that arose."""
        try:
            if self.version != mesa_rc.__version__:
                raise RuntimeError(
                    f"the worker has mesa-rc {mesa_rc.__version__}, not {self.version}"
                )
            return self.row(self.predict(self.definition.updated(**run.point), run.seed))
        except Exception as error:
            return as_row(error)

    def predict(self, definition: Definition, seed: int) -> dict[str, Prediction]:
        return predict(definition, self.task, seed, self.readout, self.measures)

    def row(self, predictions: dict[str, Prediction]) -> Row:
        own = {m: {name: getattr(p, m) for name, p in predictions.items()} for m in METRICS}
        means = {measure: list(values.values()) for measure, values in own.items()}
        for group, names in self.groups.items():
            means[group] = [own["score"][name] for name in names]
        if capacities := [p.capacity for p in predictions.values() if p.scoring == "capacity"]:
            means["capacity"] = capacities
        state = {m: [p.measures[m] for p in predictions.values()] for m in self.measures}
        row: Row = {name: sum(values) / len(values) for name, values in means.items()}
        return row | {self.column(name): mean_of_known(values) for name, values in state.items()}

    def column(self, measure: str) -> str:
        """Name a measure's column, apart from that of any parameter, such as a swarm's `speed`."""
        return f"measured_{measure}" if measure in self.definition.declared else measure


def _check_files(texts: Mapping[Path, bytes]) -> None:
    for path, text in texts.items():
        if path.read_bytes() != text:
            raise ValueError(
                f"{path} was edited during the work, so later scores would be of other code; "
                "undo the edit to resume, or start again"
            )


def as_row(outcome: Row | Exception) -> Row:
    if isinstance(outcome, Exception):
        return {"error": f"{type(outcome).__name__}: {outcome}"}
    return outcome


def plain(value: object) -> Plain:
    """A parameter's value for a table, in which a user's function or object goes by its name."""
    value = as_python(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    text = getattr(value, "__name__", repr(value))
    return type(value).__name__ if " at 0x" in text else text
