"""`bootstrap`: the pipeline on many resamples."""

from dataclasses import replace
from typing import Any

import numpy as np
from tqdm.auto import tqdm
lazy import joblib

from ..ci.catalog import CATALOG
from ..errors import DataError, check_choice, check_count, warn, without_warnings
from ..interrupts import interruptible
from ..plugin.foreign import resolve_test
from ..results.consensus import Consensus, check_threshold, count_pairs, pairs_to_count
from ..results.neighbourhood import Neighbourhood
from ..table.matrix import Correlation
from .options import Options
from .pipeline import learn_any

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
    whole = learn_any(data, replace(checked, keeps_data=True))
    run = whole._record
    table = whole._table if isinstance(whole, Neighbourhood) else run.problem.table
    fixed = replace(
        checked,
        node_names=table.names if table.named else None,
        groups=table.groups,
        knowledge=run.knowledge,
        show_progress=False,
    )
    if whole.targets:
        # The test and the order of codes were chosen on a part of the table, and so are chosen afresh.
        types = [
            None if is_open else kind for kind, is_open in zip(table.types, table.maybe_ordered, strict=True)
        ]
        fixed = replace(fixed, types=types)
    else:
        fixed = replace(fixed, indep_test=run.problem.family, types=list(whole.types.values()))

    seeds = np.random.SeedSequence(random_state).spawn(n_resamples)
    task = joblib.delayed(_run_resamples)
    values = table.numbers()
    batches = joblib.Parallel(n_jobs, return_as="generator")(
        task(values, fixed, method, seeds[start : start + _BATCH]) for start in range(0, n_resamples, _BATCH)
    )
    each = (outcome for batch in batches for outcome in batch)
    outcomes = list(
        tqdm(each, desc="Resamples", total=n_resamples, delay=2, leave=False, disable=not show_progress)
    )
    failures = [outcome for outcome in outcomes if isinstance(outcome, DataError)]
    if len(failures) > n_resamples / 2:
        raise DataError(f"Most resamples could not be analysed: {failures[0]}")
    if failures:
        warn(f"{len(failures)} resamples could not be analysed, and are left out: {failures[0]}")
    pairs = np.concatenate([outcome for outcome in outcomes if not isinstance(outcome, DataError)])
    return Consensus(whole, *count_pairs(pairs, whole), n_resamples - len(failures), threshold)


def _run_resamples(
    values: np.ndarray, options: Options, method: str, seeds: list[np.random.SeedSequence]
) -> list[Any]:
    """For each seed, the pairs to count, or the error."""
    outcomes: list[Any] = []
    for seed in seeds:
        rows, clusters = _draw_rows(len(values), options.groups, method, np.random.default_rng(seed))
        try:
            with without_warnings():
                outcomes.append(pairs_to_count(learn_any(values[rows], replace(options, groups=clusters))))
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
