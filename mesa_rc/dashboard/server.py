"""Solara's server, kept offline and guarded: under `mesa-rc serve`, and under `solara run` too."""

import ipaddress
import os
import socket
import warnings
from typing import Any
from urllib.parse import urlsplit

import solara.checks
import solara.settings
import uvicorn
from solara.server import settings, telemetry
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from mesa_rc.dashboard.page import OWN_SWARM


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def is_foreign(scope: Scope) -> bool:
    """Whether another site has sent a request through the user's browser.

    It names that site in Origin or, if the site's name resolves to loopback, in Host.
    """
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    try:
        origin, name = urlsplit(headers.get("origin", f"//{host}")), urlsplit(f"//{host}").hostname
    except ValueError:
        return True
    ours = is_loopback(name) or name in ("0.0.0.0", "::")
    return origin.netloc != host or (is_loopback(scope["server"][0]) and not ours)


def own_pages_only(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] != "lifespan" and is_foreign(scope):
            refusal = PlainTextResponse("This dashboard answers only its own page.", 403)
            answer = refusal if scope["type"] == "http" else WebSocketClose()
        await answer(scope, receive, send)

    return guarded


def secure_solara() -> None:
    """Make Solara's server refuse other sites. It may be starting up, but has not yet listened."""
    from solara.server import kernel_context, reload, starlette

    app = starlette.app
    app.middleware_stack = own_pages_only(app.middleware_stack or app.build_middleware_stack())
    # Solara imports an app in a kernel that it then closes. The threads that watch the imported
    # files would belong to that kernel, and fail if they were slow to start.
    watcher: Any = reload.reloader.watcher
    watcher.add_file = kernel_context.without_context()(watcher.add_file)
    # Advice on embedding the page in another site, given for every address but "localhost".
    warnings.filterwarnings("ignore", "Cookies with samesite=none")


def serve(listener: socket.socket, swarm: str | None = None) -> None:
    """Serve the dashboard on a listening socket, until Ctrl-C."""
    # Solara reads both when its server is imported. Without the proxy, scripts come from a CDN.
    os.environ["SOLARA_APP"] = "mesa_rc.dashboard.page"
    solara.settings.assets.proxy = True
    from solara.server import starlette

    if swarm:
        os.environ[OWN_SWARM] = swarm
    settings.main.mode, settings.theme.title = "production", "mesa-rc"
    settings.kernel.cull_timeout = "1h"  # for a tab that vanishes; one that closes is freed at once
    secure_solara()
    # asyncio sets this only on sockets of its own. Without it, each frame waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(starlette.app, log_level="error", ws_per_message_deflate=False)
    uvicorn.Server(config).run([listener])


def stay_offline() -> None:
    """Switch off each way in which Solara reports to its makers.

    Solara has a setting for only one of them. Its version is pinned, and a browser test lists every
    request of the page.
    """
    settings.telemetry.mixpanel_enable = False
    # In a notebook it looks up the machine's public address, whatever that setting says.
    telemetry.jupyter_start = lambda: None
    # A machine's first page loads a hidden frame from solara.dev.
    solara.checks.should_perform_solara_check = lambda: False
    solara.checks.should_perform_jupyter_check = lambda: False
