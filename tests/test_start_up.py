"""What a new process imports, and that our tests are registered in whichever order it does."""

import subprocess
import sys
from pathlib import Path

import pytest

CHAIN = Path(__file__).parent / "inputs" / "chain.csv"
OURS, THEIRS = "import causal_pc_ext as cpx", "from causallearn.utils import cit"
MINE = "cit.register_ci_test('spearman', type('Mine', (cit.FisherZ,), {}))"


def last_line(*statements):
    return subprocess.check_output([sys.executable, "-c", "\n".join(statements)], text=True).splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {"numpy"}),
        (["discover", str(CHAIN)], {"causallearn", "matplotlib", "networkx", "scipy.stats", "sklearn"}),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, unused):
    report = f"import atexit, sys; atexit.register(lambda: print({unused} & sys.modules.keys()))"
    assert last_line(report, f"from causal_pc_ext.cli import main; main({arguments})") == "set()"


@pytest.mark.parametrize("order", [(OURS, THEIRS, MINE), (THEIRS, MINE, OURS)])
def test_the_registry_has_our_tests_and_keeps_the_users(order):
    report = "print([cit._custom_ci_tests[name].__name__ for name in ('kendall', 'spearman')])"
    assert last_line(*order, report) == "['PluginTest_kendall', 'Mine']"


def test_a_comparison_in_another_process_leaves_nothing_on_standard_error():
    command = [sys.executable, "-m", "causal_pc_ext", "compare", str(CHAIN), "--refine"]
    assert subprocess.run(command, check=True, capture_output=True, text=True).stderr == ""
