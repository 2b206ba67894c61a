"""The web server behind `mesa-rc serve`."""

import ipaddress
import os
import socket
import warnings
from urllib.parse import urlsplit

import solara.settings
import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def own_pages_only(app: ASGIApp, local: bool) -> ASGIApp:
    """Refuse what other sites send through the user's browser, which Solara would accept.

    Such a request names its site in Origin or, if that site's name resolves to us, in Host.
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            host = headers.get("host", "")
            foreign = urlsplit(headers.get("origin", f"//{host}")).netloc != host
            if foreign or (local and not is_loopback(urlsplit(f"//{host}").hostname)):
                refusal = PlainTextResponse("This dashboard answers only its own page.", 403)
                answer = refusal if scope["type"] == "http" else WebSocketClose()
        await answer(scope, receive, send)

    return guarded


def serve(listener: socket.socket) -> None:
    """Serve the dashboard on a listening socket, until Ctrl-C."""
    # Solara reads both when its server is imported. Without the proxy, scripts come from a CDN.
    os.environ["SOLARA_APP"] = "mesa_rc.dashboard.page"
    solara.settings.assets.proxy = True
    from solara.server import settings, starlette

    settings.main.mode, settings.theme.title = "production", "mesa-rc"
    settings.kernel.cull_timeout = "1h"  # for a tab that vanishes; one that closes is freed at once
    # Advice on embedding the page in another site, given for every address but "localhost".
    warnings.filterwarnings("ignore", "Cookies with samesite=none")
    # asyncio sets this only on sockets of its own. Without it, each frame waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = own_pages_only(starlette.app, local=is_loopback(listener.getsockname()[0]))
    config = uvicorn.Config(app, log_level="error", ws_per_message_deflate=False)
    uvicorn.Server(config).run([listener])
