"""The dashboard. Start it with: solara run server/app.py --no-check-version"""

from mesa_rc.dashboard import Layout, Page

__all__ = ["Layout", "Page"]
