"""`mesa-rc bench`."""

from __future__ import annotations

import textwrap
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesa_rc.cli import options, output
from mesa_rc.labels import with_settings

if TYPE_CHECKING:
    import pandas as pd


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
            help="Say what the swarm adds to the input alone, a delay line, itself without "
            "interaction, and an ESN.",
        ),
    ] = False,
    rival: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The definition of a tuned ESN, for --controls."),
    ] = None,
    measures: options.Measures = False,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw predictions, memory and controls (png, svg, pdf)."),
    ] = None,
) -> None:
    """Score a reservoir on held-out rows, beside two baselines or four controls."""
    import pandas as pd

    from mesa_rc.evaluation.benchmark import BASELINES, benchmark, predict
    from mesa_rc.evaluation.measures import summarise_measures
    from mesa_rc.files.definitions import find_definition
    from mesa_rc.tasks import as_task
    from mesa_rc.tasks.files import split_path

    output.check_outputs(reservoir, rival, task and split_path(task)[0], figure=plot)
    definition = options.definition_from(reservoir, settings, None)
    posed, chosen = as_task(task or definition.task), range(seed, seed + seeds)
    if posed.description:
        output.note(f"{posed}: {posed.description}")
    score = partial(benchmark, task=posed, seeds=chosen, workers=workers)
    with output.progress_bar(definition.name) as report:
        esn = find_definition(rival) if rival else None
        scores = score(definition, controls=controls, rival=esn, measures=measures, progress=report)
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
        span = f"seeds {seed} to {chosen[-1]}" if seeds > 1 else f"seed {seed}"
        print(f"{with_settings(definition.name, definition.settings)} on {posed}, {span}\n")
        (print_controls if controls else _print_scores)(scores)
        if measures:
            output.print_intervals("measure", state)
    if plot:
        from mesa_rc.plots.benchmark import plot_benchmark
        from mesa_rc.plots.figures import save_figure

        save_figure(plot_benchmark(scores, predict(definition, posed, seed)), plot)


def print_controls(scores: pd.DataFrame) -> None:
    """Print the result of `benchmark(..., controls=True)`, with its verdict."""
    from mesa_rc.evaluation.controls import by_part, headline, intervals

    rows = []
    for part, frame in by_part(scores).items():
        column = headline(frame)
        digits = 1 if column == "capacity" else 3
        cells = [output.with_spread(m, e, digits) for m, e in intervals(frame, column).to_numpy()]
        rows.append([f"{part} capacity" if column == "capacity" else part, *cells])
    output.print_table(["task", *scores["reservoir"].unique()], rows)
    _say("Scores on held-out rows (1 is perfect), ± the 95% interval over seeds.")
    _say(with_settings("The rival is an ESN", scores.attrs["rival"]) + ".")
    _warn(scores)
    _say(scores.attrs["verdict"])


def _print_scores(scores: pd.DataFrame) -> None:
    from mesa_rc.evaluation.benchmark import summarise
    from mesa_rc.evaluation.controls import by_part, headline

    name, *baselines = scores["reservoir"].unique()
    extra = {"MSE": "mse", "R": "correlation"} if scores["subtask"].nunique() == 1 else {}
    rows, capacities = [], []
    for part, frame in by_part(scores).items():
        groups = frame.groupby("reservoir", sort=False)
        own, *others = (summarise(group).loc["mean"] for _, group in groups)
        errors = [f"{own[measure]:#.3g}" for measure in ["nrmse", *extra.values()]]
        score = output.with_spread(own["score"], own["spread"])
        rows.append([part, score, *errors, *(f"{other['score']:.3f}" for other in others)])
        if headline(frame) == "capacity" and part != "mean":
            means = groups["capacity"].mean()
            capacities.append([f"{part} capacity", f"{means[name]:.1f}", *[""] * len(errors)])
            capacities[-1] += [f"{means[label]:.1f}" for label in baselines]
    output.print_table(["task", name, "NRMSE", *extra, *baselines], rows + capacities)
    _say(
        "Scores are on held-out rows (1 is perfect), ± the deviation over seeds. "
        "NRMSE (0 is perfect) is the median over seeds."
    )
    _warn(scores)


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
    from mesa_rc.evaluation.controls import intervals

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
    print(f"\n{textwrap.fill(text, 96)}")
