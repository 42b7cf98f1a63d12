"""Swaps two nested loops where the inner one jumps from row to row, and the outer one would walk along them."""

from __future__ import annotations

from itertools import product

from lanewise.analysis.alias import Aliases, accessed_type, address_of, split_offset, subscript_pairs
from lanewise.analysis.branch_weights import LIKELY_WEIGHTS
from lanewise.analysis.inductions import ExitTest, exit_test
from lanewise.analysis.loops import Loop, Loops
from lanewise.analysis.speculation import can_speculate, is_pure
from lanewise.ir import ops
from lanewise.ir.annotations import mark_vectorized
from lanewise.ir.builder import Builder
from lanewise.ir.dominators import Dominators
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I64
from lanewise.ir.values import ConstInt, Value, const_int
from lanewise.transforms.cloning import copy_loop
from lanewise.transforms.edges import move, split_edges
from lanewise.transforms.loop_form import simple_loops

_MOST_ACCESSES = 48
_SHORTEST_ROW = 16  # where the outer loop is known to have fewer trips, it would make a poor inner one


def interchange_loops(function: Function) -> bool:
    if not any(map(_would_gain, Loops(Dominators(function)).all)):
        return False
    _, loops = simple_loops(function)
    aliases = Aliases(function)
    for nest in [_find_nest(loop) for loop in loops.all if _would_gain(loop)]:
        if nest and nest.is_perfect() and nest.is_free_to_swap(aliases):
            nest.settle_checks()
            nest.swap()
    return True


