"""causal-learn's registry of tests. Importing causal-learn takes a second, so nothing here does it unasked."""

import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import wrapt
lazy from causallearn.utils import cit

_THEIRS, _OURS = "causallearn.utils.cit", f"{__package__}.test"


def register_when_imported() -> None:
    """Have our tests register themselves now or, if causal-learn is not imported yet, as soon as it is."""
    wrapt.register_post_import_hook(lambda _: import_module(_OURS), _THEIRS)


def users_tests() -> dict[str, type]:
    """Those that others registered with causal-learn. Under one of our names, they take the place of ours."""
    registered = cit._custom_ci_tests if _THEIRS in sys.modules else {}
    return {name: test for name, test in registered.items() if test.__module__ != _OURS}


def register_tests(tests: Mapping[str, type]) -> None:
    for name, test in tests.items():
        cit.register_ci_test(name, test)


def without_cache(options: Mapping[str, Any]) -> dict[str, Any]:
    if options.get("cache_path") is not None:
        raise ValueError(
            "cache_path is not supported: it can return another data set's p-values. Leave it out."
        )
    return {name: value for name, value in options.items() if name != "cache_path"}
