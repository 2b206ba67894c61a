"""The parts of a `Forecaster`: seasons, then smoothing, then a reservoir's correction."""
