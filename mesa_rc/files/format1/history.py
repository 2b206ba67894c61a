"""A forecaster's history, and its timeline."""

import re

from mesa_rc.checks import State


def upgrade(attributes: State) -> State:
    timeline = dict(attributes["timeline"])
    timeline["days"] = [timeline.pop("day")]
    if timeline["zone"]:  # dateutil's zones were stored as their repr.
        zone = re.sub(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", r"\1", timeline["zone"])
        timeline["zone"] = "UTC" if zone == "tzutc()" else zone
    return {
        "values": attributes["values"],
        "names": attributes["names"],
        "one_dimensional": attributes["flat"],
        "timeline": timeline,
        "first_row": attributes["first_row"],
    }
