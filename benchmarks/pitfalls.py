"""Tables that mislead a plain PC. Each figure is the number of tables, of 20, whose result is right."""

import warnings

import numpy as np
import pandas as pd
from common import main
from scipy import signal, special

import causal_pc_ext as cpx

SEEDS = range(900, 920)


def discover(frame, test="auto", **options):
    return cpx.discover(frame, 0.01, test, show_progress=False, **options)


def neighbours(result, name):
    adjacent = result.adjacency | result.adjacency.T
    return set(adjacent.index[adjacent[name]])


def edges(result):
    return {
        f"{a}>{b}" if directed else "-".join(sorted((a, b)))
        for a, b, directed in result.edges.to_numpy()[:, :3]
    }


def tally(case, *arguments):
    """`case(rng, n, *arguments)` says whether one table came out right."""
    return sum(
        case(rng := np.random.default_rng(seed), int(rng.integers(600, 3000)), *arguments) for seed in SEEDS
    )


def labels(codes):
    return np.char.add("L", np.asarray(codes).astype(str))


def region(rng, n):
    n_regions = rng.integers(3, 6)
    country = rng.integers(n_regions * rng.integers(2, 5), size=n)
    y = rng.permutation(n_regions)[country % n_regions] * 0.5 + rng.normal(size=n)
    return {"country": labels(country), "region": labels(country % n_regions), "y": y}, {"region"}


def either(rng, n):
    a, b = rng.random((2, n)) < rng.uniform(0.15, 0.4, (2, 1))
    return {"a": a, "b": b, "either": a | b, "y": rng.random(n) < np.where(a | b, 0.8, 0.15)}, {"either"}


def dummies(rng, n):
    level = rng.integers(k := rng.integers(3, 6), size=n)
    columns = {f"k{j}": level == j for j in range(k)}
    return columns | {"y": (level == 1) + rng.normal(size=n)}, set(columns)


def ever(rng, n):
    status = rng.choice(["never", "former", "current"], n, p=[0.5, 0.3, 0.2])
    return {"status": status, "ever": status != "never", "y": (status != "never") + rng.normal(size=n)}, {
        "ever"
    }


def cluster_mean(rng, n):
    school = rng.integers(60, size=n)
    ses = rng.normal(size=60)[school] + rng.normal(size=n)
    mean = pd.Series(ses).groupby(school).transform("mean")
    y = mean + 0.5 * rng.normal(size=60)[school]
    return {"groups": school, "ses": ses, "mean": mean, "y": y}, {"mean"}


def near_copies(rng, n):
    x = rng.normal(size=n)
    columns = {f"x{j}": x + 0.04 * rng.normal(size=n) for j in range(rng.integers(2, 7))}
    return columns | {"y": rng.uniform(0.3, 0.8) * x + rng.normal(size=n)}, set(columns)


def band(rng, n):
    age = rng.integers(18, 85, n)
    group = age // rng.choice([10, 15, 20])
    return {"age": age, "band": labels(group), "y": 0.7 * (group % 2) + 0.2 * group + rng.normal(size=n)}, {
        "band"
    }


def alibis():
    """Right: y is joined to its cause, or to one that the data cannot tell from it, and to nothing else."""
    for make in (region, either, dummies, ever, cluster_mean, near_copies, band):

        def is_right(rng, n, make=make, **options):
            columns, causes = make(rng, n)
            found = neighbours(
                discover(pd.DataFrame(columns), groups="groups" if "groups" in columns else None, **options),
                "y",
            )
            return bool(found) and found <= causes

        yield {
            "table": make.__name__,
            "right": tally(is_right),
            "plain PC": tally(lambda *a: is_right(*a, skeleton="exhaustive")),
        }


def unrelated_columns():
    """Right: the graph among twelve columns is the same with the others as without."""

    def star(rng, n):
        return pd.DataFrame(0.7 * rng.normal(size=(n, 1)) + rng.normal(size=(n, 31)) * (np.arange(31) > 0))

    def clinic(rng, n):
        return cpx.simulate(20, n, kind="clinic", random_state=rng.integers(2**31)).data

    for kind in ("gaussian", "categorical", "clinic"):

        def is_right(rng, n, others, kind=kind):
            frame = cpx.simulate(12, n, kind=kind, random_state=rng.integers(2**31)).data
            both = discover(frame.join(others(rng, n).add_prefix("other"))).adjacency
            return both.loc[frame.columns, frame.columns].equals(discover(frame).adjacency)

        yield {"table": f"`{kind}`"} | {
            f"beside a {others.__name__}": tally(lambda *a: is_right(*a, others)) for others in (star, clinic)
        }


def collider(rng, n, direct, groups=None):
    """a → c ← b and c → d. In half of the tables, z → a and z → b. `direct` is the effect of a on b."""

    def noise():
        return rng.normal(size=n) + (0 if groups is None else 0.7 * rng.normal(size=n)[groups])

    z, shared = noise(), rng.choice([0, 0.6])
    a = shared * z + noise()
    b = shared * z + direct * a + noise()
    c = rng.uniform(0.7, 1.2) * a + rng.uniform(0.7, 1.2) * b + noise()
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": c + noise(), "z": z})


def graded_collider(rng, n, direct):
    """The same with three levels, where each variable follows the levels of its causes."""

    def graded(total):
        total = total + rng.normal(size=n)
        return np.digitize(total, np.quantile(total, [1 / 3, 2 / 3]))

    z, shared = graded(0), rng.choice([0, 0.6])
    a = graded(shared * z)
    b = graded(shared * z + direct * a)
    c = graded(1.5 * (a + b))
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": graded(2 * c), "z": z})


