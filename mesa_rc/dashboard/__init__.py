"""The dashboard: `Page` for a Solara server, and `LiveView` for a notebook."""

import sys

from mesa_rc.dashboard.page import Layout, LiveView, Page
from mesa_rc.dashboard.server import secure_solara, stay_offline

__all__ = ["Layout", "LiveView", "Page"]

stay_offline()
if "solara.server.starlette" in sys.modules:  # as under `solara run`
    secure_solara()
