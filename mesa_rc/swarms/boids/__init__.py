"""Birds that flock and follow an input (thesis sections 2.4.1 and 3.1.1)."""