def _would_gain(inner: Loop) -> bool:
    """Whether more accesses go along a row with the outer loop than with the inner one."""
    outer = inner.parent
    if inner.children or outer is None or len(outer.children) > 1:
        return False
    if len(outer.header.phis) != 1 or len(inner.header.phis) != 1:
        return False
    across, along = outer.header.phis[0], inner.header.phis[0]
    gain = 0
    for access in inner.instructions():
        address = address_of(access)
        if isinstance(address, Instr) and address.op is ops.ELEMENT:
            axes = zip(address.operands[1::3], address.operands[3::3], strict=True)
            strides = {split_offset(index)[0]: stride for index, stride in axes}
            if access.writes and along not in strides:
                return False  # a running total, which is better kept in a register
            if across in strides and along in strides:
                size = const_int(I64, accessed_type(access).bits // 8)
                gain += (strides[across] is size) - (strides[along] is size)
    return gain > 0


def _find_nest(inner: Loop) -> _Nest | None:
    outer = inner.parent
    assert outer
    preheader = outer.preheader
    assert preheader
    for instr in outer.instructions():
        if can_speculate(instr) and not any(map(outer.defines, instr.operands)):
            move(instr, preheader)
    across, along = _range_of(outer, outer), _range_of(inner, outer)
    if across is None or along is None:
        return None
    start, stop = across.induction.start, across.bound
    if isinstance(start, ConstInt) and isinstance(stop, ConstInt) and stop.signed - start.signed < _SHORTEST_ROW:
        return None
    return _Nest(outer, inner, across, along)


def _range_of(loop: Loop, outer: Loop) -> ExitTest | None:
    """The test of a loop that is `for i in range(start, stop)`, and is the same on each run."""
    test = exit_test(loop)
    if test is None or len(loop.exits()) > 1 or loop.header in loop.latches:
        return None
    induction = test.induction
    is_range = test.predicate == "slt" and test.tested is induction.phi and induction.constant_step == 1
    if not is_range or induction.phi.type is not I64 or induction.update.op is not ops.ADD:
        return None
    return None if outer.defines(induction.start) or outer.defines(test.bound) else test


class _Nest:
    def __init__(self, outer: Loop, inner: Loop, outer_test: ExitTest, inner_test: ExitTest) -> None:
        self._outer, self._inner = outer, inner
        self._tests = outer_test, inner_test
        self._counters: list[Value] = [test.induction.phi for test in self._tests]
        self._body = [block for block in inner.blocks if block is not inner.header]
        effects = [instr for block in self._body for instr in block.body if not is_pure(instr)]
        self._checks = [instr for instr in effects if instr.op.checks]
        self._accesses = [instr for instr in effects if not instr.op.checks]
        self._around = [block for block in outer.blocks if block not in self._body]

    def is_perfect(self) -> bool:
        """Whether all the work is in the inner loop's body, and nothing that the nest computes is used after it."""
        headers = self._outer.header, self._inner.header
        return (
            all(block in headers or (block.terminator.op is ops.JUMP and not block.phis) for block in self._around)
            and all(can_speculate(instr) for block in self._around for instr in block.body)
            and all(user.block in self._outer.blocks for instr in self._outer.instructions() for user in instr.users)
        )

    def is_free_to_swap(self, aliases: Aliases) -> bool:
        if len(self._accesses) > _MOST_ACCESSES or not all(map(self._is_affine, self._checks)):
            return False
        if not all(address_of(access) and access.op in (ops.LOAD, ops.STORE) for access in self._accesses):
            return False
        stores = [access for access in self._accesses if access.op is ops.STORE]
        return all(self._keep_order(store, other, aliases) for store, other in product(stores, self._accesses))

    def _keep_order(self, store: Instr, other: Instr, aliases: Aliases) -> bool:
        """Swapping reverses two trips just where one counter is ahead and the other behind."""
        first, second = store.operands[-1], other.operands[-1]
        if not aliases.may_share_object(first, second):
            return True
        pairs = subscript_pairs(first, second)
        if pairs is None or not isinstance(first, Instr) or self._outer.defines(first.operands[0]):
            return False
        distances: dict[Value | None, int] = {}
        for (base, offset), (other_base, other_offset) in (map(split_offset, pair) for pair in pairs):
            if base is other_base and base in self._counters:
                distances[base] = offset - other_offset
            elif base is other_base and offset != other_offset and not (base and self._outer.defines(base)):
                return True
        across, along = (distances.get(counter) for counter in self._counters)
        return across == 0 or along == 0 or (across is not None and along is not None and across * along > 0)

    def _is_affine(self, check: Instr) -> bool:
        """Whether every trip makes the check, and the first and last trips decide it."""
        condition = check.operands[0]
        if check.op is not ops.CHECK or check.block is not self._body[0]:
            return False
        if not isinstance(condition, Instr) or not self._outer.defines(condition):
            return True
        if condition.op is not ops.ICMP or condition.attr not in ("ult", "ugt"):
            return False
        index, extent = condition.operands[:: -1 if condition.attr == "ugt" else 1]
        counter, _ = split_offset(index)
        return counter in self._counters and not self._outer.defines(extent)

    def settle_checks(self) -> None:
        """Tests them in front of the nest. If one is to fail, a copy runs in the source's order, and raises."""
        before, header = self._outer.preheader, self._outer.header
        assert before
        passing, failing = split_edges([before], header, "swapped"), before.function.add_block("unswapped")
        copies = copy_loop(self._outer, {})
        copies[header].rename_predecessor(passing, failing)
        Builder(failing).jump(copies[header])
        for loop in (self._outer, self._inner):
            copies[loop.header].origin = None
            mark_vectorized(copies[loop.header])
        before.terminator.erase()
        builder = Builder(before, loc=header.terminator.loc)
        # Were the outer range empty, the swapped nest would still spin through the inner one.
        all_pass = builder.icmp("slt", self._tests[0].induction.start, self._tests[0].bound)
        for check in self._checks:
            for condition in self._at_the_ends(builder, check.operands[0]):
                all_pass = builder.apply(ops.AND, builder.apply(ops.FREEZE, condition), all_pass)
            check.erase()
        builder.branch(all_pass, passing, failing, LIKELY_WEIGHTS)

    def _at_the_ends(self, builder: Builder, condition: Value) -> list[Value]:
        if not isinstance(condition, Instr) or not self._outer.defines(condition):
            return [condition]
        index, extent = condition.operands[:: -1 if condition.attr == "ugt" else 1]
        counter, offset = split_offset(index)
        test = self._tests[counter is self._counters[1]]
        first = builder.apply(ops.ADD, test.induction.start, const_int(I64, offset))
        last = builder.apply(ops.ADD, test.bound, const_int(I64, offset - 1))
        return [builder.icmp("ule", first, last), builder.icmp("ult", last, extent)]

    def swap(self) -> None:
        """Each loop takes over the other's range, and the body reads each counter from the other loop."""
        top = self._body[0]
        first = top.body[0] if not top.is_empty else None
        for block in self._around:
            for instr in block.body:
                move(instr, top, first)
        values = {}
        for loop, test, other in zip((self._outer, self._inner), self._tests, self._tests[::-1], strict=True):
            values[other.induction.phi] = _count_anew(loop, test, other)
        for counter, replacement in values.items():
            counter.replace_with(replacement)
        headers = self._outer.header, self._inner.header
        headers[0].origin, headers[1].origin = headers[1].origin, headers[0].origin


def _count_anew(loop: Loop, own: ExitTest, other: ExitTest) -> Instr:
    """Makes `loop` run over the range of `other`, and gives its new counter."""
    header, latch = loop.header, loop.latches[0]
    entering = next(block for block in header.predecessors if block is not latch)
    builder = Builder(header, loc=header.terminator.loc)
    counter = builder.phi(I64, (other.induction.start, entering))
    counter.name = other.induction.phi.name
    counter.add_incoming(Builder(latch, loc=builder.loc).apply(ops.ADD, counter, const_int(I64, 1), flags=NSW), latch)
    predicate = "sge" if header.successors[0] is own.exit else "slt"
    header.terminator.set_operand(0, builder.icmp(predicate, counter, other.bound))
    return counter
