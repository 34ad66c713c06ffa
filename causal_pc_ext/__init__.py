"""A fast, order-free PC algorithm and calibrated independence tests for causal-learn.

Importing the package registers its tests with causal-learn.
"""

from .api.checking import check
from .api.drop_in import fci, mpc, mpc_orient, mpc_skeleton, vine_pc
from .api.pipeline import discover
from .api.resampling import bootstrap
from .errors import DataError, DataWarning
from .io.reading import read_file
from .knowledge.knowledge import Knowledge
from .orient.custom import Triple
from .plugin import registry as _registry
from .results.consensus import Consensus
from .results.discovery import Discovery
from .results.distances import cpdag, shd
from .results.neighbourhood import Neighbourhood
from .studies.comparison import Comparison, compare
from .studies.simulation import Simulation, simulate
from .table.matrix import Correlation
from .vine.correlation import VineCorrelation, vine_correlation

__all__ = [
    "Comparison",
    "Consensus",
    "Correlation",
    "DataError",
    "DataWarning",
    "Discovery",
    "Knowledge",
    "Neighbourhood",
    "Simulation",
    "Triple",
    "VineCorrelation",
    "bootstrap",
    "check",
    "compare",
    "cpdag",
    "discover",
    "fci",
    "mpc",
    "mpc_orient",
    "mpc_skeleton",
    "read_file",
    "shd",
    "simulate",
    "vine_correlation",
    "vine_pc",
]

_registry.register_tests(_registry.users_tests())
