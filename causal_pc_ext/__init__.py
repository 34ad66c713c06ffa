"""A fast, order-free PC algorithm and calibrated independence tests for causal-learn.

Importing the package registers its tests with causal-learn.
"""

from .data.given import Correlation
from .drop_in import mpc, mpc_orient, mpc_skeleton, vine_pc
from .errors import DataError, DataWarning
from .pipeline import discover
from .plugin.registry import register_tests as _register_tests
from .resampling import bootstrap
from .results.consensus import Consensus
from .results.discovery import Discovery
from .results.scoring import cpdag, shd
from .search.knowledge import Knowledge
from .studies.simulation import Simulation, simulate
from .vine.correlation import VineCorrelation, vine_correlation

__all__ = [
    "Correlation",
    "DataError",
    "DataWarning",
    "Discovery",
    "Knowledge",
    "Simulation",
    "bootstrap",
    "Consensus",
    "cpdag",
    "discover",
    "mpc",
    "mpc_orient",
    "mpc_skeleton",
    "shd",
    "simulate",
    "vine_correlation",
    "vine_pc",
    "VineCorrelation",
]

_register_tests()
