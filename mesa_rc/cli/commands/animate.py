"""`mesa-rc animate`."""

from pathlib import Path
from typing import Annotated

import typer

from mesa_rc.cli import options, output


def main(
    reservoir: Annotated[
        str,
        typer.Argument(
            metavar="[NAME or FILE]",
            help="A built-in swarm, a TOML definition, or a Python file with your own swarm.",
        ),
    ] = "combined",
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .gif, or an .mp4, which needs ffmpeg.")
    ] = Path("swarm.gif"),
    task: options.Task = None,
    settings: options.Settings = None,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[:K]", help="The subtask, or its Kth output. By default the first."
        ),
    ] = None,
    seconds: Annotated[float, typer.Option(metavar="S", help="The length of the film.")] = 10.0,
    rows: Annotated[
        int | None, typer.Option(metavar="N", help="Held-out rows to play, which sets the pace.")
    ] = None,
    pixels: Annotated[int, typer.Option(metavar="N", help="The width of the picture.")] = 960,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The heading.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Fixes swarm and signal.")] = 0,
) -> None:
    """Film a swarm beside its input and its prediction, as a GIF or an MP4."""
    from mesa_rc.plots.animation import animate

    definition = options.definition_from(reservoir, settings, task)
    with output.progress_bar("frames") as report:
        score = animate(
            definition,
            None,
            out,
            target=target,
            seconds=seconds,
            rows=rows,
            pixels=pixels,
            title=title,
            rng=seed,
            progress=report,
        )
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB). Score on held-out rows: {score:.3f}")
