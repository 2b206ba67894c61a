"""`mesa-rc forecast`."""

from __future__ import annotations

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mesa_rc.atomic import CSV_FILE, write_atomically
from mesa_rc.cli import options, output

if TYPE_CHECKING:
    import pandas as pd

    from mesa_rc.forecasting.forecaster import Forecast


def main(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A CSV, TSV, Parquet or xlsx table.")
    ],
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Repeatable. A column, or a long table's series."),
    ] = None,
    horizon: Annotated[
        int | None,
        typer.Option(metavar="N", help="Rows to forecast. By default 12, or a season of up to 60."),
    ] = None,
    season: Annotated[
        list[float] | None,
        typer.Option(metavar="N", help="Rows in a season, or 1 for none. Repeatable."),
    ] = None,
    allow_negative: Annotated[
        bool,
        typer.Option("--allow-negative", help="Let a series that was never below 0 go below it."),
    ] = False,
    level: Annotated[
        float, typer.Option(metavar="SHARE", help="Share of values that the interval should hold.")
    ] = 0.9,
    reservoir: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="A reservoir's name, or a definition's file. auto chooses one for a closed loop, "
            "and is otherwise an ESN.",
        ),
    ] = "auto",
    settings: options.Settings = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The reservoir's seed.")] = 0,
    closed_loop: Annotated[
        bool,
        typer.Option(
            "--closed-loop", help="Generate all columns together, as for a chaotic series."
        ),
    ] = False,
    time: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The column of times, or none to take rows as they come."
        ),
    ] = None,
    day_first: options.DayFirst = None,
    decimal: options.Decimal = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the forecast as CSV.")
    ] = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Forecast the series in a table, and show how past forecasts would have fared."""
    from mesa_rc.estimators.auto import is_auto
    from mesa_rc.files.definitions import to_table, to_toml
    from mesa_rc.forecasting.forecaster import Forecaster
    from mesa_rc.reservoirs.definition import define
    from mesa_rc.tables.series import read_series

    if is_auto(reservoir) and settings:
        raise ValueError("auto has no parameters to --set; name the reservoir with --reservoir")
    choosing = is_auto(reservoir) and closed_loop
    named = reservoir if is_auto(reservoir) else options.definition_from(reservoir, settings, None)
    output.check_outputs(file, reservoir, csv=out, figure=plot)
    if out and out.suffix.lower() in (".xlsx", ".parquet", ".tsv", ".json"):
        raise ValueError(f"--out writes CSV, so {out} would be misnamed; end it in .csv")
    times = True if time is None else False if time.lower() == "none" else time
    series = read_series(file, column, time=times, day_first=day_first, decimal=decimal)
    forecaster = Forecaster(named, season=season or None, allow_negative=allow_negative, rng=seed)
    forecaster.fit(series)
    definition = forecaster.definition_ if closed_loop else define(forecaster.reservoir_)
    if horizon is None:
        horizon = max([12, *(n for own in forecaster.pipelines_ for n in own.seasons if n <= 60)])
    about: dict[str, object] = {"reservoir": definition.name, "horizon": horizon, "level": level}
    if closed_loop:
        with warnings.catch_warnings(record=True) as caught:
            forecasts = forecaster.forecast_in_loop(horizon, level=level)
        for warning in caught:
            output.note(f"mesa-rc: {warning.message}")
        about["valid_time"] = forecaster.valid_time()
        about |= {"definition": to_table(definition)} if choosing else {}
    else:
        forecasts = []
        for name in series.columns:
            with output.progress_bar("backtest") as report:
                forecast = forecaster.forecast(horizon, column=name, level=level, progress=report)
            forecasts.append(forecast)

    if out:
        _write(forecasts, out)
    if plot:
        from mesa_rc.plots.figures import save_figure
        from mesa_rc.plots.forecast import plot_forecast

        save_figure(plot_forecast(forecasts), plot)
    print(series.attrs["summary"], file=sys.stderr if as_json else sys.stdout)
    if as_json:
        output.print_json(about | _record(forecasts), definition)
        return
    for forecast in forecasts:
        _print(forecast, definition.name)
    if closed_loop:
        print(f"\nValid prediction time: {about['valid_time']:g} steps (median of held-out runs)")
    if choosing:
        print("\nThe chosen reservoir, as a file for --reservoir:\n")
        print(to_toml(definition), end="")


def _write(forecasts: list[Forecast], path: Path) -> None:
    """Write times, forecasts and intervals as CSV, with a prefix for each of several columns."""
    import pandas as pd

    tables = [
        f.table.add_prefix(f"{f.history.name} ") if len(forecasts) > 1 else f.table
        for f in forecasts
    ]
    table = pd.concat(tables, axis=1)
    table = table.rename(columns=_inert).rename_axis(_inert(str(table.index.name or "row")))
    with write_atomically(path, CSV_FILE) as file:
        table.to_csv(file, float_format="%.15g")


def _inert(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name


def _labels(times: pd.Index) -> list[float | str]:
    if times.dtype.kind == "f":
        return [float(f"{time:.14g}") for time in times]
    return list(times.astype(str) if times.dtype.kind == "M" else times)


def _record(forecasts: list[Forecast]) -> dict[str, object]:
    """Each field is one column's value or, for several columns, a mapping from their names."""
    records = {
        forecast.history.name: {
            **forecast.table.to_dict("list"),
            "seasons": forecast.seasons,
            "backtest": forecast.backtest.to_dict("index"),
        }
        for forecast in forecasts
    }
    first = next(iter(records.values()))
    if len(records) > 1:
        first = {field: {name: own[field] for name, own in records.items()} for field in first}
    return {"columns": list(records), "dates": _labels(forecasts[0].table.index), **first}


def _print(forecast: Forecast, reservoir: str) -> None:
    import numpy as np

    table, history, runs = forecast.table, forecast.history, forecast.past_forecasts
    season = forecast.describe_seasons()
    gaps = f" ({history.isna().sum():,} missing)" if history.hasnans else ""
    print(f"\n{history.name!r}: {len(history):,} rows{gaps}, {season}, reservoir {reservoir}\n")
    # Enough digits to show how the series moves, however large it is.
    size = np.abs(table.to_numpy()).max() / (history.diff().abs().mean() or np.inf)
    digits = 3 + int(np.log10(np.clip(size, 1, 1e9)) + 0.5)
    share = f"{100 * forecast.level:g}%"
    output.print_table(
        [str(table.index.name or "row"), "forecast", f"lower {share}", f"upper {share}"],
        (
            [label, *(output.figure_of(value, digits) for value in row)]
            for label, row in zip(_labels(table.index), table.to_numpy(), strict=True)
        ),
    )
    print(
        f"\nBacktest: {len(runs)} forecasts of {len(runs[0])} rows, each from the rows before it\n"
    )
    output.print_table(
        ["method", "mean absolute error", "over the better naive"],
        (
            [name, f"{row.mae:.{digits}g}", f"{row.relative:.2f}" if row.relative >= 0 else "-"]
            for name, row in forecast.backtest.iterrows()
        ),
    )
