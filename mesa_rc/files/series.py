"""Where the package finds `read_series`."""

from mesa_rc.tables.series import read_series

__all__ = ["read_series"]
