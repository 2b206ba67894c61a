"""`mesa-rc serve`."""

import socket
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from mesa_rc.cli import output


def main(
    swarm: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME or FILE]",
            help="The swarm to open on: a name, a TOML definition, or a Python file with your own.",
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port; 0 picks a free one.")
    ] = 8765,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. The default is this machine.")
    ] = "127.0.0.1",
    browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the page in a browser.")
    ] = True,
) -> None:
    """Open the dashboard, where you watch a swarm compute."""
    from mesa_rc.files.definitions import find_definition
    from mesa_rc.reservoirs.registry import PYTHON_FILE

    file = PYTHON_FILE.fullmatch(swarm or "")
    # The page shows an error within a Python file, and reads the file again once it is mended.
    if swarm and not (file and Path(file[1]).is_file()):
        from mesa_rc.dashboard.setting import Setting

        Setting.of(find_definition(swarm))
    ipv6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET
        )
    except OSError as error:
        reason = str(error.strerror).split(" (while")[0]
        raise ValueError(
            f"cannot listen on {host}, port {port}: {reason}; choose another --port or --host"
        ) from None
    with listener, suppress(KeyboardInterrupt):
        from mesa_rc.dashboard.server import is_loopback, serve

        address, port = listener.getsockname()[:2]
        url = f"http://[{address}]:{port}" if ipv6 else f"http://{address}:{port}"
        print(f"The dashboard is at {url} (Ctrl-C stops it)", flush=True)
        if not is_loopback(address):
            output.note("mesa-rc: it has no login: trust all who can reach this port")
        if browser:
            webbrowser.open(url)
        serve(listener, swarm)
