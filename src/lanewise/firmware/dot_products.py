"""Sums of products of 16-bit arrays, with Arm's instructions that take two products at once, or with Helium's eight."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lanewise.analysis.inductions import Induction, exit_test, inductions
from lanewise.analysis.linear import Linear
from lanewise.analysis.loops import Loop
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Instr
from lanewise.ir.types import I8, I16, I32, I64, PTR, vector
from lanewise.ir.values import ConstInt, Value, const_int
from lanewise.transforms.cloning import clone
from lanewise.transforms.legalize.terms import Terms

_SHORT = 2  # in bytes
_HELIUM_LANES = 8
_MOST_PRODUCTS = 8


class Factor(NamedTuple):
    """An element that is loaded on each trip, from the address after or before the last one."""

    address: Value
    form: Linear  # of the address
    stride: int


class Product(NamedTuple):
    total: Instr  # the phi that it is added to
    left: Factor
    right: Factor


class Stage(NamedTuple):
    """A loop that takes `trips` of the source's at a time, in registers of `lanes` elements."""

    trips: int
    lanes: int


def stages_for(products: Sequence[Product], has_helium: bool) -> list[Stage]:
    is_forward = all(product.left.stride == product.right.stride for product in products)
    return [Stage(8, _HELIUM_LANES if has_helium and is_forward else 2), Stage(2, 2)]


def products_in(loop: Loop) -> list[Product]:
    """Those of a loop that does nothing else, apart from checks. Gives none for any other loop."""
    if loop.children or len(loop.blocks) > 2 or any(instr.writes for instr in loop.instructions()):
        return []
    counters, products = inductions(loop), []
    for phi in [phi for phi in loop.header.phis if phi not in counters]:
        terms = terms_of(phi.incoming(loop.latches[0]), loop)
        if phi.type not in (I32, I64) or terms.count(phi) != 1:
            return []
        for term in [term for term in terms if term is not phi]:
            left, right = (_factor(each, loop, counters) for each in multiplied(term) or (phi, phi))
            if not left or not right:
                return []
            products.append(Product(phi, left, right))
    is_plain = all(each.update.op is not ops.GEP for each in counters.values())
    return products if is_plain and len(products) <= _MOST_PRODUCTS else []


def terms_of(total: Value, loop: Loop, depth: int = _MOST_PRODUCTS) -> list[Value]:
    if not depth or not isinstance(total, Instr) or total.op is not ops.ADD or not loop.defines(total):
        return [total]
    return [term for operand in total.operands for term in terms_of(operand, loop, depth - 1)]


def unextended(value: Value) -> Value:
    while isinstance(value, Instr) and value.op is ops.SEXT:
        value = value.operands[0]
    return value


def multiplied(term: Value) -> list[Value]:
    product = unextended(term)
    return product.operands if isinstance(product, Instr) and product.op is ops.MUL and product.type.bits >= 32 else []


def _factor(value: Value, loop: Loop, counters: dict[Instr, Induction]) -> Factor | None:
    load = unextended(value)
    if not isinstance(load, Instr) or load.op is not ops.LOAD or load.type is not I16:
        return None
    form, stride = _form(load.operands[0], loop), 0
    for atom, coefficient in form.terms.items():
        if isinstance(atom, Instr) and loop.defines(atom):
            if atom not in counters or (step := counters[atom].constant_step) is None:
                return None
            stride += coefficient * step
    return Factor(load.operands[0], form, stride) if abs(stride) == _SHORT else None


def _form(value: Value, loop: Loop) -> Linear:
    """An address or an index, modulo 2 ** 64."""
    if isinstance(value, ConstInt):
        return Linear({}, value.signed)
    if not isinstance(value, Instr) or value.type not in (I64, PTR):
        return Linear({value: 1})
    op, operands = ops.UNCHECKED.get(value.op, value.op), value.operands
    last = operands[-1].signed if operands and isinstance(operands[-1], ConstInt) else None
    if op in (ops.ADD, ops.SUB) or (op is ops.GEP and value.attr is I8 and operands[1].type is I64):
        return _form(operands[0], loop).plus(_form(operands[1], loop), -1 if op is ops.SUB else 1)
    if op in (ops.MUL, ops.SHL) and last is not None and (op is ops.MUL or 0 <= last < 64):
        return _form(operands[0], loop).times(last if op is ops.MUL else 1 << last)
    if op is not ops.ELEMENT:
        return Linear({value: 1})
    form = _form(operands[0], loop)
    for index, stride in zip(operands[1::3], operands[3::3], strict=True):
        if isinstance(stride, ConstInt):
            form = form.plus(_form(index, loop), stride.signed)
        else:  # the address itself stands for a row's start, which must stay the same
            is_fixed = not loop.defines(index) and not loop.defines(stride)
            form = form.plus(Linear({Value(I64) if is_fixed else value: 1}))
    return form


