"""Ants that forage for food placed at the input's angle (thesis sections 2.4.2 and 3.1.2)."""
