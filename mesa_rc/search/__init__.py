"""The Worm Algorithm: the smallest reservoir that meets a target, in few evaluations."""

from mesa_rc.search.paper import PaperRule
from mesa_rc.search.result import Evaluation, SearchError, WormResult
from mesa_rc.search.space import CONNECTIVITY, SIZE, Dimension
from mesa_rc.search.worm import worm_search

__all__ = [
    "CONNECTIVITY",
    "SIZE",
    "Dimension",
    "Evaluation",
    "PaperRule",
    "SearchError",
    "WormResult",
    "worm_search",
]
