"""The `causal-pc` command."""

import argparse
import sys
from collections.abc import Sequence

from .studies.demo import demo


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except ValueError as error:
        print(f"causal-pc: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="causal-pc", description="Learn causal graphs with the PC algorithm."
    )
    commands = parser.add_subparsers(required=True, metavar="command")
    command = commands.add_parser("demo", help="learn a simulated network, beside causal-learn's PC")
    command.add_argument("--variables", type=int, default=30)
    command.add_argument("--rows", type=int, default=1000)
    command.add_argument("--seed", type=int, default=0)
    command.set_defaults(run=_demo)
    return parser


def _demo(options: argparse.Namespace) -> None:
    for line in demo(options.variables, options.rows, options.seed):
        print(line, flush=True)
