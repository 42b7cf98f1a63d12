"""Runs a generated kernel compiled and undecorated, and says how they differ."""

import ast
import dataclasses
import heapq
import linecache
import math
import os
import warnings
from contextlib import ExitStack, suppress
from functools import cache, partial
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import numpy as np

import lanewise as lw
from lanewise.backends.llvm.machine import Machine
from lanewise.vectorizer import driver
from support.generator.expressions import APPROXIMATE
from support.generator.inputs import Inputs
from support.generator.interpreting import Interpreted
from support.oracle import same

_EXCEPTIONS = (ArithmeticError, IndexError, ValueError)


class Outcome(NamedTuple):
    result: object
    exception: BaseException | None
    memory: list


class Report(NamedTuple):
    fault: str  # empty if they agree; its first line is the kind
    lanes: int = 1
    runs: int = 0
    runs_raised: int = 0
    reasons: tuple = ()


def define(source, **names):
    """The function `kernel` of this source, which can be found again as a notebook's can."""
    filename = f"<generated {abs(hash(source)):x}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    namespace = {"np": np, "math": math, "lw": lw, "heapq": heapq, "dataclass": dataclasses.dataclass} | names
    exec(compile(source, filename, "exec"), namespace)
    return namespace["kernel"]


def compare(program):
    verdicts = []

    def vectorize(function, target, options):
        lanes, parts = program.forced_width or (0, 0)
        verdicts.extend(found := driver.vectorize(function, target, options._replace(lanes=lanes, interleave=parts)))
        return found

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(mock.patch("lanewise.pipeline.vectorize", vectorize))
        stack.enter_context(mock.patch.dict(os.environ, LANEWISE_CPU=program.cpu))
        if program.is_verified:
            os.environ["LANEWISE_VERIFY"] = "1"
        if program.cpu == "aarch64":
            arm = Machine("aarch64-unknown-linux-gnu", "generic")
            stack.enter_context(mock.patch("lanewise.pipeline.chosen_model", lambda: arm))
        report = first_fault(program, _compiled(program))
    lanes = max((verdict.lanes for verdict in verdicts), default=1)
    return report._replace(lanes=lanes, reasons=tuple(verdict.reason for verdict in verdicts))


def _compiled(program):
    jit = partial(lw.jit, define(program.source), cache=False, fastmath=program.fastmath)
    kernel = jit()
    if program.is_interpreted:
        overlaps = program.may_overlap or any(array.layout in ("zero strides", "sliding") for array in program.arrays)
        return Interpreted(kernel, overlaps)
    if program.is_profiled:
        with suppress(*_EXCEPTIONS):
            kernel = jit(profile=kernel.profile(*Inputs(program, 3).arguments))
    return kernel


def first_fault(program, run):
    """How `run` first differs from the program run as Python, if it does."""
    with warnings.catch_warnings(action="ignore"):
        return _first_fault(program, run)


def _first_fault(program, run):
    plain = define(program.source, **_with_our_math(program))
    runs, raised = 4 if isinstance(run, Interpreted) else 7, 0
    for seed in range(runs):
        inputs = Inputs(program, seed, is_small=isinstance(run, Interpreted))
        expected, actual = _outcome(plain, inputs), _outcome(run, inputs)
        raised += expected.exception is not None
        fault = _difference(program, expected, actual)
        if fault and not _is_excused(program, inputs, actual):
            return Report(f"{fault}\nwith inputs {seed}: {'; '.join(inputs.notes)}")
    return Report("", runs=runs, runs_raised=raised)


def _with_our_math(program):
    """`exp` and its like may differ from the C library's in the last bit, but a loop's must equal a lone call's."""
    modules = {}
    for module in (np, math) if "approximate" in program.features else ():
        ours = {name: _lone_call(module, name, program.cpu) for name in APPROXIMATE if hasattr(module, name)}
        modules["np" if module is np else "math"] = SimpleNamespace(**vars(module) | ours)
    return modules


@cache
def _lone_call(module, name, cpu):
    return lw.jit(cache=False)(define(f"def kernel(x):\n    return module.{name}(x)\n", module=module))


def _outcome(run, inputs):
    inputs.reset()
    result = exception = None
    try:
        result = run(inputs.arguments, inputs.memory) if isinstance(run, Interpreted) else run(*inputs.arguments)
    except _EXCEPTIONS as error:
        exception = error
    return Outcome(_plain(result), exception, _plain([*inputs.memory, *inputs.states]))


def _plain(value):
    """A copy in numbers and ndarrays. A fixed-point expression may have more bits in a kernel, so its value counts."""
    if isinstance(value, tuple | list):
        return type(value)(map(_plain, value))
    if dataclasses.is_dataclass(value):
        return tuple(_plain(getattr(value, field.name)) for field in dataclasses.fields(value))
    if hasattr(value, "raw"):
        return np.array(value.raw) if isinstance(value.raw, np.ndarray) else value.as_integer_ratio()
    return value.copy() if isinstance(value, np.ndarray) else value


def _difference(program, expected, actual):
    if not same(expected.exception, actual.exception):
        return f"wrong exception\n{actual.exception!r}, not {expected.exception!r}"
    if expected.exception and "prange" in program.features:
        return ""  # later trips may have run
    results = [result if isinstance(result, tuple) else (result,) for result in (expected.result, actual.result)]
    pairs = [*zip(expected.memory, actual.memory, strict=True), *zip(*results, strict=True)]
    for number, pair in enumerate(pairs):
        wanted, found = map(_without_zero_signs, pair) if program.may_reorder else pair
        if not same(wanted, found, types=False):
            return f"wrong value\nnumber {number} of the arrays and results {_contrast(wanted, found)}"
        if program.exact_types and not same(wanted, found):
            return f"wrong type\n{found!r}, not {wanted!r}"
    return ""


def _without_zero_signs(value):
    if isinstance(value, tuple | list):
        return type(value)(map(_without_zero_signs, value))
    return value + 0 if np.asarray(value).dtype.kind in "fc" else value


def _contrast(wanted, found):
    if not isinstance(wanted, np.ndarray) or np.shape(found) != wanted.shape:
        return f"is {found!r}, not {wanted!r}"
    pairs = zip(wanted.flat, np.ravel(found), strict=True)
    wrong = [at for at, pair in enumerate(pairs) if not same(*pair, types=False)][:8]
    return f"at {wrong} is {found.flat[wrong]}, not {wanted.flat[wrong]}"


class _Watched(ast.NodeTransformer):
    def visit(self, node):
        node = self.generic_visit(node)
        if isinstance(node, ast.AugAssign):
            return [node, ast.parse(f"watch({ast.unparse(node.target)})").body[0]]
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
            return ast.Call(ast.Name("watch"), [node], [])
        return node


def _is_excused(program, inputs, actual):
    """Whether a Python int leaves 64 bits and the kernel says so, or floats that it may reorder aren't all exact."""
    excuses = []

    def watch(value):
        if type(value) is int and isinstance(actual.exception, OverflowError):
            excuses.append(not -(2**63) <= value < 2**63)
        elif program.may_reorder and isinstance(value, float | complex | np.inexact | np.ndarray):
            parts = np.array([np.real(value), np.imag(value)]) * 16
            excuses.append(parts.dtype.kind == "f" and not np.all((abs(parts) < 2**21) & (parts == np.rint(parts))))
        return value

    watched = ast.unparse(_Watched().visit(ast.parse(program.source)))
    _outcome(define(watched, watch=watch), inputs)
    return any(excuses)
