import signal
import sys

import pytest
from causallearn.search.ConstraintBased.PC import pc

import causal_pc_ext as cpx

DATA = cpx.simulate(5, 200, kind="mixed").data


@pytest.mark.parametrize(
    "run",
    [
        lambda: cpx.discover(DATA),
        lambda: cpx.discover(DATA, 0.01, "mixed"),
        lambda: pc(DATA.to_numpy(dtype=float), 0.01, "additive", show_progress=False),
    ],
    ids=["default", "mixed", "inside causal-learn"],
)
def test_ctrl_c_gives_keyboard_interrupt_wherever_it_lands(run):
    def run_pressing_at(moment):
        """Press at the start of the `moment`-th Python call, and return the modules of all the calls."""
        modules = []

        def watch(frame, event, argument):
            modules.append(frame.f_globals.get("__name__", ""))
            if len(modules) - 1 == moment:
                signal.raise_signal(signal.SIGINT)

        tracer = sys.gettrace()
        sys.settrace(watch)
        try:
            run()
        finally:
            sys.settrace(tracer)
        return modules

    handler = signal.getsignal(signal.SIGINT)
    run()
    modules = run_pressing_at(None)
    in_numba = [moment for moment, module in enumerate(modules) if module.startswith("numba")]
    for moment in [*range(0, len(modules) // 2, len(modules) // 20), *in_numba[:: 1 + len(in_numba) // 20]]:
        with pytest.raises(KeyboardInterrupt):
            run_pressing_at(moment)
        assert signal.getsignal(signal.SIGINT) is handler
