"""The mixed and clustered tests: whole graphs and speed. Needs andrey-core, and R with lme4."""

import time

import numpy as np
import statsmodels.api as sm
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from common import andrey_graph, main, r_numbers, seconds
from scenarios import typed
from statsmodels.miscmodels.ordinal_model import OrderedModel

import causal_pc_ext as cpx


def andrey_mixed(data, test):
    categorical = np.flatnonzero(data.dtypes == "category").tolist()
    return andrey_graph(np.array(data, dtype=float), indep_test=test, categorical=categorical)


def whole_graphs():
    for size in [(50, 1000), (100, 2000)]:
        truths = [cpx.simulate(*size, kind="mixed", random_state=30 + seed) for seed in range(3)]
        row = {"p / n": f"{size[0]} / {size[1]}"}
        for label, learn in {
            "causal-learn": lambda data: pc(np.array(data, dtype=float), show_progress=False),
            "`degen_gauss`": lambda data: andrey_mixed(data, "degen_gauss"),
            "`cond_gauss`": lambda data: andrey_mixed(data, "cond_gauss"),
            "default": lambda data: cpx.discover(data),
            "`mixed`": lambda data: cpx.discover(data, 0.01, "mixed", show_progress=False),
            "`mixed_linear`": lambda data: cpx.discover(data, 0.01, "mixed_linear"),
            "`mixed`, refined": lambda data: cpx.discover(
                data, 0.01, "mixed", refine=True, show_progress=False
            ),
        }.items():
            row[label] = sum(cpx.shd(learn(truth.data), truth) for truth in truths)
        better = min(row["`degen_gauss`"], row["`cond_gauss`"])
        yield row | {
            "to Andrey (target 0.8)": row["`mixed`"] / better,
            "to causal-learn (0.5)": row["`mixed`"] / row["causal-learn"],
            "refined to Andrey (0.5)": row["`mixed`, refined"] / better,
        }


def run_speed():
    data = cpx.simulate(100, 2000, kind="mixed", random_state=8).data
    peer = seconds(lambda: andrey_mixed(data, "degen_gauss"), 1)
    for test, target in [("mixed_linear", "at least 3"), ("mixed_fast", ""), ("mixed", "at least 0.1")]:
        ours = seconds(lambda: cpx.discover(data, 0.01, test, show_progress=False), 1)
        yield {
            "test": f"`{test}`",
            "s": ours,
            "`degen_gauss`, s": peer,
            "ratio": peer / ours,
            "target": target,
        }


def first_test(values, name, **options):
    """Seconds for one test on a new test object, which has no fit to reuse."""
    times = []
    for _ in range(12):
        test = CIT(values, name, **options)
        test(2, 3, [0, 1])
        started = time.perf_counter()
        test(0, 1, [2, 3])
        times.append(time.perf_counter() - started)
    return min(times)


def designs(values, kinds):
    """For each direction: the response's type, the response, and the smaller and the larger design."""
    for response, other in ((0, 1), (1, 0)):
        added = values[:, [other]]
        if kinds[other] in ("ordinal", "nominal"):
            added = added == np.unique(added)[1:]
        smaller = sm.add_constant(values[:, 2:])
        yield kinds[response], values[:, response], smaller, np.hstack([smaller, added])


FITS = {
    "continuous": lambda y, design: sm.OLS(y, design).fit().llf,
    "binary": lambda y, design: sm.Logit(y, design).fit(disp=0).llf,
    "ordinal": lambda y, design: OrderedModel(y, design[:, 1:], distr="logit").fit(method="bfgs", disp=0).llf,
    "nominal": lambda y, design: sm.MNLogit(y, design).fit(disp=0).llf,
    "count": lambda y, design: sm.Poisson(y, design).fit(disp=0).llf,
}
FAMILIES = {"continuous": sm.families.Gaussian, "binary": sm.families.Binomial, "count": sm.families.Poisson}


def test_speed():
    rng, groups = np.random.default_rng(0), np.arange(1000) // 20
    for test, pair in [
        *(("mixed", (kind, kind)) for kind in FITS),
        ("mixed", ("continuous", "binary")),
        *((test, (kind, kind)) for test in ("gee", "glmm") for kind in FAMILIES),
    ]:
        kinds, options = [*pair, "continuous", "continuous"], {} if test == "mixed" else {"groups": groups}
        values = typed(kinds, rng, 1000, 0.1, **options)
        models = list(designs(values, kinds))
        if test == "mixed":
            peer = seconds(lambda: [FITS[kind](y, design) for kind, y, *both in models for design in both])
        elif test == "gee":
            peer = seconds(
                lambda: [
                    sm.GEE(
                        y, larger, groups, family=FAMILIES[kind](), cov_struct=sm.cov_struct.Exchangeable()
                    ).fit(cov_type="bias_reduced")
                    for kind, y, _, larger in models
                ]
            )
        elif pair[0] == "continuous":
            peer = seconds(
                lambda: [
                    sm.MixedLM(y, design, groups).fit(reml=False) for _, y, *both in models for design in both
                ],
                1,
            )
        else:
            family = "binomial" if pair[0] == "binary" else "poisson"
            fits = ";".join(
                f"glmer({f} + V3 + V4 + (1 | V5), d, {family})"
                for f in ("V1 ~ 1", "V1 ~ V2", "V2 ~ 1", "V2 ~ V1")
            )
            [peer] = r_numbers(
                f"library(lme4); d <- data.frame(X); cat(best(function() {{{fits}}}, 2))",
                np.column_stack([values, groups]),
            )
        ours = first_test(values, test, types=kinds, **options)
        yield {
            "test": f"`{test}`",
            "pair": ", ".join(pair),
            "ms": 1e3 * ours,
            "peer, ms": 1e3 * peer,
            "ratio (target 20)": peer / ours,
        }


if __name__ == "__main__":
    main(whole_graphs, run_speed, test_speed)
