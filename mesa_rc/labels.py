"""How a reservoir and its figures are written in the terminal, in figures and in the dashboard."""

import math
from collections.abc import Container, Mapping, Sequence


def with_settings(name: str, settings: Mapping[str, object], without: Container[str] = ()) -> str:
    """Write a label such as `boids, n_agents=5`. A search leaves out what it varies."""
    return ", ".join([name, *(f"{k}={v}" for k, v in settings.items() if k not in without)])


def with_spread(mean: float, spread: float, digits: int = 3) -> str:
    """Write "mean ± spread". What is NaN, as one seed's spread is, is left out."""
    return " ± ".join(f"{value:.{digits}f}" for value in (mean, spread) if not math.isnan(value))


def span(seeds: Sequence[int]) -> str:
    """Write consecutive seeds, as "3" or "0 to 9"."""
    return f"{seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else str(seeds[0])


def seeds_in_words(seeds: Sequence[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {span(seeds)}"
