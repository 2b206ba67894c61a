"""Held-out measures of what a reservoir can compute."""
