"""Switch off each way in which Solara reports to its makers.

Solara has a setting for only one of them. Its version is pinned, and a browser test lists every
request of the page.
"""

import solara.checks
from solara.server import settings, telemetry


def stay_offline() -> None:
    settings.telemetry.mixpanel_enable = False
    # In a notebook it looks up the machine's public address, whatever that setting says.
    telemetry.jupyter_start = lambda: None
    # A machine's first page loads a hidden frame from solara.dev.
    solara.checks.should_perform_solara_check = lambda: False
    solara.checks.should_perform_jupyter_check = lambda: False
