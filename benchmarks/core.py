"""Speed, memory, start-up and accuracy of the plain search. Needs andrey-core, and R with Rfast."""

import tempfile

from common import NETWORKS, andrey_graph, array, in_new_process, main, network, r_numbers, seconds

import causal_pc_ext as cpx


def gaussian_speed():
    """Targets: the default 5 from p = 300 on; `pearson` 5, and 10 at p = 1000; `mpc` 2."""
    for size in [(100, 1000, 3), (300, 2000, 3), (1000, 5000, 3), (1000, 5000, 5)]:
        values = array(cpx.simulate(*size, random_state=41).data)
        peer, ours = seconds(lambda: andrey_graph(values)), seconds(lambda: cpx.discover(values), 7)
        yield {
            "p / n / neighbours": " / ".join(map(str, size)),
            "Andrey, s": peer,
            "`discover`, s": ours,
            "ratio": peer / ours,
            "`mpc` ratio": peer / seconds(lambda: cpx.mpc(values), 7),
            "ratio with `pearson`": peer / seconds(lambda: cpx.discover(values, 0.01, "pearson"), 7),
        }


def categorical_speed():
    for name in NETWORKS:
        values = array(network(name)[0])
        peer = seconds(lambda: andrey_graph(values, indep_test="gsq"))
        ours = seconds(lambda: cpx.discover(values, 0.01, "gsq"), 7)
        [rfast] = r_numbers('cat(best(function() Rfast::pc.skel(X, "cat", 0.01)))', values)
        skeleton = seconds(lambda: cpx.mpc_skeleton(values, 0.01, "g2"), 7)
        yield {
            "network": name.upper(),
            "Andrey `gsq`, s": peer,
            "`discover`, s": ours,
            "ratio (target 10)": peer / ours,
            "Rfast skeleton, s": rfast,
            "`mpc_skeleton` `g2`, s": skeleton,
            "ratio (target 3)": rfast / skeleton,
        }


def memory():
    noisy_chain = (
        "X = np.random.default_rng(0).integers(0, 5, (10**6, 50)); X //= 4; np.cumsum(X, 1, out=X); X %= 3"
    )
    for label, setup, target in [
        ("Gaussian, p = 5000, n = 2000", "X = cpx.simulate(5000, 2000).data", 2),
        ("categorical, p = 50, n = 1,000,000", noisy_chain, 1.5),
    ]:
        took, peak = in_new_process(
            f"import causal_pc_ext as cpx; {setup}; cpx.discover(np.asarray(X)[:2000, :50])",
            "cpx.discover(X, show_progress=False)",
        )
        yield {"table": label, "s": took, "peak of the process, GB": peak, "target": target}


def start_up():
    for kind, table in [
        ("continuous", "cpx.simulate(50).data"),
        ("categorical", "cpx.simulate(50).data > 0"),
        ("mixed", "cpx.simulate(50, kind='clinic').data"),
    ]:
        work = f"import causal_pc_ext as cpx; cpx.discover({table}, show_progress=False)"
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (
                next(
                    in_new_process(
                        "import causallearn.search.ConstraintBased.PC", work, NUMBA_CACHE_DIR=cache
                    )
                )
                for _ in range(3)
            )
        yield {
            "table": kind,
            "first call ever, s (target 20)": first,
            "import and call, s (target 1)": min(later),
        }


def network_accuracy():
    for name in NETWORKS:
        frame, truth = network(name)
        yield {
            "network": name.upper(),
            "Andrey `gsq`": cpx.shd(andrey_graph(array(frame), indep_test="gsq"), truth),
            "`g2`, sepset": cpx.shd(cpx.discover(frame, 0.01, "g2", colliders="sepset"), truth),
            **{
                f"`{test}`": cpx.shd(cpx.discover(frame, 0.01, test), truth)
                for test in ("g2", "gsq", "categorical")
            },
        }


if __name__ == "__main__":
    main(gaussian_speed, categorical_speed, memory, start_up, network_accuracy)
