"""The dashboard: `Page` for a Solara server, and `LiveView` for a notebook."""

from mesa_rc.dashboard.offline import stay_offline
from mesa_rc.dashboard.page import Layout, LiveView, Page

__all__ = ["Layout", "LiveView", "Page"]

stay_offline()
