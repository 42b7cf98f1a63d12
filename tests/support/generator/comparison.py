"""Runs a generated kernel compiled and undecorated, and says how they differ."""

import ast
import linecache
import os
import warnings
from typing import NamedTuple
from unittest import mock

import numpy as np

import lanewise as lw
from lanewise.vectorizer import driver
from support.generator.expressions import NAMESPACE
from support.generator.inputs import Inputs

RUNS = 7


class Outcome(NamedTuple):
    result: object
    exception: BaseException | None
    memory: list


class Report(NamedTuple):
    fault: str  # empty if they agree; its first line is the kind
    lanes: int = 1
    runs_raised: int = 0
    reasons: tuple = ()


def define(source, **names):
    """The function `kernel` of this source, which can be found again as a notebook's can."""
    filename = f"<generated {abs(hash(source)):x}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    namespace = NAMESPACE | names
    exec(compile(source, filename, "exec"), namespace)
    return namespace["kernel"]


def outcome_of(function, inputs):
    inputs.reset()
    result = exception = None
    try:
        result = function(*inputs.arguments)
    except (ArithmeticError, IndexError, ValueError) as error:
        exception = error
    return Outcome(result, exception, [flat.copy() for flat in inputs.memory])


def compare(program):
    verdicts = []

    def vectorize(function, target, options):
        lanes, interleave = program.forced_width or (0, 0)
        verdicts.extend(
            found := driver.vectorize(function, target, options._replace(lanes=lanes, interleave=interleave))
        )
        return found

    settings = {"LANEWISE_CPU": program.cpu} | ({"LANEWISE_VERIFY": "1"} if program.is_verified else {})
    with mock.patch("lanewise.pipeline.vectorize", vectorize), mock.patch.dict(os.environ, settings):
        fault, raised = first_fault(program, lw.jit(cache=False)(define(program.source)))
    lanes = max((verdict.lanes for verdict in verdicts), default=1)
    return Report(fault, lanes, raised, tuple(verdict.reason for verdict in verdicts))


def first_fault(program, kernel):
    """How `kernel` first differs from the program run as Python, if it does; and how many runs raised."""
    plain = define(program.source)
    raised = 0
    with warnings.catch_warnings(action="ignore"):
        for seed in range(RUNS):
            inputs = Inputs(program, seed)
            expected, actual = outcome_of(plain, inputs), outcome_of(kernel, inputs)
            raised += expected.exception is not None
            fault = _difference(expected, actual, program.exact_types)
            if fault and not (isinstance(actual.exception, OverflowError) and _outgrows_64_bits(program, seed)):
                return f"{fault}\nwith inputs {seed}: {'; '.join(inputs.notes)}", raised
    return "", raised


def _difference(expected, actual, exact_types):
    if type(expected.exception) is not type(actual.exception):
        return f"wrong exception\n{actual.exception!r}, not {expected.exception!r}"
    results = [result if isinstance(result, tuple) else (result,) for result in (expected.result, actual.result)]
    pairs = [*zip(expected.memory, actual.memory, strict=True), *zip(*results, strict=True)]
    for number, (wanted, found) in enumerate(pairs):
        if isinstance(wanted, np.ndarray):
            wrong = np.flatnonzero(~_same(wanted, found))[:8]
            if len(wrong):
                return f"wrong contents\narray {number} at {wrong} is {found.flat[wrong]}, not {wanted.flat[wrong]}"
        elif repr(np.asarray(wanted).item()) != repr(np.asarray(found).item()):
            return f"wrong result\n{actual.result}, not {expected.result}"
        if exact_types and type(wanted) is not type(found):
            return f"wrong type\n{actual.result}, not {expected.result}"
    return ""


def _same(a, b):
    return (a == b) & (np.signbit(a) == np.signbit(b)) | (a != a) & (b != b)


class _Watched(ast.NodeTransformer):
    def visit(self, node):
        node = self.generic_visit(node)
        if isinstance(node, ast.AugAssign):
            return [node, ast.parse(f"watch({ast.unparse(node.target)})").body[0]]
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
            return ast.Call(ast.Name("watch"), [node], [])
        return node


def _outgrows_64_bits(program, seed):
    """Whether a Python int leaves 64 bits, where a kernel may raise `OverflowError`."""
    too_large = []

    def watch(value):
        if type(value) is int and not -(2**63) <= value < 2**63:
            too_large.append(value)
        return value

    watched = ast.unparse(_Watched().visit(ast.parse(program.source)))
    outcome_of(define(watched, watch=watch), Inputs(program, seed))
    return bool(too_large)
