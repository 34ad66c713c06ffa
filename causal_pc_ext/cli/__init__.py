"""The `causal-pc` command."""

import io
import os
import re
import sys
import warnings
from collections.abc import Sequence

from ..errors import DataWarning
from .arguments import parser_of_commands
lazy from .commands import COMMANDS


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser_of_commands().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console has arrows and accents
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", DataWarning)
            warnings.showwarning = lambda message, *_, **__: _tell("warning", message)
            COMMANDS[options.command](options)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, TypeError, OSError, MemoryError) as error:
        _tell("error", error)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _tell(kind: str, message: object) -> None:
    """One line, in the command's own terms."""
    text = re.sub(r"types=\{'?(.*?)'?: '(\w+)'\}", r"--types '\1=\2'", " ".join(str(message).split()))
    for keyword, flag in (
        ("indep_test=", "--test "),
        ("around=", "--around"),
        ("max_k=", "--max-k "),
        ("groups=", "--groups"),
        ("refine=True", "--refine"),
        ("hidden=True", "--hidden"),
        ("hidden=", "--n-hidden "),
        ("make them missing (NaN)", "list them with --missing"),
        ("the encoding option", "--encoding"),
        ("the decimal option", "--decimal"),
        ("the separator option", "--separator"),
        ("header=True or header=False", "--header or --no-header"),
        ("n_samples=", "--n-samples"),
        ("sheet=", "--sheet"),
        ("columns=", "--columns"),
    ):
        text = text.replace(keyword, flag)
    print(f"causal-pc: {kind}: {text}", file=sys.stderr)
