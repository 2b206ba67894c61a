"""The `mesa-rc` command."""

import importlib
import io
import pkgutil
import sys
from typing import Annotated, NoReturn

import typer

import mesa_rc
from mesa_rc.cli import commands
from mesa_rc.cli.output import remembering

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Reservoir computing with swarms, on Mesa. Start with: mesa-rc bench"""
    if version or context.invoked_subcommand is None:
        print(f"mesa-rc {mesa_rc.__version__}" if version else context.get_help())
        raise typer.Exit


for _module in pkgutil.iter_modules(commands.__path__):
    _command = importlib.import_module(f"{commands.__name__}.{_module.name}").main
    app.command(_module.name)(remembering(_module.name, _command))


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run a command. A user's mistake ends in one line, with no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # redirected, it may be cp1252
    try:
        sys.exit(app(arguments, prog_name="mesa-rc", standalone_mode=False) or 0)
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except ValueError as error:
        _fail(str(error), 1)


def _fail(message: str, status: int) -> NoReturn:
    print("mesa-rc: error:", *message.splitlines(), file=sys.stderr)
    sys.exit(status)
