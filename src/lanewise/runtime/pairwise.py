"""Native code that sums or multiplies an array in one fixed order: neighbours, then neighbouring pairs, and so on.

Any aligned stretch whose length is a power of two is a subtree of that order. So a `prange` loop may be cut into such
pieces of any size, and still give the same bits.
"""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.instructions import Module
from lanewise.ir.ops import Op
from lanewise.ir.types import DOUBLE, FLOAT, I64, PTR, Type, vector
from lanewise.ir.values import Constant, const_float
from lanewise.runtime.glue import Glue

SPARE = 64  # a pass reads this many terms at a time, so the array needs room for as many after its end
_LEVELS = 3  # of the tree, in each pass


def symbol(op: Op, type: Type) -> str:
    """Of a function (terms, count) that overwrites the terms and returns their total."""
    return f"lanewise_pairwise_{op.name}_{type}"


def identity(op: Op, type: Type) -> Constant:
    return const_float(type, -0.0 if op is ops.FADD else 1.0)


def build(module: Module) -> None:
    for op in (ops.FADD, ops.FMUL):
        for type in (FLOAT, DOUBLE):
            _define(module, op, type)


def _define(module: Module, op: Op, type: Type) -> None:
    code = Glue(module, symbol(op, type), type, terms=PTR, count=I64)
    code.generate_with_care()
    terms, count = code.arguments
    group, remaining = vector(type, SPARE), code.spill([count])
    with code.forever() as done:
        length = code.get(I64, remaining)
        code.put(identity(op, group), code.gep(type, terms, length))
        code.require(code.test("ugt", length, 1), done)
        with code.counting(code.quotient_up(length, SPARE)) as index:
            totals = code.get(group, code.gep(group, terms, index))
            for _ in range(_LEVELS):
                lanes = totals.type.lanes
                totals = code.apply(op, *(code.shuffle(totals, None, range(side, lanes, 2)) for side in (0, 1)))
            code.put(totals, code.gep(totals.type, terms, index))
        code.put(code.quotient_up(length, 1 << _LEVELS), remaining)
    code.ret(code.get(type, terms))
