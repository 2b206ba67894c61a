"""Boids that flee from a predator, whose position is the input (Lymburn et al. 2021)."""
