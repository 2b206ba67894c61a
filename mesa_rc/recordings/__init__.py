"""Tracked animals, robots and soft bodies as reservoirs."""
