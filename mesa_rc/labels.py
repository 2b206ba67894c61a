"""How a reservoir is named in the terminal, in figures and in the dashboard."""

from collections.abc import Container, Mapping


def with_settings(name: str, settings: Mapping[str, object], without: Container[str] = ()) -> str:
    """Write a label such as `boids, n_agents=5`. A search leaves out what it varies."""
    return ", ".join([name, *(f"{k}={v}" for k, v in settings.items() if k not in without)])
