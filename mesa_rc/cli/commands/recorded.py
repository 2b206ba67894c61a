"""`mesa-rc recorded`."""

from __future__ import annotations

import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesa_rc.cli import options, output

if TYPE_CHECKING:
    from mesa_rc.recordings.scoring.score import Scored

Names = list[str] | None


def _names(flag: str, text: str, metavar: str = "NAME") -> typer.models.OptionInfo:
    return typer.Option(flag, metavar=metavar, help=f"{text} Repeatable.")


def main(
    files: Annotated[
        list[Path],
        typer.Argument(help="A tracker's file or a table; or one for each animal, or each trial."),
    ],
    inputs: Annotated[
        Names, _names("--input", "The input; by default input, u or stimulus.")
    ] = None,
    targets: Annotated[Names, _names("--target", "A column to predict.")] = None,
    task: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Targets from the input: recall (default), stm, pc, narma."
        ),
    ] = None,
    ahead: Annotated[
        int, typer.Option(metavar="N", min=0, max=10**9, help="Predict so many frames ahead.")
    ] = 0,
    sensors: Annotated[Names, _names("--sensor", "A sensor; by default all other columns.")] = None,
    columns: Annotated[
        Names, _names("--column", "The column for time, trial, id, x, y and so on.", "ROLE=NAME")
    ] = None,
    log: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A table of times and inputs; or one for each trial."),
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of times, or none.")
    ] = None,
    trials: Annotated[
        bool, typer.Option("--trials", help="The files are repeated trials.")
    ] = False,
    frame_rate: Annotated[
        float | None, typer.Option(metavar="FPS", help="Frames a second, if the file does not say.")
    ] = None,
    variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="The array to take from a file of several.")
    ] = None,
    min_likelihood: Annotated[
        float, typer.Option(metavar="P", help="Less likely body parts are absent.")
    ] = 0.5,
    observe: Annotated[
        str, typer.Option(metavar="NAME", help="auto, kde, spatial, relative, or several with +.")
    ] = "auto",
    degrees: Annotated[
        bool | None, typer.Option("--degrees/--radians", help="The unit of headings.")
    ] = None,
    day_first: options.DayFirst = None,
    decimal: options.Decimal = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For kernels and surrogates.")] = 0,
    as_json: options.Json = False,
    plot: options.Plot = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the trained readout, for live use.")
    ] = None,
) -> None:
    """Score a recorded swarm or body, and test its memory against chance."""
    import mesa_rc
    from mesa_rc.recordings.reading.sources import read_recording
    from mesa_rc.recordings.scoring.score import score_recording

    if task and (targets or ahead):
        raise ValueError("--task makes its own targets, so leave out --target and --ahead")
    output.check_outputs(*files, *log or [], figure=plot, model=save)
    roles = {role.lower(): name for role, name in map(options.split_setting, columns or [])}
    if time:
        roles["time"] = "" if time.lower() == "none" else time
    recording = read_recording(
        files,
        inputs=inputs,
        targets=targets,
        sensors=sensors,
        columns=roles,
        log=log or None,
        trials=trials,
        frame_rate=frame_rate,
        variable=variable,
        min_likelihood=min_likelihood,
        degrees=degrees,
        day_first=day_first,
        decimal=decimal,
    )
    recording.checked_inputs()
    print(f"{recording.summary}\n{recording}".strip(), file=sys.stderr if as_json else sys.stdout)
    recording = recording.with_task(task) if task else recording
    recording = recording.ahead(ahead) if ahead else recording
    scored = score_recording(recording, observe=observe, rng=seed)
    (_print_json if as_json else _print_table)(scored)
    if plot:
        from mesa_rc.plots.figures import save_figure
        from mesa_rc.plots.recorded import plot_recorded

        save_figure(plot_recorded(scored), plot)
    if save:
        mesa_rc.save(scored.readout, save)


def _print_json(scored: Scored) -> None:
    recording, scores = scored.recording, scored.scores.rename(columns={"input only": "input_only"})
    delays = {f"delay_{scored.delays.name}": scored.delays} if recording.delays else {}
    output.print_json(
        {
            "p_value": scored.p_value,
            "evidence": scored.evidence,
            "verdict": scored.verdict,
            "surrogates": scored.method,
            f"memory_{scored.delays.name}": scored.memory,
            **scores.mean(),
            "targets": scores.assign(**delays).to_dict("index"),
            "observe": "+".join(scored.readout.parts_) or "none",
            "inputs": list(recording.inputs),
            "sensors": recording.sensors,
            "n_frames": len(recording),
            "n_trials": len(recording.starts),
            "n_train": scored.n_train,
            "frame_rate": recording.frame_rate,
        }
    )


def _print_table(scored: Scored) -> None:
    recording = scored.recording
    seen = ", ".join(recording.sensors) or "+".join(scored.readout.parts_) or "none"
    print(f"Observed: {textwrap.shorten(seen, 200)}\n")
    scores = scored.scores[["score", "chance", "input only", "nrmse"]]
    if recording.delays and recording.frame_rate:
        scores = scored.delays.to_frame().join(scores)
    output.print_table(
        ["target", *scores.rename(columns={"nrmse": "NRMSE"})],
        ([name, *(f"{value:.3f}" for value in row)] for name, row in scores.iterrows()),
    )
    print(
        f"\nScores are R² (1 is perfect) on the last {len(recording) - scored.n_train:,} frames, "
        f"which were held out. Only a score above chance counts.\n{scored.verdict}"
    )
