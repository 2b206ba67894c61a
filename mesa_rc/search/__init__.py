"""Searches among parameters: sweeps, tuning and the worm."""
