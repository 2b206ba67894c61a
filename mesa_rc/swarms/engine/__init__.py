"""What runs any swarm: its state as a matrix, neighbour search, fields, and the compiler.

docs/architecture.md follows a tick through these modules.
"""
