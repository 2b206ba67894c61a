"""Reservoirs for your own data."""
