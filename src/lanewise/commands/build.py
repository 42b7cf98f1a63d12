"""`lanewise build`: exports a kernel, or the functions of LLVM text."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from lanewise.commands.kernels import ARGUMENTS_HELP, load
from lanewise.errors import CompileError
from lanewise.export import TARGETS, export_module
from lanewise.ir.parser import read_module
from lanewise.ir.reading.tokens import ParseError


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="lanewise build", description="Export a kernel or LLVM text.")
    parser.add_argument("source", help="FILE.py:KERNEL or FILE.ll")
    parser.add_argument("arguments", nargs="*", help=ARGUMENTS_HELP)
    parser.add_argument("--target", required=True, help=", ".join(TARGETS))
    parser.add_argument("-o", "--output", default=".", metavar="FOLDER", help="where to write (default: here)")
    options = parser.parse_intermixed_args(argv)
    try:
        paths = _build(options.source, options.arguments, options.target, options.output)
    except (CompileError, ParseError, ValueError, OSError) as error:
        print(f"lanewise build: {error}", file=sys.stderr)
        return 1
    print(*paths, sep="\n")
    return 0


def _build(source: str, spellings: Sequence[str], target: str, folder: str) -> list[Path]:
    if source.endswith(".ll"):
        if spellings:
            raise ValueError("LLVM text has its own types, so it takes no arguments")
        with open(source, "rb") as file:
            module = read_module(file, source)
        return export_module(module, Path(source).stem, folder, target)
    kernel, arguments = load(source, spellings)
    return kernel.export(folder, *arguments, target=target)
