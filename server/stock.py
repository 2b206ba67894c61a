"""Each swarm in Mesa's own SolaraViz: solara run server/stock.py --no-check-version"""

import solara
from mesa.visualization import SolaraViz, SpaceRenderer
from mesa.visualization.components import AgentPortrayalStyle

from mesa_rc.dashboard.setting import swarms
from mesa_rc.reservoirs.registry import reservoir_class


def portray(agent):
    return AgentPortrayalStyle(color="#D55E00" if agent.species == "ant" else "#0072B2", size=12)


def route(name):
    kind = reservoir_class(name)
    task = "narma" if kind.task == "suite" else kind.task

    def build():
        model = kind.Model(task=task, rng=0)
        return model, SpaceRenderer(model, backend="matplotlib").setup_agents(portray).render()

    @solara.component
    def Page():
        model, renderer = solara.use_memo(build, [])
        controls = {
            "task": task,
            "rng": {"type": "InputText", "value": "0", "label": "Seed"},
            "n_agents": {"type": "InputText", "value": str(len(model.agents)), "label": "Agents"},
        }
        SolaraViz(model, renderer, model_params=controls, name=name)

    return solara.Route(name, component=Page, label=name)


@solara.component
def Index():
    solara.Text("Choose a swarm above.")


routes = [solara.Route("/", component=Index, label="swarms"), *map(route, swarms())]
