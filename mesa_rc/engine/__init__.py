"""What compiles and runs any swarm. docs/engine.md follows a rule through it.

Imports go one way: `runtime`, `codegen`, `frontend`, `program`.
"""
