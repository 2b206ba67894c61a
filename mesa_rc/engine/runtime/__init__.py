"""The loop over ticks and all that it needs, which Numba compiles once for all swarms."""
