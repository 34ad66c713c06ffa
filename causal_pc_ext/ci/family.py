"""What a family of tests declares about itself, and what it is built from."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import unknown
from ..table.table import Table
from ..table.types import Reads, Types
from .base import IndependenceTest


class Setup(NamedTuple):
    table: Table  # the columns to search, in canonical order
    whole: Table  # all columns, in the caller's order
    columns: np.ndarray  # where those of `table` are in `whole`
    alpha: float | None  # None inside causal-learn, which never tells a test its alpha
    seed: int
    n_jobs: int | None
    types: Types  # as the caller declared them


class Family(NamedTuple):
    name: str
    build: (
        Callable[..., IndependenceTest] | None
    )  # takes a `Setup` and the options; None until "auto" has chosen
    reads: Reads = "numbers"
    options: tuple[str, ...] = ()
    takes_other_options: bool = False
    by_rank: bool = False  # the table that it gets holds ranks
    takes_matrix: bool = False  # a `Correlation` can stand in for the table
    takes_groups: bool = False
    may_ignore_data: bool = False
    sees_any_shape: bool = False  # it can find a dependence that no line or parabola shows

    def check_options(self, given: Iterable[str], of_caller: Sequence[str]) -> None:
        """Where any option is taken, a misspelling of one of the caller's must still not go unnoticed."""
        for option in given:
            may_be_own = self.takes_other_options and not difflib.get_close_matches(
                option, of_caller, cutoff=0.8
            )
            if option not in self.options and not may_be_own:
                raise ValueError(
                    unknown(f"option for the test {self.name!r},", option, [*self.options, *of_caller])
                )
