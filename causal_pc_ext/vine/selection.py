"""Select and fit a vine, one tree at a time (Dißmann et al. 2013), so that truncation fits no more than it must."""

import itertools
import math
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyvinecopulib as pv
lazy import joblib
lazy from scipy.sparse import coo_array, csgraph

from .pairs import PairFitter
from .path import shortest_path

_VUONG_CRITICAL = 1.645  # one-sided, 5%
_EDGE_OF_UNIT = 1e-10


class Link(NamedTuple):
    """An edge of one tree, and so a node of the next."""

    variables: frozenset[int]
    given_the_rest: dict[
        int, np.ndarray
    ]  # the conditional distribution function of each conditioned variable
    ends: tuple[int, ...]  # its nodes, in its own tree
    copula: Any = None


def select_vine(
    uniforms: np.ndarray,
    labels: np.ndarray,
    dvine: bool,
    truncate: bool | int,
    fit: PairFitter,
    n_jobs: int | None,
) -> Any:
    """A `Vinecop` for the (variables, rows) pseudo-observations, in which variable i has the number `labels[i]`."""
    size = len(uniforms)
    nodes = [Link(frozenset([v]), {v: column}, (0,)) for v, column in enumerate(uniforms)]
    trees: list[list[Link]] = []
    for _ in range(size - 1 if isinstance(truncate, bool) else min(truncate, size - 1)):
        edges = _strongest_tree(nodes, as_path=dvine and not trees)
        with ThreadPoolExecutor(
            joblib.effective_n_jobs(n_jobs)
        ) as threads:  # a t fit is slow, and releases the GIL
            tree = list(threads.map(partial(_link, nodes, fit), *zip(*edges, strict=True)))
        if truncate is True and trees and not _gains(nodes, tree):
            break
        nodes = tree
        trees.append(
            [link._replace(given_the_rest=dict.fromkeys(link.given_the_rest, uniforms[0])) for link in tree]
        )
    return _as_vinecop(trees, labels.tolist())


def _arguments(a: Link, b: Link) -> dict[int, np.ndarray]:
    """The conditioned pair of the edge between two nodes, with their conditional distribution functions."""
    return {
        v: values
        for node, other in ((a, b), (b, a))
        for v, values in node.given_the_rest.items()
        if v not in other.variables
    }


def _strongest_tree(nodes: list[Link], as_path: bool) -> list[tuple[int, int, float]]:
    """The spanning tree, or path, of greatest |τ| among nodes that touch in the tree before."""
    touching = defaultdict(list)
    for position, node in enumerate(nodes):
        for end in node.ends:
            touching[end].append(position)
    taus = {
        (a, b): pv.utils.wdm(*_arguments(nodes[a], nodes[b]).values(), "kendall")
        for group in touching.values()
        for a, b in itertools.combinations(group, 2)
    }
    pairs = list(taus)
    if len(pairs) >= len(nodes):
        # Any constant serves in place of 1 − |τ|'s 1, and a cost of 0 would be read as no edge.
        cost = coo_array((2 - np.abs(list(taus.values())), np.array(pairs).T), shape=(len(nodes),) * 2)
        if as_path:
            chosen: Any = itertools.pairwise(shortest_path((cost + cost.T).toarray()))
        else:
            chosen = zip(*csgraph.minimum_spanning_tree(cost).nonzero(), strict=True)
        pairs = [(int(min(pair)), int(max(pair))) for pair in chosen]
    return [(a, b, taus[a, b]) for a, b in pairs]


def _link(nodes: list[Link], fit: PairFitter, a: int, b: int, tau: float) -> Link:
    arguments = _arguments(nodes[a], nodes[b])
    (i, first), (j, second) = arguments.items()
    copula = fit(first, second, tau)
    if copula.family != pv.BicopFamily.indep:
        pair = np.array([first, second]).T
        conditionals = np.clip([copula.hfunc2(pair), copula.hfunc1(pair)], _EDGE_OF_UNIT, 1 - _EDGE_OF_UNIT)
        arguments = {i: conditionals[0], j: conditionals[1]}
    return Link(nodes[a].variables | nodes[b].variables, arguments, (a, b), copula)


def _gains(nodes: list[Link], tree: list[Link]) -> bool:
    """Vuong's test of the vine with this tree against the vine without it, with Akaike's correction."""
    dependent = [link for link in tree if link.copula.family != pv.BicopFamily.indep]
    if not dependent:
        return False
    pairs = (np.array(list(_arguments(*(nodes[end] for end in link.ends)).values())).T for link in dependent)
    by_row = np.sum(
        [np.log(link.copula.pdf(pair)) for link, pair in zip(dependent, pairs, strict=True)], axis=0
    )
    gain = by_row.sum() - sum(link.copula.npars for link in dependent)
    return bool(gain > _VUONG_CRITICAL * math.sqrt(len(by_row)) * by_row.std())


def _as_vinecop(trees: list[list[Link]], labels: list[int]) -> Any:
    edges, copulas = [[] for _ in trees], {}  # type: ignore[var-annotated]
    for listed, tree in zip(edges, trees, strict=True):
        for link in tree:
            a, b = (labels[v] for v in link.given_the_rest)
            listed.append((a, b, [labels[v] for v in link.variables.difference(link.given_the_rest)]))
            copulas[a, b] = copulas[b, a] = link.copula  # elliptical copulas are symmetric
    structure = pv.RVineStructure.from_trees(len(labels), edges)
    order = structure.order
    by_tree = [
        [
            copulas[order[edge], structure.struct_array(tree, edge, False)]
            for edge in range(len(labels) - 1 - tree)
        ]
        for tree in range(len(trees))
    ]
    return pv.Vinecop.from_structure(structure=structure, pair_copulas=by_tree)
