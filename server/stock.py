"""Each swarm in Mesa's own SolaraViz: solara run server/stock.py --no-check-version"""

import solara
from mesa.visualization import SolaraViz, make_space_component
from mesa.visualization.components import AgentPortrayalStyle

from mesa_rc.dashboard.setting import swarms
from mesa_rc.reservoirs.registry import reservoir_class


def portray(agent):
    return AgentPortrayalStyle(color="#D55E00" if agent.species == "ant" else "#0072B2", size=12)


def route(name):
    Model = reservoir_class(name)
    task = "narma" if Model.default_task == "suite" else Model.default_task

    # This follows a swarm over its open plane; a SpaceRenderer keeps the limits it starts with.
    space = make_space_component(portray)

    @solara.component
    def Page():
        model = solara.use_memo(lambda: Model(task=task, rng=0), [])
        controls = {
            "task": task,
            "rng": {"type": "InputText", "value": "0", "label": "Seed"},
            "n_agents": {"type": "InputText", "value": str(len(model.agents)), "label": "Agents"},
        }
        SolaraViz(model, components=[space], model_params=controls, name=name)

    return solara.Route(name, component=Page, label=name)


@solara.component
def Index():
    solara.Text("Choose a swarm above.")


routes = [solara.Route("/", component=Index, label="swarms"), *map(route, swarms())]
