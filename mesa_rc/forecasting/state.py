"""What is saved of a fitted column. The keys are the file format, and must stay as they are."""

from mesa_rc.checks import State
from mesa_rc.forecasting.pipeline import Branch, Pipeline
from mesa_rc.forecasting.season import Season
from mesa_rc.forecasting.smoothing import Smoother


def state_of(pipeline: Pipeline) -> State:
    return {
        "unit": pipeline.unit,
        "floor": pipeline.floor,
        "final_gap": pipeline.gap,
        "models": [_branch_state(branch) for branch in pipeline.branches],
        "model_weights": pipeline.weights,
        "closed_loop": (pipeline.loop, pipeline.loop_weights),
    }


def pipeline_from(state: State) -> Pipeline:
    return Pipeline(
        state["unit"],
        state["floor"],
        state["final_gap"],
        [_branch_from(model) for model in state["models"]],
        state["model_weights"],
        *state["closed_loop"],
    )


def _branch_state(branch: Branch) -> State:
    smoother = branch.smoother
    return {
        "scaling": (branch.logarithmic, branch.centre, branch.scale),
        "seasons": [(season.period, season.shape) for season in branch.seasons],
        "adjusted_series": branch.adjusted,
        "smoothing": (smoother.settings, smoother.weights, smoother.periods, smoother.limit),
        "by_horizon": (branch.horizons, branch.corrections, branch.errors),
    }


def _branch_from(state: State) -> Branch:
    logarithmic, centre, scale = state["scaling"]
    seasons = [Season(period, shape) for period, shape in state["seasons"]]
    adjusted, smoother = state["adjusted_series"], Smoother(*state["smoothing"])
    return Branch(logarithmic, centre, scale, seasons, adjusted, smoother, *state["by_horizon"])
