"""`lanewise opt`: optimizes LLVM text, with the flags of LLVM's `opt`."""

from __future__ import annotations

import argparse
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from lanewise.commands.opt_passes import DEFAULT_PIPELINE, Pipeline, Settings
from lanewise.ir.instructions import Function, Module
from lanewise.ir.parser import ParseError, read_module
from lanewise.ir.printer import print_module
from lanewise.ir.spelling import global_name, quote
from lanewise.ir.verifier import VerifyError
from lanewise.targets.cpu import target_for
from lanewise.targets.target import Target

_STANDARD_STREAM = "-"


class _UsageError(Exception):
    pass


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _UsageError(message)  # `opt` leaves with status 1, not argparse's 2


def main(argv: Sequence[str]) -> int:
    try:
        _run(_argument_parser().parse_args(argv))
    except ParseError as error:
        print(error, file=sys.stderr)
    except _UsageError as error:
        print(f"lanewise opt: {error}", file=sys.stderr)
    except OSError as error:
        print(f"lanewise opt: {error.filename or 'standard output'}: {error.strerror}", file=sys.stderr)
    except VerifyError as error:
        print(f"lanewise opt: internal error: a pass left invalid IR {error}", file=sys.stderr)
    else:
        return 0
    return 1


def _argument_parser() -> argparse.ArgumentParser:
    parser = _ArgumentParser(prog="lanewise opt", description="Optimize LLVM text.", allow_abbrev=False)
    add = parser.add_argument
    add("file", nargs="?", default=_STANDARD_STREAM, help="the input (default: standard input)")
    add("-passes", "--passes", "-p", default=DEFAULT_PIPELINE, help="passes, with commas between (%(default)s)")
    add("-O2", dest="passes", action="store_const", const=DEFAULT_PIPELINE, help="the default pipeline")
    add("-S", action="store_true", help="write text, as is always done")
    add("-o", dest="output", default=_STANDARD_STREAM, metavar="OUT", help="the output (default: standard output)")
    add("-disable-output", "--disable-output", action="store_true", help="write no module")
    add("-mtriple", "--mtriple", metavar="T", help="replace the module's target triple")
    add("-mcpu", "--mcpu", metavar="C", help="the processor, for functions that name none")
    add("-mattr", "--mattr", metavar="+A,-B", help="features to add to, or take from, every function's")
    add("-force-vector-width", "--force-vector-width", type=_count, default=0, metavar="N", help="lanes in a vector")
    add("-force-vector-interleave", "--force-vector-interleave", type=_count, default=0, metavar="N", help="its copies")
    add("-remarks", "--remarks", action="store_true", help="say of each loop why it was or wasn't vectorized")
    add("-verify-each", "--verify-each", action="store_true", help="verify after every pass")
    return parser


def _count(text: str) -> int:
    if text not in map(str, range(65)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 0 to 64")
    return int(text)


def _run(options: argparse.Namespace) -> None:
    if options.force_vector_width.bit_count() > 1:
        raise _UsageError("-force-vector-width must be a power of two")
    settings = Settings(
        _target_of, options.force_vector_width, options.force_vector_interleave, options.verify_each, options.remarks
    )
    try:
        pipeline = Pipeline(options.passes, settings)
    except ValueError as error:
        raise _UsageError(error) from None
    module = _read(options.file)
    _report_passed_through(module)
    _set_target(module, options.mtriple, options.mcpu, options.mattr)
    pipeline.run(module)
    if not options.disable_output:
        _write(print_module(module), options.output)


def _read(path: str) -> Module:
    if path == _STANDARD_STREAM:
        return read_module(sys.stdin.buffer, "<stdin>")
    with open(path, "rb") as file:
        return read_module(file, path)


def _write(text: str, file: str) -> None:
    data = text.encode(errors="surrogateescape")
    if file == _STANDARD_STREAM:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:
        Path(file).write_bytes(data)


def _report_passed_through(module: Module) -> None:
    for function in module.functions.values():
        if verbatim := function.verbatim:
            place = f"{verbatim.loc.file}:{verbatim.loc.line}"
            name = global_name(function.name)
            print(f"{place}: note: {name} is passed through unchanged: it uses {verbatim.reason}", file=sys.stderr)


def _set_target(module: Module, triple: str | None, cpu: str | None, features: str | None) -> None:
    """Like `opt`, writes the flags into the module, so that its code is later generated for the same machine."""
    module.triple = triple or module.triple
    for function in module.functions.values():
        attributes = function.attributes
        if cpu and function.blocks:
            attributes.setdefault('"target-cpu"', quote(cpu))
        if features and function.blocks:
            listed = _attribute(function, "target-features")
            attributes['"target-features"'] = quote(f"{listed},{features}" if listed else features)


def _attribute(function: Function, name: str) -> str:
    return (function.attributes.get(f'"{name}"') or "").strip('"')


def _target_of(function: Function) -> Target:
    triple = (function.module and function.module.triple) or platform.machine().lower()
    return target_for(triple, _attribute(function, "target-cpu"), _attribute(function, "target-features"))
