"""`mesa-rc bench`."""

from __future__ import annotations

import textwrap
from functools import partial
from itertools import batched
from typing import TYPE_CHECKING, Annotated

import typer

from mesa_rc.cli import options, output
from mesa_rc.labels import seeds_in_words, with_settings

if TYPE_CHECKING:
    import pandas as pd

    from mesa_rc.evaluation.comparison import Unit

COLUMNS = 5  # parts of the task in one table of the controls, so that it fits a terminal


def main(
    reservoir: options.Reservoir = "combined",
    task: options.Task = None,
    settings: options.Settings = None,
    seeds: options.Seeds = 10,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    as_json: options.Json = False,
    controls: Annotated[
        bool,
        typer.Option(
            "--controls",
            help="Say whether the swarm is collective, how it compares with a delay line and an "
            "ESN, and whether it bears a tracking error and the loss of agents.",
        ),
    ] = False,
    rival: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The definition of a tuned ESN, for --controls."),
    ] = None,
    blind: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The swarm as it was tuned blind, for --controls."),
    ] = None,
    measures: options.Measures = False,
    plot: options.Plot = None,
) -> None:
    """Score a reservoir on held-out rows, beside two baselines or the controls."""
    import pandas as pd

    from mesa_rc.evaluation.benchmark import BASELINES, benchmark, predict
    from mesa_rc.evaluation.measures import summarise_measures
    from mesa_rc.files.definitions import find_definition
    from mesa_rc.tasks import as_task
    from mesa_rc.tasks.files import split_path

    output.check_outputs(reservoir, rival, blind, task and split_path(task)[0], figure=plot)
    definition = options.definition_from(reservoir, settings, None)
    posed, chosen = as_task(task or definition.task), range(seed, seed + seeds)
    if posed.description:
        output.note(f"{posed}: {posed.description}")
    score = partial(benchmark, task=posed, seeds=chosen, workers=workers)
    with output.progress_bar(definition.name) as report:
        esn, alone = (find_definition(file) if file else None for file in (rival, blind))
        scores = score(
            definition,
            controls=controls,
            rival=esn,
            blind=alone,
            measures=measures,
            progress=report,
        )
    state = summarise_measures(scores)
    if not controls:
        frames = [scores.assign(reservoir=definition.name)]
        for label, baseline in BASELINES.items():
            with output.progress_bar(label) as report:
                frames.append(score(baseline, progress=report).assign(reservoir=label))
        scores = pd.concat(frames)
    if as_json:
        about: dict[str, object] = {
            "reservoir": definition.name,
            "task": posed.name,
            "seeds": list(chosen),
        }
        (_, own), *others = ((k, _record(v)) for k, v in scores.groupby("reservoir", sort=False))
        about |= own | ({"measures": state.to_dict("index")} if measures else {}) | scores.attrs
        about |= {"controls" if controls else "baselines": dict(others)}
        output.print_json(about, definition, posed)
    else:
        title = with_settings(definition.name, definition.settings)
        print(f"{title} on {posed}, {seeds_in_words(chosen)}\n")
        (print_controls if controls else _print_scores)(scores)
        if measures:
            output.print_intervals("measure", state)
    if plot:
        from mesa_rc.plots.benchmark import plot_benchmark
        from mesa_rc.plots.figures import save_figure

        save_figure(plot_benchmark(scores, predict(definition, posed, seed)), plot)


def print_controls(scores: pd.DataFrame) -> None:
    """Print the result of `benchmark(..., controls=True)`, with its verdict."""
    from mesa_rc.evaluation.comparison import with_interval

    labels = scores["reservoir"].unique()
    for k, parts in enumerate(batched(_parts(scores), COLUMNS)):
        columns = [
            [with_interval(frame[frame["reservoir"] == label], unit) for label in labels]
            for _, frame, unit in parts
        ]
        print(end="\n" * bool(k))
        output.print_table(["", *(name for name, *_ in parts)], zip(labels, *columns, strict=True))
    _say(_legend(scores))
    _say(with_settings("The rival is an ESN", scores.attrs["rival"]) + ".")
    _warn(scores)
    _say(scores.attrs["verdict"])


def _print_scores(scores: pd.DataFrame) -> None:
    from mesa_rc.evaluation.benchmark import summarise
    from mesa_rc.evaluation.comparison import DIGITS, with_interval

    name, *baselines = scores["reservoir"].unique()
    extra = {"MSE": "mse", "R": "correlation"} if scores["subtask"].nunique() == 1 else {}
    rows = []
    for part, frame, unit in _parts(scores):
        own, *others = (group for _, group in frame.groupby("reservoir", sort=False))
        summary = summarise(own).loc["mean"]
        errors = [f"{summary[measure]:#.3g}" for measure in ["nrmse", *extra.values()]]
        means = [f"{other[unit].mean():.{DIGITS[unit]}f}" for other in others]
        rows.append([part, with_interval(own, unit), *errors, *means])
    output.print_table(["task", name, "NRMSE", *extra, *baselines], rows)
    _say(f"{_legend(scores)} NRMSE (0 is perfect) is the median over seeds.")
    _warn(scores)


def _parts(scores: pd.DataFrame) -> list[tuple[str, pd.DataFrame, Unit]]:
    """The parts of a task, in the verdict's unit. Beside scores, a memory also has its capacity."""
    from mesa_rc.evaluation.comparison import by_part, headline

    parts = by_part(scores).items()
    in_scores = [] if headline(scores) == "capacity" else parts
    memories = [(name, frame) for name, frame in parts if headline(frame) == "capacity"]
    return [
        *((name, frame, "score") for name, frame in in_scores),
        *((f"{name} capacity", frame, "capacity") for name, frame in memories),
    ]


def _legend(scores: pd.DataFrame) -> str:
    from mesa_rc.evaluation.comparison import headline

    meanings = {
        "score": "Scores are on held-out rows (1 is perfect)",
        "capacity": "A capacity is the number of past inputs recalled on held-out rows",
    }
    return f"{meanings[headline(scores)]}, ± the 95% interval over seeds."


def _warn(scores: pd.DataFrame) -> None:
    """Point out where the reservoir's figures are not what they seem."""
    own = scores[scores["reservoir"] == scores["reservoir"].iloc[0]]
    inverted = own[(own["correlation"] < 0) & (own["score"] > 0.1)]
    if len(inverted):
        _say(
            f"In {len(inverted)} of {len(own)} results ({', '.join(inverted['subtask'].unique())}) "
            "the prediction has the wrong sign, which the thesis's score does not punish."
        )
    if "capacity" in own and (own["capacity"][own["subtask"] == "memory"] > 80).any():
        _say("memory counts 100 delays, and this reservoir may recall more: try long_memory.")


def _record(scores: pd.DataFrame) -> dict[str, object]:
    from mesa_rc.evaluation.benchmark import summarise
    from mesa_rc.evaluation.comparison import intervals

    summary, subtasks = summarise(scores), scores.groupby("subtask", sort=False)
    capacities = subtasks["capacity"].mean().dropna().to_dict() if "capacity" in scores else {}
    return {
        **summary.loc["mean"].to_dict(),
        "margin": intervals(scores)["margin"].item(),
        **({"capacities": capacities} if capacities else {}),
        "families": summary.drop("mean").to_dict("index"),
        "subtasks": subtasks["score"].mean().to_dict(),
        "by_seed": scores.groupby("seed")["score"].mean().tolist(),
    }


def _say(text: str) -> None:
    """Print a paragraph, in which no line ends between a number and its interval."""
    print("\n" + textwrap.fill(text.replace(" ± ", "\0±\0"), 96).replace("\0", " "))
