"""`mesa-rc diagnose`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import mesa_rc
from mesa_rc.cli import options, output
from mesa_rc.labels import seeds_in_words, with_settings

if TYPE_CHECKING:
    from mesa_rc.evaluation.diagnosis import Diagnosis


def main(
    reservoir: options.Reservoir = "combined",
    settings: options.Settings = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Fixes system and input.")] = 0,
    seeds: Annotated[
        int, typer.Option(metavar="N", min=1, help="Repeat from that seed on, for intervals.")
    ] = 1,
    rows: Annotated[
        int, typer.Option(metavar="N", min=400, help="Rows for the capacities; a quarter test.")
    ] = 8000,
    max_delay: Annotated[int, typer.Option(metavar="K", help="Longest delay to recall.")] = 200,
    max_degree: Annotated[int, typer.Option(metavar="D", help="Highest degree to try.")] = 5,
    input_range: Annotated[
        tuple[float, float], typer.Option(metavar="LOW HIGH", help="Range of the input.")
    ] = (0.0, 1.0),
    stimulus: Annotated[
        str | None, typer.Option("--input", metavar="NAME", help="A recording's input column.")
    ] = None,
    log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of a recording's times and inputs.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="ROLE=NAME", help="As for recorded. Repeatable."),
    ] = None,
    sensors: Annotated[
        list[str] | None,
        typer.Option("--sensor", metavar="NAME", help="As for recorded. Repeatable."),
    ] = None,
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """Measure capacities, ranks, step response and echo state; of a recording, the capacities."""
    output.check_outputs(reservoir, log, figure=plot)
    path = Path(reservoir)
    if path.suffix.lower() not in ("", ".py", ".toml") and path.is_file():
        if settings:
            raise ValueError(f"{path} is a recording, which has no parameters to --set")
        roles = {role.lower(): name for role, name in map(options.split_setting, columns or [])}
        system = mesa_rc.read_recording(
            path, inputs=stimulus, log=log, columns=roles, sensors=sensors
        )
        output.note(system.summary)
        title, about, inputs = path.name, {"recording": str(path), "seed": seed}, "recorded inputs"
    else:
        if stimulus or log or columns or sensors:
            flags = "--column, --sensor, --input and --log"
            raise ValueError(f"{flags} are for a recording, and {reservoir} is none")
        system = options.definition_from(reservoir, settings, None)
        title = with_settings(system.name, system.settings)
        about = {"reservoir": system.name, "seed": seed, "input_range": input_range}
        inputs = f"inputs from {input_range[0]:g} to {input_range[1]:g}"
    with output.progress_bar(title.split(",")[0]) as report:
        diagnosis = mesa_rc.diagnose(
            system,
            rng=seed,
            seeds=seeds,
            n_rows=rows,
            max_delay=max_delay,
            max_degree=max_degree,
            input_range=input_range,
            progress=report,
        )
    if as_json:
        output.print_json(about | _record(diagnosis), None if "recording" in about else system)
    else:
        print(f"{title}, seed {seed}, {inputs}\n")
        _print_diagnosis(diagnosis)
        if seeds > 1:
            output.print_intervals(seeds_in_words(range(seed, seed + seeds)), diagnosis.intervals)
    if plot:
        from mesa_rc.plots.figures import save_figure

        save_figure(mesa_rc.plot_diagnosis(diagnosis, title), plot)


def _record(diagnosis: Diagnosis) -> dict[str, object]:
    capacity = diagnosis.capacity
    step, echo, ranks = diagnosis.step, diagnosis.echo, diagnosis.ranks
    return {
        "n_features": capacity.n_features,
        "memory_capacity": capacity.memory,
        "memory_curve": capacity.memory_curve,
        "processing_capacity": capacity.total,
        "by_degree": capacity.by_degree.to_dict(),
        "cutoffs": capacity.products.groupby("degree")["cutoff"].first().to_dict(),
        "cut_short": capacity.cut_short,
        "kernel_rank": ranks and ranks.kernel,
        "generalisation_rank": ranks and ranks.generalisation,
        "step": step and {"settling_time": step.settling_time, "delays": step.delays},
        "echo_state": echo
        and {
            "converges": echo.converges,
            "forgetting_time": echo.forgetting_time,
            "residual": echo.residual,
        },
        "by_seed": diagnosis.by_seed.to_dict("list"),
        "intervals": diagnosis.intervals.to_dict("index"),
    }


def _print_diagnosis(diagnosis: Diagnosis) -> None:
    from mesa_rc.evaluation.response import CONVERGED

    capacity = diagnosis.capacity
    step, echo, ranks = diagnosis.step, diagnosis.echo, diagnosis.ranks
    short = capacity.cut_short
    rows = [
        [
            "1 (memory)" if degree == 1 else degree,
            f"{'≥ ' if degree in short else ''}{group['capacity'].sum():.2f}",
            f"0 to {max(group['delays'].iloc[-1])}",
            f"{group['cutoff'].iloc[0]:.4f}",
        ]
        for degree, group in capacity.products.groupby("degree")
    ]
    total = [f"all, of at most {capacity.n_features}", f"{capacity.total:.2f}", "", ""]
    output.print_table(["degree", "capacity", "delays tried", "cut-off"], [*rows, total])
    curve = " ".join(f"{value:.2f}" for value in capacity.memory_curve[:12])
    print(f"\nRecall at delay 0, 1, 2, ...: {curve}")
    if step is None or echo is None or ranks is None:
        return
    print(
        f"Kernel rank {ranks.kernel} and generalisation rank {ranks.generalisation}, "
        f"of at most {len(ranks.kernel_values)}."
    )
    if not step.change.any():
        print("Step response: the features do not move.")
    elif step.settling_time is None:
        print(f"Step response: does not settle within {len(step.change) // 2} rows.")
    else:
        print(f"Step response: settles at row {step.settling_time}.")
    if math.isnan(echo.residual):
        print("Echo state: not tested, since different inputs led to the same features.")
    elif echo.converges:
        print(f"Echo state: yes. Two starts converge after {echo.forgetting_time} inputs.")
    elif echo.residual < CONVERGED:
        print("Echo state: not shown. Two starts end close, but were apart late in the test.")
    else:
        print(f"Echo state: no. Two starts end {echo.residual:.2g} apart, where 1 is unrelated.")
