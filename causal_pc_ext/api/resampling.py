"""`bootstrap`: the pipeline on many resamples."""

from dataclasses import replace
from typing import Any

import joblib
import numpy as np
from tqdm.auto import tqdm

from ..ci.catalog import CATALOG
from ..errors import DataError, check_choice, check_count, warn, without_warnings
from ..interrupts import interruptible
from ..knowledge.constraints import Constraints
from ..plugin.foreign import resolve_test
from ..results.consensus import Consensus, Counts, cells_to_count, check_threshold
from ..table.matrix import Correlation
from .options import Options
from .pipeline import learn, learn_from

_SUBSAMPLE = 0.632  # the share of distinct rows in a bootstrap resample
_BATCH = 5


@interruptible
def bootstrap(
    data: Any,
    alpha: float = 0.01,
    indep_test: str = "auto",
    *,
    n_resamples: int = 200,
    method: str = "bootstrap",
    threshold: float = 0.5,
    n_jobs: int | None = 1,
    random_state: int = 0,
    show_progress: bool = True,
    **options: Any,
) -> Consensus:
    """How often each edge and direction appears when the rows, or with `groups` the clusters, are resampled.

    Other keywords are those of `discover`. The test and the column types are chosen once, on the whole table.

    Parameters
    ----------
    method : "bootstrap" or "subsample"
        As many rows as there are, with replacement, or 63.2% of them without. Repeated rows make tests reject
        too often, so the first keeps more false edges; the second has less power, and misses more true ones.
    threshold : float
        One half is the exact solution of Scutari and Nagarajan's criterion.
    n_jobs : int
        Workers, on joblib's active back end. The frequencies depend on neither.

    Returns
    -------
    Consensus

    References
    ----------
    Scutari and Nagarajan (2013). Identifying significant edges in graphical models of molecular networks.

    Examples
    --------
    >>> data = cpx.simulate(4, 1000, 2, random_state=1).data
    >>> float(cpx.bootstrap(data, n_resamples=20).confidence.loc["X1", "X2"])
    1.0
    """
    check_choice("method", method, ("bootstrap", "subsample"))
    check_count("n_resamples", n_resamples, least=1)
    check_threshold(threshold)
    if (
        isinstance(data, Correlation)
        or not isinstance(indep_test, str)
        or resolve_test(indep_test) is CATALOG["correlation"]
    ):
        raise DataError(
            "bootstrap runs the test afresh on each resample. Pass the table itself, and a test's name."
        )
    checked = Options.of(alpha, indep_test, options, random_state=random_state, show_progress=show_progress)
    whole = learn(data, checked)
    problem, known = whole._record.problem, whole._record.plan.constraints
    table, constraints = problem.table, known and known.select(problem.nodes.node_of)
    names, types = table.names if table.named else None, list(whole.types.values())
    fixed = replace(
        checked,
        indep_test=problem.family,
        node_names=names,
        types=types,
        groups=table.groups,
        knowledge=None,
        show_progress=False,
    )

    seeds = np.random.SeedSequence(random_state).spawn(n_resamples)
    task = joblib.delayed(_run_resamples)
    values = table.numbers()
    batches = joblib.Parallel(n_jobs, return_as="generator")(
        task(values, constraints, fixed, method, seeds[start : start + _BATCH])
        for start in range(0, n_resamples, _BATCH)
    )
    counts = Counts(*np.zeros((len(Counts._fields), len(table), len(table)), dtype=np.int32))
    failures = []
    with tqdm(desc="Resamples", total=n_resamples, delay=2, leave=False, disable=not show_progress) as bar:
        for outcome in (outcome for batch in batches for outcome in batch):
            if isinstance(outcome, DataError):
                failures.append(outcome)
            else:
                for count, cells in zip(counts, outcome, strict=True):
                    count.ravel()[cells] += 1
            bar.update()
    if len(failures) > n_resamples / 2:
        raise DataError(f"Most resamples could not be analysed: {failures[0]}")
    if failures:
        warn(f"{len(failures)} resamples could not be analysed, and are left out: {failures[0]}")
    return Consensus(
        whole, Counts(*map(problem.nodes.to_nodes, counts)), n_resamples - len(failures), threshold
    )


def _run_resamples(
    values: np.ndarray,
    constraints: Constraints | None,
    options: Options,
    method: str,
    seeds: list[np.random.SeedSequence],
) -> list[Any]:
    """For each seed, the flat positions of the edges of each kind in `Counts`, or the error."""
    outcomes: list[Any] = []
    for seed in seeds:
        rows, clusters = _draw_rows(len(values), options.groups, method, np.random.default_rng(seed))
        try:
            with without_warnings():
                problem = replace(options, groups=clusters).problem(values[rows])
                outcomes.append(cells_to_count(learn_from(problem, constraints, options, started=0.0)))
        except DataError as error:
            outcomes.append(error)
    return outcomes


def _draw_rows(
    n_rows: int, groups: np.ndarray | None, method: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows, and their clusters. A cluster that is drawn twice counts as two."""
    n_units = n_rows if groups is None else int(groups.max()) + 1
    units = (
        rng.integers(n_units, size=n_units)
        if method == "bootstrap"
        else rng.permutation(n_units)[: round(_SUBSAMPLE * n_units)]
    )
    if groups is None:
        return units, None
    sizes = np.bincount(groups)
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1])
    return np.concatenate([members[unit] for unit in units]), np.repeat(np.arange(len(units)), sizes[units])
