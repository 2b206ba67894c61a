"""Reservoir computing with swarms, on Mesa.

signal -> swarm -> headings -> observation -> features -> readout -> score or forecast
"""

import pkgutil
from typing import Any

# Each name is imported on first use: Mesa, Numba and scikit-learn take seconds to load.
_PUBLIC = {
    "parameters": ["parameter"],
    "swarms.agent": ["SwarmAgent"],
    "swarms.plain": ["NotCompiledWarning"],
    "swarms.model": ["SwarmModel"],
    "swarms.columns": ["Column"],
    "swarms.fields": ["Field"],
    "swarms.track": ["Arena", "Track"],
    "search.tuning.tune": ["tune"],
    "search.runs.journal": ["read_runs"],
    "plots.tuning": ["plot_tuning"],
    "swarms.boids.model": ["BoidsModel"],
    "swarms.boids.agents": ["Bird"],
    "swarms.ants.model": ["AntsModel"],
    "swarms.ants.agents": ["Ant"],
    "swarms.combined.model": ["CombinedModel"],
    "swarms.wave.model": ["WaveModel"],
    "swarms.predator.model": ["PredatorModel"],
    "swarms.wave.agents": ["Goose"],
    "swarms.shoal.model": ["ShoalModel"],
    "swarms.shoal.agents": ["Fish"],
    "swarms.starlings.model": ["StarlingsModel"],
    "swarms.starlings.agents": ["Starling"],
    "swarms.predator.agents": ["Prey"],
    "observation.order": ["order_parameters"],
    "observation.layer": ["KDELayer"],
    "reservoirs.base": ["Reservoir"],
    "reservoirs.definition": ["Definition", "define", "make_reservoir"],
    "reservoirs.composite": ["side_by_side"],
    "reservoirs.adapter": ["MesaReservoir"],
    "readout.ridge": ["Readout"],
    "readout.loop": ["close_loop"],
    "evaluation.benchmark": ["benchmark"],
    "evaluation.collected": ["score_collected"],
    "evaluation.diagnosis": ["diagnose"],
    "evaluation.capacity": ["memory_capacity", "processing_capacity"],
    "evaluation.ranks": ["effective_ranks"],
    "evaluation.response": ["echo_state", "step_response"],
    "search.space": ["Dimension"],
    "search.worm.paper": ["PaperRule"],
    "search.worm.result": ["SearchError"],
    "search.worm.search": ["worm_search"],
    "search.worm.reservoir": ["ReservoirSearch"],
    "estimators.transformer": ["ReservoirTransformer"],
    "estimators.regressor": ["ReservoirRegressor"],
    "estimators.classifier": ["ReservoirClassifier"],
    "forecasting.forecaster": ["Forecaster"],
    "recordings.scoring.readout": ["RecordedReadout"],
    "recordings.scoring.score": ["score_recording"],
    "plots.recorded": ["plot_recorded"],
    "tasks": ["Task", "as_task"],
    "tables.reading": ["read_table"],
    "tables.series": ["read_series"],
    "recordings.reading.sources": ["read_recording"],
    "files.definitions": ["read_definition", "write_definition"],
    "files.saved": ["load", "save"],
    "plots.diagnostics": ["plot_diagnosis"],
    "plots.animation": ["animate"],
    "plots.forecast": ["plot_forecast"],
    "plots.worm": ["plot_worm"],
    "plots.sweep": ["plot_sweep"],
    "search.sweep": ["Sweep", "sweep"],
    "dashboard": ["LiveView"],
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}

__version__ = "0.3.0"
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'mesa_rc' has no attribute {name!r}")
    globals()[name] = pkgutil.resolve_name(f"mesa_rc.{_MODULES[name]}:{name}")
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
