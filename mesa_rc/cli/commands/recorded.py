"""`mesa-rc recorded`."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesa_rc.cli import options

if TYPE_CHECKING:
    from mesa_rc.recordings.readout import Scored
    from mesa_rc.recordings.recording import Recording

Names = list[str] | None


def _names(flag: str, text: str, metavar: str = "NAME") -> typer.models.OptionInfo:
    return typer.Option(flag, metavar=metavar, help=f"{text} Repeatable.")


def main(
    file: Annotated[Path, typer.Argument(help="Tracked agents or sensor readings, as a table.")],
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
        Names, _names("--column", "The column for time, id, x, y, vx, vy or heading.", "ROLE=NAME")
    ] = None,
    log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A second table, of times and inputs.")
    ] = None,
    observe: Annotated[
        str, typer.Option(metavar="NAME", help="auto, kde, spatial, relative, or several with +.")
    ] = "auto",
    degrees: Annotated[
        bool | None, typer.Option("--degrees/--radians", help="The unit of headings.")
    ] = None,
    day_first: options.DayFirst = None,
    decimal: options.Decimal = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Places the kernels.")] = 0,
    as_json: options.Json = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw held-out predictions (png, svg, pdf).")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the trained readout, for live use.")
    ] = None,
) -> None:
    """Train and score a readout on a recorded swarm or body."""
    import mesa_rc
    from mesa_rc.atomic import writable
    from mesa_rc.plots.figures import figure_path, save_figure
    from mesa_rc.plots.recorded import plot_recorded
    from mesa_rc.recordings.reading import read_recording
    from mesa_rc.recordings.readout import score_recording

    if task and (targets or ahead):
        raise ValueError("--task makes its own targets, so leave out --target and --ahead")
    for path in filter(None, [plot and figure_path(plot), save and writable(save)]):
        if path.resolve() in (file.resolve(), log and log.resolve()):
            raise ValueError(f"cannot write {path}: it is the recording")
    recording = read_recording(
        file,
        inputs=inputs,
        targets=targets,
        sensors=sensors,
        columns={role.lower(): name for role, name in map(options.split_setting, columns or [])},
        log=log,
        degrees=degrees,
        day_first=day_first,
        decimal=decimal,
    )
    recording = recording.with_task(task) if task else recording
    recording = recording.ahead(ahead) if ahead else recording
    scored = score_recording(recording, observe=observe, rng=seed)
    (_print_json if as_json else _print_table)(recording, scored)
    if plot:
        save_figure(plot_recorded(scored), plot)
    if save:
        mesa_rc.save(scored.readout, save)


def _print_json(recording: Recording, scored: Scored) -> None:
    from mesa_rc.cli.output import print_json

    mean = scored.scores.mean()
    print_json(
        {
            "score": mean["score"],
            "nrmse": mean["nrmse"],
            "input_only": mean["input only"],
            "targets": scored.scores.rename(columns={"input only": "input_only"}).to_dict("index"),
            "observe": "+".join(scored.readout.parts_) or "none",
            "inputs": list(recording.inputs),
            "sensors": recording.sensors,
            "n_frames": len(recording),
            "n_train": scored.n_train,
        }
    )


def _print_table(recording: Recording, scored: Scored) -> None:
    from mesa_rc.cli.output import print_table

    seen = ", ".join(recording.sensors) or "+".join(scored.readout.parts_) or "none"
    print(f"{recording}\nObserved: {textwrap.shorten(seen, 200)}\n")
    rows = [*scored.scores.iterrows()]
    rows += [("mean", scored.scores.mean())] * (len(rows) > 1)
    print_table(
        ["target", "score", "NRMSE", "input only"],
        ([name, *(f"{value:.3f}" for value in row)] for name, row in rows),
    )
    print(
        f"\nScores are squared correlations (1 is perfect) on the last "
        f"{len(recording) - scored.n_train:,} frames, which were held out."
    )
