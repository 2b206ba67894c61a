"""Each swarm in Mesa's own SolaraViz: solara run server/stock.py --no-check-version

To add a swarm of your own, set the environment variable MESA_RC_SWARM to its file.
"""

import os

import solara
from mesa.visualization import SolaraViz, make_space_component
from mesa.visualization.components import AgentPortrayalStyle
from mesa.visualization.utils import update_counter
from solara.server.kernel_context import get_current_context

from mesa_rc.dashboard.page import OWN_SWARM
from mesa_rc.dashboard.setting import Setting, listed_name, swarms
from mesa_rc.files.definitions import find_definition


def portray(agent):
    return AgentPortrayalStyle(color="#D55E00" if agent.species == "ant" else "#0072B2", size=12)


# This follows a swarm over its open plane; a SpaceRenderer keeps the limits it starts with.
space = make_space_component(portray)


@solara.component
def Space(model):
    """Mesa cannot draw a space with no agents."""
    update_counter.get()  # renders this again after each step
    return space(model) if len(model.agents) else solara.Text("The swarm has died out.")


def checked(definition, on_error):
    """SolaraViz builds the next model from the class of the last, and has no place for an error."""
    first = {**definition.settings, "task": Setting.of(definition).task}

    class Checked(definition.kind.Model):
        name = definition.name

        def __init__(self, rng=0, **values):  # unless `rng` is named, the seed goes to a scenario
            try:
                if rng in ("", None):
                    raise ValueError("the seed is empty")
                super().__init__(rng=rng, **first | values)
                on_error("")
            except ValueError as error:
                vars(self).clear()
                super().__init__(rng=0, **first)
                on_error(f"Not applied, so this is the first run again: {error}")

        def step(self):
            # If a click's answer is being drawn, each step would make that drawing start again,
            # and a slow one would never end. The server answers each click under this lock.
            with get_current_context().lock:
                super().step()

    return Checked


def route(definition):
    name = listed_name(definition)

    @solara.component
    def Page():
        error, set_error = solara.use_state("")
        model = solara.use_reactive(solara.use_memo(lambda: checked(definition, set_error)(), []))

        def stop():  # SolaraViz plays on, unseen, until the signal ends
            model.value.inputs, model.value.running = model.value.inputs[:0], False

        solara.use_effect(lambda: stop, [])
        controls = {
            "rng": {"type": "InputText", "value": 0, "label": "Seed"},
            "n_agents": {
                "type": "InputText",
                "value": definition.values["n_agents"],
                "label": "Agents",
            },
        }
        with solara.Column():
            with solara.Div():
                if error:
                    solara.Error(error)
            SolaraViz(model, components=[Space], model_params=controls, name=name)

    return solara.Route(name.replace(" ", "-"), component=Page, label=name)


@solara.component
def Index():
    solara.Text("Choose a swarm above.")


@solara.component
def Frame(children):
    """Solara would hand one tab's controls on to the next, still tied to the former model."""
    solara.AppLayout(children=children).key(solara.use_router().path)


own = find_definition(os.environ[OWN_SWARM]) if OWN_SWARM in os.environ else None
routes = [solara.Route("/", component=Index, label="swarms", layout=Frame)]
routes += map(route, swarms(own).values())
