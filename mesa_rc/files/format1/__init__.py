"""Migrations of saved models: each `upgrade` turns format 1's attributes into a present state."""
