"""Write docs/parameters.md from the declarations: uv run python docs/make_parameters.py"""

from pathlib import Path

from mesa_rc import define
from mesa_rc.observation.registry import ObservationParameters
from mesa_rc.reservoirs.registry import RESERVOIRS, reservoir_class

INTRODUCTION = """# Parameters

Each name works as a keyword of `make_reservoir`, with `--set`, in a TOML definition, in a sweep
and in the dashboard. A swarm's Mesa model takes all but those of the observation. The usual range
is what sliders and searches cover, on a logarithmic scale where it says "log".
`docs/make_parameters.py` writes this page from the code.
"""


def section(title: str, note: str, declared: dict, inherited: dict) -> str:
    lines = [f"\n## {title}\n\n{note}\n"]
    lines += ["| Name | Default | Valid | Usual | Meaning |", "| --- " * 5 + "|"]
    for name, d in declared.items():
        if inherited.get(name) != d:
            usual = "{:g} to {:g}".format(*d.usual) + ", log" * d.log if d.usual else ""
            lines.append(f"| `{name}` | {d.default} | {d.valid} | {usual} | {d.description} |")
    return "\n".join(lines) + "\n"


def page() -> str:
    observing = ObservationParameters.declared()
    note = "Every swarm has these. See [observations](observations.md)."
    text = INTRODUCTION + section("Observation", note, observing, {})
    for name in filter(lambda name: define(name).declared, RESERVOIRS):
        note, inherited = reservoir_class(name).__doc__.splitlines()[0], observing
        if name == "combined":
            inherited = define("boids").declared | define("ants").declared
            note += " It has the parameters of both, except `hold`, and these."
        text += section(name, note, define(name).declared, inherited)
    return text


if __name__ == "__main__":
    Path(__file__).with_name("parameters.md").write_text(page())
