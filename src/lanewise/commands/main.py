"""Reads the command line, and runs the subcommand that it names."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

import lanewise
from lanewise.limits import room_to_recurse

# Each of these is a module with a `main` that reads its own arguments.
_SEPARATE = {
    "explain": "say what is done with a kernel's loops, as text or HTML",
    "opt": "optimize LLVM text",
    "build": "export a kernel or LLVM text for another target",
    "compare": "check a simulator's dump against exported test vectors",
}


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with room_to_recurse():
            return _run(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:
        return 130  # as a shell reports it


def _run(arguments: list[str]) -> int:
    if arguments and arguments[0] in _SEPARATE:
        return int(import_module(f"lanewise.commands.{arguments[0]}").main(arguments[1:]))
    if arguments == ["--version"]:
        print("lanewise", lanewise.__version__)
        return 0
    options = _parser().parse_args(arguments)

    from lanewise.commands import status

    try:
        if options.command == "info":
            status.show_info()
        else:
            status.clear_cache()
    except (OSError, ValueError) as error:
        print(f"lanewise: {error}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lanewise", description="An optimizing compiler for NumPy loops.")
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in _SEPARATE.items():
        commands.add_parser(name, help=summary)
    commands.add_parser("info", help="show versions, the processor and the cache")
    cache = commands.add_parser("cache", help="manage the cache of compiled kernels")
    cache.add_subparsers(dest="action", required=True).add_parser("clear", help="remove every entry")
    return parser
