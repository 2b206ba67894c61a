"""The fields that the benchmark, the sweep and the worm share: a task and a number of seeds."""

from mesa_rc import tasks
from mesa_rc.dashboard.widgets import Field, choice
from mesa_rc.parameters import Parameters, parameter
from mesa_rc.tasks.catalogue import named_task

NOTHING = "nothing"  # in place of a second parameter


class Repeats(Parameters):
    seeds: int = parameter(1, "Number of seeds, counted up from the sidebar's.", 1, 1000)


def scoring_fields(task: str, n_seeds: str) -> list[Field]:
    options = {name: name for name in tasks.TASKS} | {"suite": "suite (all 27)"}
    return [
        choice("task", "Score on", task, options, "The suite, a family of subtasks, or one."),
        Field("seeds", "Seeds", n_seeds, Repeats.declared()["seeds"].description),
    ]


def read_task(name: str) -> tasks.Task | None:
    """The chosen task, if any. Only by name: text from a browser must never name a file to run."""
    return named_task(name) if name else None


def read_seeds(first: int, n_seeds: str) -> range:
    return range(first, first + Repeats.check({"seeds": n_seeds}).seeds)
