"""Sweeps, and the experiments of the thesis."""
