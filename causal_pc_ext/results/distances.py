"""`shd` and `cpdag`, for graphs in any form."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from ..graph.distances import n_differing
from ..graph.extension import cpdag_of
from ..graph.marks import TAIL, marks_of
from ..graph.pdag import is_dag
from .any_graph import aligned_marks, read_marks


def shd(estimate: Any, truth: Any) -> int:
    """The structural Hamming distance between two graphs.

    Each is a result, a `Simulation`, a causal-learn graph, a networkx graph, or a table or array like
    `Discovery.edges`, `.marks` or `.adjacency`. Graphs that both have names are matched by name. They are compared as
    they are: to score against a true DAG, pass `cpdag(dag)`. A `Simulation` stands for its CPDAG, or for its PAG if it
    has hidden variables or the other graph has circles.

    Returns
    -------
    int
        The number of pairs that the two join differently.

    References
    ----------
    Tsamardinos, Brown and Aliferis (2006). The max-min hill-climbing Bayesian network structure learning algorithm.

    Examples
    --------
    >>> data = cpx.simulate(4, 1000, 2, random_state=1).data
    >>> cpx.shd(cpx.discover(data), pd.DataFrame({"source": ["X2", "X4"], "target": ["X1", "X1"]}))
    1
    """
    return n_differing(*aligned_marks(estimate, truth))


def cpdag(dag: Any) -> pd.DataFrame:
    """The equivalence class of a DAG, in any form that `shd` takes.

    Returns
    -------
    DataFrame
        Booleans, like `Discovery.adjacency`.

    References
    ----------
    Meek (1995). Causal inference and causal explanation with background knowledge.

    Examples
    --------
    >>> cpx.cpdag(pd.DataFrame({"source": ["a"], "target": ["b"]})).to_numpy().tolist()
    [[False, True], [True, False]]
    """
    names, marks, _ = read_marks(dag)
    if not is_dag(marks == TAIL) or not np.array_equal(marks, marks_of(marks == TAIL)):
        raise DataError("cpdag takes a DAG, and this graph has a cycle or an edge that is no arrow.")
    return pd.DataFrame(cpdag_of(marks == TAIL), index=names, columns=names)
