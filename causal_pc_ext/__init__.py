"""A fast, order-free PC algorithm and calibrated independence tests for causal-learn.

Importing the package registers its tests with causal-learn.
"""

from .plugin import registry as _registry
lazy from .api.checking import check
lazy from .api.drop_in import fci, mpc, mpc_orient, mpc_skeleton, vine_pc
lazy from .api.pipeline import discover
lazy from .api.resampling import bootstrap
lazy from .errors import DataError, DataWarning
lazy from .io.reading import read_file
lazy from .knowledge.knowledge import Knowledge
lazy from .orient.custom import Triple
lazy from .results.consensus import Consensus
lazy from .results.discovery import Discovery
lazy from .results.distances import cpdag, shd
lazy from .results.neighbourhood import Neighbourhood
lazy from .studies.comparison import Comparison, compare
lazy from .studies.simulation import Simulation, simulate
lazy from .table.matrix import Correlation
lazy from .vine.correlation import VineCorrelation, vine_correlation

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

_registry.register_when_imported()
