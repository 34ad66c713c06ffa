"""`compare`: causal-learn's PC or FCI and this package's, side by side."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm
lazy import matplotlib.pyplot as plt

from ..api.options import AnyKnowledge, Options
from ..errors import DataError, listing
from ..graph.distances import accuracy, n_differing, validity
from ..graph.marks import SYMBOLS
from ..graph.pdag import true_pairs
from ..table.cells import column_names
from ..table.frames import as_pandas
from .methods import BUILT_IN, Method, MethodSpec, Run, as_method
from .simulation import Simulation, simulate
from .truth import Truth
from .worker import Worker

DEFAULT_METHODS: dict[str, MethodSpec] = {"causal-learn PC": BUILT_IN, "MPC": "auto"}
DEFAULT_FCI_METHODS: dict[str, MethodSpec] = {
    "causal-learn FCI": {"algorithm": BUILT_IN, "hidden": True},
    "our FCI": {"hidden": True},
}
DEFAULT_GRID = [{"n_variables": 20, "n_samples": 500}, {"n_variables": 50, "n_samples": 1000}]
_COMPILING_SECONDS = 60
_PANELS = {
    "seconds": "Seconds",
    "shd": "SHD to the truth",
    "order_shd": "SHD between column orders",
    "valid": "Share of valid graphs",
}


class Comparison(pd.DataFrame):
    """A DataFrame with one row per table and method. `plot()` draws it, and `differences` lists the edges."""

    _metadata = ["differences"]  # noqa: RUF012
    differences: pd.DataFrame

    def plot(self, figure: Any = None) -> Any:
        """One panel per measure, with each method's mean on each table. Returns the panels' Axes."""
        panels = [column for column in _PANELS if column in self and self[column].notna().any()] or [
            "seconds"
        ]
        tables, methods = self["data"].unique(), self["method"].unique()
        figure = figure or plt.figure()
        figure.set_size_inches(2.2 + 2.5 * len(panels), 1.5 + 0.26 * len(tables) * (len(methods) + 0.6))
        figure.set_layout_engine("constrained")
        axes, plain = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], {"parse_math": False}
        for ax, column in zip(axes, panels, strict=True):
            for number, method in enumerate(methods):
                runs = self[self["method"] == method].groupby("data", sort=False)
                means = (
                    runs[column].agg(lambda values: values.astype(float).mean(skipna=False)).reindex(tables)
                )
                rows = np.arange(len(tables)) + (number - (len(methods) - 1) / 2) * 0.85 / len(methods)
                ax.barh(rows, means.fillna(0), 0.8 / len(methods), color=f"C{number}")
                for row, mean, status in zip(rows, means, runs["status"].max().reindex(tables), strict=True):
                    text = (
                        f"{float(f'{mean:.2g}' if mean < 10 else round(mean)):g}"
                        if mean == mean
                        else status.split(":")[0]
                    )
                    where = ("data" if mean > 0 else "axes fraction", "data")
                    ax.annotate(
                        f" {text}", (mean if mean > 0 else 0, row), xycoords=where, va="center", fontsize=8
                    )
            ax.set_title(_PANELS[column], fontsize=10)
            ax.spines[["top", "right"]].set_visible(False)
            if column == "seconds" and self[column].notna().any():
                ax.set(xscale="log", xlim=(self[column].min() / 4, self[column].max() * 6))
            else:
                ax.set_xlim(0, max(ax.get_xlim()[1], 1) * 1.15)
        axes[0].set_yticks(range(len(tables)), tables, fontsize=9, **plain)
        axes[0].set_ylim(len(tables) - 0.5, -0.5)
        legend = figure.legend(
            axes[0].containers, methods, loc="outside lower center", ncols=4, frameon=False
        )
        plt.setp(legend.get_texts(), **plain)
        return axes


def compare(
    data: Any = None,
    methods: Mapping[str, MethodSpec] | Iterable[str] | None = None,
    *,
    truth: Any = None,
    grid: Iterable[Mapping[str, Any]] | None = None,
    repeats: int = 3,
    alpha: float = 0.01,
    knowledge: AnyKnowledge = None,
    max_k: int | None = None,
    hidden: bool | None = None,
    n_orders: int = 2,
    time_limit: float | None = 60.0,
    random_state: int = 0,
    show_progress: bool = True,
) -> Comparison:
    """Run several methods on one table, or on simulated ones.

    Parameters
    ----------
    data : DataFrame, 2-D array or Simulation, optional
    methods : dict by label, or list of names
        Each is "causal-learn" for the built-in PC, the name of a test for `discover`, a dict of `discover`'s
        options, a dict of `pc`'s options with `"algorithm": "causal-learn"`, or a function from a DataFrame
        to any graph that `shd` takes. By default, the built-in PC and `discover`.
    truth : graph, optional
        A DAG is scored by its CPDAG, or by its PAG for a method that allows for hidden causes. With `hidden=True`,
        it may have variables that the table has not.
    grid : list of dicts, optional
        Options for `simulate`, in place of `data`. Each is drawn `repeats` times.
    knowledge, max_k : optional
        For every method that sets none of its own, and every function that takes them. A true DAG
        is then scored with the arrows that the knowledge adds to its class.
    hidden : bool, optional
        Allow for hidden causes, in the same way: the built-in method is then `fci`. Unless told otherwise, the default
        methods do so on simulations with hidden variables. The column `hidden` then says which methods did.
    n_orders : int
        Further runs with shuffled columns. `order_shd` is the largest SHD of these to the first run.
    time_limit : float or None
        Seconds for each run, after which it shows as "timed out". `None` runs in this process, with no limit.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> table = cpx.compare(cpx.simulate(4, 1000, 2, random_state=1), time_limit=None)
    >>> table[["method", "status", "shd"]].to_numpy().tolist()
    [['causal-learn PC', 'ok', 0], ['MPC', 'ok', 0]]
    """
    if (data is not None and grid is not None) or (data is None and truth is not None):
        raise ValueError("Pass a table, with its truth if known, or else a grid to simulate.")
    if repeats < 1 or n_orders < 0 or (time_limit is not None and not time_limit > 0):
        raise ValueError("repeats must be 1 or more, n_orders 0 or more, and time_limit positive or None.")
    shared = {
        name: value
        for name, value in (("knowledge", knowledge), ("max_k", max_k), ("hidden", hidden or None))
        if value is not None
    }
    cells: list[Any] = [{}] if data is not None else list(DEFAULT_GRID if grid is None else grid)
    is_simulated = (isinstance(data, Simulation) and data.hidden) or any(cell.get("hidden") for cell in cells)
    if methods is None:
        methods = DEFAULT_FCI_METHODS if hidden or (hidden is None and is_simulated) else DEFAULT_METHODS
    chosen = {label: as_method(spec, alpha, shared) for label, spec in _by_label(methods).items()}
    if data is None and (
        bound := [label for label, method in chosen.items() if method.is_bound_to_one_table]
    ):
        raise ValueError(
            f"The test of {listing(bound)} answers for one table, and a grid simulates others. Register the test "
            "with causal-learn and name it, or pass a function of the DataFrame as the method."
        )
    total = len(chosen) * (1 if data is not None else len(cells) * repeats)
    rows, differences = [], []
    bar = tqdm(desc="Comparing", total=total, delay=2, leave=False, disable=not show_progress)
    with closing(Worker(time_limit)) as worker, bar:
        for label, repeat, source in _tables(data, cells, repeats, random_state):
            frame, groups, known = _unpack(source, truth, knowledge, bool(hidden))
            true_marks = None
            graphs, rng = {}, np.random.default_rng(random_state)
            orders = [rng.permutation(frame.shape[1]) for _ in range(n_orders)]
            for name, method in chosen.items():
                marks, measures = _measure(worker, method, frame, groups, orders, warm=repeat > 0)
                if marks is not None:
                    graphs[name] = marks
                    first = graphs.get(next(iter(chosen)))
                    measures["differing"] = np.nan if first is None else n_differing(marks, first)
                    true_marks = known and known.marks(as_pag=method.gives_pag(marks))
                    measures |= {} if true_marks is None else accuracy(marks, true_marks)
                kind = (
                    {"hidden": marks is not None and method.gives_pag(marks)}
                    if is_simulated or hidden
                    else {}
                )
                rows.append({"data": label, "repeat": repeat, "method": name} | kind | measures)
                bar.update()
            differences += [
                {"data": label, "repeat": repeat} | row for row in _differences(frame, graphs, true_marks)
            ]
    comparison = Comparison(rows)
    columns = ["data", "repeat", "source", "target", *chosen, *["truth"] * ("shd" in comparison)]
    comparison.differences = pd.DataFrame(differences, columns=columns)
    return comparison


def _by_label(methods: Mapping[str, MethodSpec] | Iterable[str]) -> Mapping[str, MethodSpec]:
    if isinstance(methods, Mapping):
        return methods
    return {name: name for name in ([methods] if isinstance(methods, str) else methods)}


def _tables(data: Any, cells: list[Any], repeats: int, seed: int) -> Iterator[tuple[str, int, Any]]:
    if data is not None:
        yield "table", 0, data
        return
    for number, cell in enumerate(cells):
        short = {"n_variables": "p", "n_samples": "n"}
        label = ", ".join(f"{short.get(option, option)}={value}" for option, value in cell.items())
        for repeat in range(repeats):
            entropy = int(np.random.SeedSequence([seed, number, repeat]).generate_state(1)[0])
            yield label, repeat, simulate(**cell, random_state=entropy)


def _unpack(
    source: Any, truth: Any, knowledge: AnyKnowledge, hidden: bool
) -> tuple[pd.DataFrame, Any, Truth | None]:
    source = as_pandas(source)
    groups = None
    if isinstance(source, Simulation):
        source, groups, truth = source.data, source.groups, source if truth is None else truth
    if np.ndim(source) != 2:
        raise DataError("compare takes a DataFrame, a 2-D array or a Simulation.")
    names = column_names(
        list(source.columns) if isinstance(source, pd.DataFrame) else None, np.shape(source)[1]
    )
    frame = pd.DataFrame(source).set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    if truth is None:
        return frame, groups, None
    known = Options(knowledge=knowledge).known(names, source)
    return (
        frame,
        groups,
        Truth.of(truth, names, None if known is None else known.among(names), hidden),
    )


def _measure(
    worker: Worker, method: Method, frame: pd.DataFrame, groups: Any, orders: list[np.ndarray], warm: bool
) -> tuple[np.ndarray | None, dict[str, Any]]:
    """The status is "ok" only if every run, the shuffled ones too, came to an end."""
    marks, measures = None, {"status": "ok", "seconds": np.nan}
    try:
        if not warm and not callable(method.algorithm):
            worker.call(method.warm_up, frame, groups, grace=_COMPILING_SECONDS)
        run = worker.call(method.run, frame, groups)
        if run.all_untestable:
            raise RuntimeError("no test could be computed")
        marks = run.readings[0]
        measures |= {"seconds": run.seconds, "n_tests": run.n_tests, "n_edges": np.count_nonzero(marks) // 2}
        measures |= validity(marks, method.gives_pag(marks), method.has_knowledge) | {"order_shd": np.nan}
        shuffled = [
            worker.call(method.reordered(order).run, frame.iloc[:, order], groups) for order in orders
        ]
        marks, measures["order_shd"] = _steadiest(run, shuffled, orders)
    except TimeoutError:
        measures["status"] = "timed out"
    except Exception as error:
        if method.algorithm is None and marks is None and isinstance(error, ValueError | TypeError):
            raise  # ours refuse bad data and bad options with a remedy; a peer's failure is a finding
        when = "" if marks is None else "on shuffled columns, "
        measures["status"] = f"failed: {when}{type(error).__name__}: {' '.join(str(error).split())}"
    return marks, measures


def _steadiest(run: Run, shuffled: list[Run], orders: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """The marks, and their largest SHD to a shuffled run. Of two readings, the wrong one changes with the order."""
    if not shuffled and any(n_differing(run.readings[0], other) for other in run.readings):
        raise ValueError("its names could also be positions. Pass n_orders=1 or more, or rename the columns")
    changes = [
        max(
            (
                n_differing(marks[np.ix_(order, order)], other)
                for order, other in zip(orders, others, strict=True)
            ),
            default=np.nan,
        )
        for marks, *others in zip(run.readings, *(each.readings for each in shuffled), strict=False)
    ]
    return run.readings[np.argmin(changes)], np.min(changes)


def _differences(
    frame: pd.DataFrame, graphs: dict[str, np.ndarray], truth: np.ndarray | None
) -> Iterator[dict[str, Any]]:
    """The pairs on which the methods disagree."""
    if len(graphs) < 2:
        return
    differ = np.ptp(list(graphs.values()), axis=0) > 0
    shown = graphs if truth is None else graphs | {"truth": truth}
    for a, b in true_pairs(differ | differ.T):
        symbols = {
            name: SYMBOLS.get((marks[a, b], marks[b, a]), "other" if marks[a, b] else "")
            for name, marks in shown.items()
        }
        yield {"source": frame.columns[a], "target": frame.columns[b]} | symbols