def take_in_chunks(loop: Loop, products: Sequence[Product], stages: Sequence[Stage]) -> bool:
    """Puts a loop for each stage ahead of `loop`, which does what they leave over."""
    test = exit_test(loop, loop.latches[0]) or exit_test(loop)
    if not test or len(loop.exits()) > 1 or any(instr.op.checks for instr in loop.instructions()):
        return False
    # A loop that is tested at the bottom keeps its last trip.
    form = test.predicate, test.tested is test.induction.phi, test.induction.constant_step
    if form not in (("slt", True, 1), ("sle", False, 1)) or test.bound.type is not I64:
        return False
    _Chunker(loop, products).emit(test.induction.start, test.bound, stages)
    return True


class _Chunker:
    def __init__(self, loop: Loop, products: Sequence[Product]) -> None:
        assert loop.preheader is not None
        self.loop = loop
        self.products = products
        self.entry = loop.preheader
        self.code = Terms(self.entry, loc=loop.header.origin)
        # Factors whose addresses differ by a constant share a pointer, which is that of the first.
        factors = [factor for product in products for factor in product[1:]]
        self.streams = {
            id(factor): next(other for other in factors if other.form.terms == factor.form.terms) for factor in factors
        }

    def emit(self, start: Value, bound: Value, stages: Sequence[Stage]) -> None:
        code, header = self.code, self.loop.header
        counters = inductions(self.loop)
        self.entry.terminator.erase()
        # No array in a 32-bit memory has room for more trips than an i32 counts.
        span = code.select(code.test("slt", start, bound), code.op(ops.SUB, bound, start), i64(0))
        trips = code.resize(span, I32, signed=False)
        totals: dict[Instr, Value] = {each.total: each.total.incoming(self.entry) for each in self.products}
        starts = {id(stream): self._on_first_trip(stream.address) for stream in self.streams.values()}
        done: Value = const_int(I32, 0)
        for stage in stages:
            end = code.op(ops.AND, trips, -stage.trips)
            totals, done = self._stage(stage, totals, starts, done, end), end
        for phi in header.phis:
            start = phi.remove_incoming(self.entry)
            if phi in counters:
                moved = code.op(ops.MUL, code.resize(done, phi.type, signed=False), counters[phi].step)
                totals[phi] = code.op(ops.ADD, start, moved)
            phi.add_incoming(totals[phi], code.block)
        code.jump(header)

    def _on_first_trip(self, value: Value) -> Value:
        if not isinstance(value, Instr) or not self.loop.defines(value):
            return value
        if value.op is ops.PHI:
            return value.incoming(self.entry)
        copy = clone(value, {operand: self._on_first_trip(operand) for operand in value.operands})
        copy.flags = 0  # there may be no first trip
        return self.entry.insert(copy)

    def _stage(
        self, stage: Stage, totals: dict[Instr, Value], starts: dict[int, Value], first: Value, end: Value
    ) -> dict[Instr, Value]:
        code, before = self.code, self.code.block
        body, after = code.new_block("chunks"), code.new_block("chunks.end")
        code.branch(code.test("ne", first, end), body, after)
        code.move_to(body)
        trip = code.phi(I32, (first, before))
        carried = {phi: code.phi(phi.type, (value, before)) for phi, value in totals.items()}
        sums: dict[Instr, Value] = dict(carried.items())
        words: dict[tuple[int, int], Value] = {}

        def word(factor: Factor, skipped: int) -> Value:
            stream = self.streams[id(factor)]
            lowest = skipped if factor.stride > 0 else skipped + stage.lanes - 1
            key = id(stream), factor.form.constant - stream.form.constant + lowest * factor.stride
            if key not in words:
                pointer = code.gep(I8, starts[key[0]], code.op(ops.MUL, trip, factor.stride))
                type = I32 if stage.lanes == 2 else vector(I16, stage.lanes)
                words[key] = code.load(type, code.gep(I8, pointer, const_int(I32, key[1])), _SHORT)
            return words[key]

        for skipped in range(0, stage.trips, stage.lanes):
            for total, left, right in self.products:
                is_crossed = left.stride != right.stride
                sums[total] = accumulated(code, sums[total], word(left, skipped), word(right, skipped), is_crossed)
        following = code.op(ops.ADD, trip, stage.trips)
        trip.add_incoming(following, body)
        code.branch(code.test("ne", following, end), body, after)
        code.move_to(after)
        for phi, value in sums.items():
            carried[phi].add_incoming(value, body)
        return {phi: code.phi(phi.type, (totals[phi], before), (value, body)) for phi, value in sums.items()}


def accumulated(code: Terms, total: Value, left: Value, right: Value, is_crossed: bool) -> Value:
    module, type = code.block.function.module, total.type
    assert module is not None
    if lanes := left.type.lanes:  # LLVM makes one instruction of these
        product = code.apply(ops.MUL, *(code.cast(ops.SEXT, each, vector(I32, lanes)) for each in (left, right)))
        widened = code.resize(product, vector(type, lanes), signed=True)
        return code.op(ops.ADD, total, code.emit(ops.REDUCE_ADD, type, (widened,)))
    name = f"llvm.arm.{'smlad' if type is I32 else 'smlald'}{'x' * is_crossed}"
    return code.call(type, module.declare(name, type, (I32, I32, type), pure=True), left, right, total)
