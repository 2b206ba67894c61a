"""Whatever turns a signal into features: swarms behind an observation, and networks."""
