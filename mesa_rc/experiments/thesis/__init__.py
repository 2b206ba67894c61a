"""The experiments of Zhou's thesis (2024), and a verdict on each of its claims."""