# The chance that a cell is missing, from the standardised table.
GAPS = {
    "a, mostly where c is high": lambda t: {"a": 0.9 * special.expit(3 * t.c - 1)},
    "a, always where c is high": lambda t: {"a": t.c > 0.4},
    "a and b, where d is high": lambda t: {"a": 0.8 * (t.d > 0.2), "b": 0.5 * (t.d > 0.2)},
    "a, at both ends of c; 5% of all": lambda t: dict.fromkeys(t, 0.05) | {"a": 0.05 + 0.8 * (t.c.abs() > 1)},
}
FORMS = {
    "normal": lambda frame: frame,
    "log-normal": lambda frame: np.exp(frame / 2),
    "yes/no a, skewed c": lambda frame: frame.assign(a=np.sign(frame.a), c=np.exp(frame.c / 2)),
}


def gaps():
    """Each cell: the tables with no false a – b / the same for a plain PC / the tables that keep a true a – b."""

    def joined(rng, n, test, form, chances, direct, skeleton):
        groups = np.arange(n) // 10 if form == "clusters" else None
        frame = graded_collider(rng, n, direct) if form == "categories" else collider(rng, n, direct, groups)
        for column, chance in chances((frame - frame.mean()) / frame.std()).items():
            frame[column] = frame[column].mask(rng.random(n) < chance)
        result = discover(FORMS.get(form, FORMS["normal"])(frame), test, groups=groups, skeleton=skeleton)
        return "b" in neighbours(result, "a")

    cases = [("auto", form) for form in (*FORMS, "categories", "clusters")] + [("gsq", "categories")]
    for test, form in cases + [(test, "normal") for test in ("pearson", "spearman", "robust", "mv_fisherz")]:
        row = {"test": f"`{test}`", "columns": form}
        for pattern, chances in GAPS.items():
            false, plain, true = (
                tally(joined, test, form, chances, *run)
                for run in [(0, "ordered"), (0, "exhaustive"), (-0.5, "ordered")]
            )
            row[pattern] = f"{20 - false} / {20 - plain} / {true}"
        yield row


def clusters():
    """Right: exactly the true edges and arrows."""

    def trial(rng, n):
        n_visits, n_subjects = rng.integers(3, 7), n // 10
        subject, visit = np.divmod(np.arange(n_subjects * n_visits), n_visits)
        y = (
            subject % 2
            + 0.5 * visit
            + 0.7 * rng.normal(size=n_subjects)[subject]
            + rng.normal(size=len(visit))
        )
        return {"id": subject, "visit": labels(visit), "treated": subject % 2, "y": y}, {
            "treated>y",
            "visit>y",
        }

    def chain(rng, n):
        values = rng.normal(size=(3, n)) + 0.6 * rng.normal(size=(3, n))[:, np.arange(n) // 12]
        return np.arange(n) // 12, values

    def categories(rng, n):
        subject, (a, b, c) = chain(rng, n)
        a = np.digitize(a, [-0.7, 0, 0.7])
        b = np.digitize(b + 0.6 * a, [0, 1.5])
        c = np.digitize(c + 0.8 * b, [0, 0.8, 1.6])
        return {"id": subject, "a": labels(a), "b": labels(b), "c": labels(c)}, {"a-b", "b-c"}

    def skewed(rng, n):
        subject, values = chain(rng, n)
        return {"id": subject, **dict(zip("abc", np.exp(values.cumsum(axis=0)), strict=True))}, {"a-b", "b-c"}

    def is_right(rng, n, make, test):
        columns, truth = make(rng, n)
        return edges(discover(pd.DataFrame(columns), test, groups="id")) == truth

    for make in (trial, categories, skewed):
        yield {"table": make.__name__} | {
            f"`{test}`": tally(is_right, make, test) for test in ("glmm", "gee")
        }


def rows_in_time():
    """Right: the reaction named, and no other."""

    def series(rng, n):
        return pd.DataFrame(
            signal.lfilter([1], [1, -rng.uniform(0.6, 0.98)], rng.normal(size=(5, n))).T
        ).add_prefix("x")

    def plain(rng, n):
        return cpx.simulate(
            10, n, kind=rng.choice(["gaussian", "clinic", "survey"]), random_state=rng.integers(2**31)
        ).data

    def dated(frame):
        return frame.set_axis(pd.date_range("2020", periods=len(frame)))

    def in_order(rng, frame):
        return frame.sort_values(list(rng.permutation(frame.columns)[: rng.choice([1, 2, 10])]))

    cases = {
        "series, with dates": (lambda *a: dated(series(*a)), "refusal"),
        "series, with dates, shuffled": (
            lambda *a: dated(series(*a)).sample(frac=1, random_state=0),
            "refusal",
        ),
        "series": (series, "warning"),
        "series, with dates and lags": (
            lambda *a: (s := dated(series(*a))).join(s.shift().add_suffix(" before"))[1:],
            "",
        ),
        "independent rows, with dates": (lambda *a: dated(plain(*a)), ""),
        "independent rows, sorted": (lambda rng, n: in_order(rng, plain(rng, n)), ""),
        "each row three times, shuffled": (
            lambda rng, n: pd.concat([cpx.simulate(6, n).data] * 3).sample(frac=1, random_state=rng),
            "warning",
        ),
    }

    def reaction(rng, n, make):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                discover(make(rng, n))
            except cpx.DataError:
                return "refusal"
        return "warning" if any("expect false edges" in str(each.message) for each in caught) else ""

    for label, (make, wanted) in cases.items():
        yield {
            "table": label,
            "reaction": wanted or "none",
            "right": tally(lambda *a: reaction(*a, make) == wanted),
        }


if __name__ == "__main__":
    main(alibis, unrelated_columns, gaps, clusters, rows_in_time)
