"""Runs a search kernel on any test, in pieces short enough for a progress bar and Ctrl-C.

A kernel is `kernel(test, walk, job, cursor, batch)`. It works through the items that `cursor` spans, and
returns after about `batch` tests. Compiled tests run it compiled. Python tests run the same source as Python.
"""

import copy
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import pairwise
from typing import Any

import numpy as np
from tqdm.auto import tqdm
lazy import joblib

from ..ci.base import CompiledTest, IndependenceTest, Outcome, Question
from ..interrupts import check_interrupt
from .subsets import Walk, fork_walk

NEXT, STOP, PAUSED, TESTS = range(4)  # the fields of a cursor

_QUIET_SECONDS = 2.0
_MOST_ANSWERS = 1_000_000
_ROUNDS = 8


class Remembered:
    """A Python test that is asked each question once."""

    def __init__(self, test: IndependenceTest, known: dict[Question, Outcome]) -> None:
        self.test, self.known = test, known
        self.new: dict[Question, Outcome] = {}

    def __call__(self, x: int, y: int, given: tuple[int, ...], floor: float) -> Outcome:
        question = (x, y, given)
        outcome = self.known.get(question) or self.new.get(question)
        if outcome is None and self.test.is_below(x, y, given, floor):
            return Outcome(-math.inf)
        if outcome is None:
            outcome = self.new[question] = self.test(x, y, given)
        return outcome


class Runner:
    """One run's test, workers, progress bar and count of tests."""

    def __init__(self, test: IndependenceTest, n_jobs: int | None = 1, show_progress: bool = False) -> None:
        self.test, self.show_progress = test, show_progress
        self.n_jobs = 1 if n_jobs == 1 else joblib.effective_n_jobs(n_jobs)
        self.n_tests = 0
        self.warned = False  # that the search may take very long
        self._answers: dict[Question, Outcome] = {}
        self._started = time.perf_counter()
        self._bar: tqdm | None = None

    def run(
        self, kernel: Any, walk: Walk, job: Any, n_items: int, label: str, sequential: bool
    ) -> Iterator[int]:
        """Do a job, and yield the number of items done now and then."""
        if isinstance(self.test, CompiledTest):
            pieces = self._run_compiled(
                self.test, kernel, walk, job, n_items, 1 if sequential else self.n_jobs
            )
        else:
            pieces = self._run_python(kernel, walk, job, n_items)
        try:
            for number, done in enumerate(pieces):
                check_interrupt()
                if number > 2:  # a short job needs no bar, even if compiling it took long
                    self._report(label, done, n_items)
                yield done
        finally:
            if self._bar is not None:
                self._bar.close()
                self._bar = None

    def finish(self, kernel: Any, walk: Walk, job: Any, n_items: int, label: str) -> None:
        """Do a job whose items do not depend on one another."""
        for _ in self.run(kernel, walk, job, n_items, label, sequential=False):
            pass

    def ask(self, question: Question) -> Outcome:
        """One test, outside any job."""
        self.n_tests += 1
        if question not in self._answers:
            self._remember({question: self.test(*question)})
        return self._answers[question]

    def _remember(self, answers: dict[Question, Outcome]) -> None:
        if len(self._answers) > _MOST_ANSWERS:
            self._answers.clear()
        self._answers.update(answers)

    def _run_compiled(
        self, test: CompiledTest, kernel: Any, walk: Walk, job: Any, n_items: int, n_threads: int
    ) -> Iterator[int]:
        cursors = _cursors(0, n_items, n_threads)
        walks = [walk, *(fork_walk(walk) for _ in range(n_threads - 1))]
        shares = [
            (test.new_state(len(walk.subset)), own, job, cursor)
            for own, cursor in zip(walks, cursors, strict=True)
        ]
        with ThreadPoolExecutor(n_threads) if n_threads > 1 else nullcontext() as threads:
            spread: Callable[..., Any] = threads.map if threads else map
            while (left := int((cursors[:, STOP] - cursors[:, NEXT]).sum())) > 0:
                yield n_items - left
                cursors[:, TESTS] = 0
                list(spread(lambda share: kernel(*share, test.batch), shares))
                self.n_tests += int(cursors[:, TESTS].sum())

    def _run_python(self, kernel: Any, walk: Walk, job: Any, n_items: int) -> Iterator[int]:
        """Workers only fetch answers ahead. The job itself is done here, so `n_jobs` cannot change it."""
        for cursor in _cursors(0, n_items, 1 if self.n_jobs == 1 else _ROUNDS):
            if self.n_jobs > 1 and cursor[STOP] - cursor[NEXT] > 1:
                workers = joblib.Parallel(self.n_jobs, prefer="threads" if self.test.releases_gil else None)
                ahead = joblib.delayed(_answers_ahead)
                parts = _cursors(cursor[NEXT], cursor[STOP], 2 * self.n_jobs)
                for answers in workers(
                    ahead(kernel, self.test, self._answers, walk, job, part) for part in parts
                ):
                    self._answers.update(answers)
            while cursor[NEXT] < cursor[STOP]:
                yield int(cursor[NEXT])
                test = Remembered(self.test, self._answers)
                cursor[TESTS] = 0
                kernel.py_func(test, walk, job, cursor, self.test.batch)
                self.n_tests += int(cursor[TESTS])
                self._remember(test.new)

    def _report(self, label: str, done: int, total: int) -> None:
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self.show_progress and time.perf_counter() - self._started > _QUIET_SECONDS:
            self._bar = tqdm(desc=label, total=total, initial=done, unit=" pairs", leave=False, miniters=0)


def _cursors(start: int, stop: int, n_parts: int) -> np.ndarray:
    bounds = [start + (stop - start) * part // n_parts for part in range(n_parts + 1)]
    return np.array([(low, high, 0, 0) for low, high in pairwise(bounds)], dtype=np.int64)


def _answers_ahead(
    kernel: Any,
    test: IndependenceTest,
    known: dict[Question, Outcome],
    walk: Walk,
    job: Any,
    cursor: np.ndarray,
) -> dict[Question, Outcome]:
    """Do part of a job on a copy, with the adjacencies frozen, for the sake of its answers."""
    remembered = Remembered(test, known)
    kernel.py_func(remembered, fork_walk(walk), copy.deepcopy(job), cursor.copy(), 2**62)
    return remembered.new
