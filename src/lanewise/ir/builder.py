"""Makes instructions and places them. It never folds: what you ask for is what you get."""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.ir import ops
from lanewise.ir.instructions import Block, Instr, Location, Site
from lanewise.ir.ops import Op
from lanewise.ir.types import I1, I32, I64, PTR, VOID, Type, vector
from lanewise.ir.values import Constant, Value, const_int, poison, splat


class Builder:
    """Adds to the end of `block`'s body, or ahead of the instruction `before`."""

    __slots__ = ("before", "block", "loc")

    def __init__(self, block: Block, before: Instr | None = None, loc: Location | None = None) -> None:
        self.block = block
        self.before = before
        self.loc = loc

    @classmethod
    def ahead_of(cls, instr: Instr) -> Builder:
        return cls(instr.block, instr, instr.loc)

    def move_to(self, block: Block) -> None:
        self.block = block
        self.before = None

    def new_block(self, name: str = "") -> Block:
        return self.block.function.add_block(name)

    def emit(
        self,
        op: Op,
        type: Type,
        operands: Sequence[Value] = (),
        attr: object = None,
        flags: int = 0,
        targets: Sequence[Block] = (),
    ) -> Instr:
        return self.block.insert(Instr(op, type, operands, attr, flags, targets, self.loc), self.before)

    def apply(self, op: Op, *operands: Value, flags: int = 0) -> Instr:
        """Any op whose result has the type of its first operand: `apply(ops.ADD, a, b)`."""
        return self.emit(op, operands[0].type, operands, flags=flags)

    def cast(self, op: Op, value: Value, type: Type, flags: int = 0) -> Instr:
        return self.emit(op, type, (value,), flags=flags)

    def resize(self, value: Value, type: Type, signed: bool) -> Value:
        """An integer, extended or truncated to `type`."""
        if value.type is type:
            return value
        extend = ops.SEXT if signed else ops.ZEXT
        return self.cast(ops.TRUNC if type.bits < value.type.bits else extend, value, type)

    def icmp(self, predicate: str, left: Value, right: Value) -> Instr:
        return self.emit(ops.ICMP, left.type.with_scalar(I1), (left, right), predicate)

    def fcmp(self, predicate: str, left: Value, right: Value, flags: int = 0) -> Instr:
        return self.emit(ops.FCMP, left.type.with_scalar(I1), (left, right), predicate, flags)

    def invert(self, value: Value) -> Instr:
        return self.apply(ops.XOR, value, const_int(value.type, -1))

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Instr:
        return self.emit(ops.SELECT, if_true.type, (condition, if_true, if_false))

    def phi(self, type: Type, *incoming: tuple[Value, Block]) -> Instr:
        return self.emit(ops.PHI, type, [value for value, _ in incoming], targets=[block for _, block in incoming])

    def extract(self, value: Value, lane: int) -> Instr:
        return self.emit(ops.EXTRACTELEMENT, value.type.scalar, (value, const_int(I32, lane)))

    def insert(self, value: Value, scalar: Value, lane: int) -> Instr:
        return self.apply(ops.INSERTELEMENT, value, scalar, const_int(I32, lane))

    def shuffle(self, first: Value, second: Value | None, lanes: Sequence[int]) -> Instr:
        type = vector(first.type.scalar, len(lanes))
        return self.emit(ops.SHUFFLEVECTOR, type, (first, second or poison(first.type)), tuple(lanes))

    def splat(self, scalar: Value, lanes: int) -> Value:
        type = vector(scalar.type, lanes)
        if isinstance(scalar, Constant):
            return splat(scalar, type)
        return self.shuffle(self.insert(poison(type), scalar, 0), None, (0,) * lanes)

    def alloca(self, type: Type, alignment: int) -> Instr:
        return self.emit(ops.ALLOCA, PTR, (), (type, alignment))

    def gep(self, element: Type, base: Value, *indices: Value, flags: int = 0) -> Instr:
        return self.emit(ops.GEP, address_type((base, *indices)), (base, *indices), element, flags)

    def element(self, base: Value, axes: Sequence[tuple[Value, Value, Value]], flags: int = 0) -> Instr:
        """The address of an array element, from each axis's index, extent and stride in bytes."""
        return self.emit(ops.ELEMENT, base.type, (base, *(value for axis in axes for value in axis)), flags=flags)

    def load(self, type: Type, address: Value, alignment: int) -> Instr:
        return self.emit(ops.LOAD, type, (address,), alignment)

    def store(self, value: Value, address: Value, alignment: int) -> Instr:
        return self.emit(ops.STORE, VOID, (value, address), alignment)

    def check(self, ok: Value, site: Site, *values: Value) -> Instr:
        return self.emit(ops.CHECK, VOID, (ok, *values), site)

    def checked(self, op: Op, left: Value, right: Value, site: Site) -> Instr:
        """A subscript, or checked arithmetic. The message's values are the two operands."""
        return self.emit(op, left.type, (left, right), site)

    def call(self, type: Type, callee: Value, *arguments: Value) -> Instr:
        return self.emit(ops.CALL, type, (callee, *arguments))

    def jump(self, target: Block) -> Instr:
        return self.emit(ops.JUMP, VOID, targets=(target,))

    def branch(
        self, condition: Value, if_true: Block, if_false: Block, weights: tuple[int, int] | None = None
    ) -> Instr:
        branch = self.emit(ops.BRANCH, VOID, (condition,), targets=(if_true, if_false))
        branch.weights = weights
        return branch

    def ret(self, value: Value | None = None) -> Instr:
        return self.emit(ops.RET, VOID, () if value is None else (value,))

    def unreachable(self) -> Instr:
        return self.emit(ops.UNREACHABLE, VOID)


def address_type(operands: Sequence[Value]) -> Type:
    """The type of an address made from a base and indices: a vector if any of them is."""
    lanes = max(value.type.lanes for value in operands)
    return vector(operands[0].type.scalar, lanes) if lanes else operands[0].type


def i64(value: int) -> Constant:
    return const_int(I64, value)
