"""The one map between columns and nodes."""

from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import DataError, unknown


@dataclass(frozen=True)
class NodeMap:
    """*Columns* are positions in the caller's table, and *nodes* are what the search and its results count in.

    The searched columns come first, in canonical order. Those that were set aside follow: copies, then constants.
    """

    column_names: tuple[Hashable, ...]
    column_of: np.ndarray
    n_searched: int
    original_of: dict[int, int]  # each copy, and the node that is searched in its place

    @classmethod
    def of_part(cls, names: tuple[Hashable, ...], columns: np.ndarray) -> NodeMap:
        """Whose nodes are these columns of a larger table, in this order."""
        return cls(
            tuple([names[column] for column in np.sort(columns)]),
            columns.argsort().argsort(),
            len(columns),
            {},
        )

    def __len__(self) -> int:
        return len(self.column_of)

    @cached_property
    def node_of(self) -> np.ndarray:
        return np.argsort(self.column_of)

    @cached_property
    def names(self) -> list[Hashable]:
        return [self.column_names[column] for column in self.column_of.tolist()]

    @cached_property
    def _by_name(self) -> dict[Hashable, int]:
        return {name: node for node, name in enumerate(self.names)}

    @property
    def searched_columns(self) -> np.ndarray:
        return self.column_of[: self.n_searched]

    @property
    def constants(self) -> range:
        """Or nearly empty."""
        return range(self.n_searched + len(self.original_of), len(self))

    def node(self, name: Hashable) -> int:
        if name not in self._by_name:
            raise DataError(unknown("variable", name, self.column_names))
        return self._by_name[name]

    def some(self, names: Any) -> list[int]:
        """The nodes of one name, or of several."""
        return [self.node(name) for name in one_or_several(names, self._by_name)]

    def name(self, node: int) -> Hashable:
        return self.names[node]

    def named(self, nodes: Any) -> tuple[Hashable, ...]:
        """In the caller's order."""
        return tuple([self.column_names[column] for column in sorted(self.column_of[list(nodes)].tolist())])

    def named_pairs(self, pairs: Any) -> list[tuple[Hashable, Hashable]]:
        """In the caller's order."""
        columns = np.sort(self.column_of[np.array(pairs, dtype=np.int64).reshape(-1, 2)], axis=1)
        return [(self.column_names[a], self.column_names[b]) for a, b in sorted(columns.tolist())]

    def to_columns(self, matrix: np.ndarray) -> np.ndarray:
        return matrix.take(self.node_of, axis=0).take(self.node_of, axis=1)

    def to_nodes(self, matrix: np.ndarray) -> np.ndarray:
        return matrix.take(self.column_of, axis=0).take(self.column_of, axis=1)


def one_or_several(names: Any, known: Container[Hashable]) -> list[Hashable]:
    """A tuple can be either."""
    is_one = (
        isinstance(names, str)
        or not isinstance(names, Iterable)
        or (isinstance(names, tuple) and names in known)
    )
    return [names] if is_one else list(names)
