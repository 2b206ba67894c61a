"""Tuning: the best parameters of a reservoir for a task."""
