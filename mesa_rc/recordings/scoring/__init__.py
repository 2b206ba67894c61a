"""A readout of a recording, its scores, and their test against chance."""
