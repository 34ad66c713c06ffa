"""A fast, order-free PC algorithm and calibrated independence tests for causal-learn.

Importing the package registers its tests with causal-learn.
"""

from .data.given import Correlation
from .drop_in import mpc, mpc_orient, mpc_skeleton
from .errors import DataError, DataWarning
from .pipeline import discover
from .plugin.registry import register_tests as _register_tests
from .results.discovery import Discovery
from .results.scoring import cpdag, shd
from .search.knowledge import Knowledge
from .studies.simulation import Simulation, simulate

__all__ = [
    "Correlation",
    "DataError",
    "DataWarning",
    "Discovery",
    "Knowledge",
    "Simulation",
    "cpdag",
    "discover",
    "mpc",
    "mpc_orient",
    "mpc_skeleton",
    "shd",
    "simulate",
]

_register_tests()
