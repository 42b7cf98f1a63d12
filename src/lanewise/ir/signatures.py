"""The operands, result, flags and attribute that each op takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from lanewise.ir import flags, ops, predicates
from lanewise.ir.builder import address_type
from lanewise.ir.instructions import Instr, Site
from lanewise.ir.intrinsics import ADDRESS_OPERAND
from lanewise.ir.ops import Op
from lanewise.ir.spelling import flag_words
from lanewise.ir.types import (
    I1,
    I8,
    I32,
    I64,
    METADATA,
    VOID,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    integer,
    struct,
    vector,
)
from lanewise.ir.values import ConstInt, Value

_KIND_NAMES = {IntType: "an integer", FloatType: "a float", PointerType: "a pointer"}
ORDERINGS = ("unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst")


class TypeFault(Exception):
    pass


def type_fault(instr: Instr) -> str | None:
    """What is wrong with the instruction taken alone, if anything."""
    try:
        _rules()[instr.op](instr)
        _check_extras(instr)
    except TypeFault as fault:
        return f"`{instr.op.name}` {fault}"
    return None


def member_type(aggregate: Type, indices: Iterable[int]) -> Type:
    for index in indices:
        if isinstance(aggregate, StructType) and 0 <= index < len(aggregate.fields):
            aggregate = aggregate.fields[index]
        elif isinstance(aggregate, ArrayType) and 0 <= index < aggregate.length:
            aggregate = aggregate.element
        else:
            raise TypeFault(f"names member {index} of {aggregate}, which has none such")
    return aggregate


def _require(condition: object, need: str) -> None:
    if not condition:
        raise TypeFault(f"needs {need}")


def _operands(instr: Instr, count: int, or_more: bool = False) -> list[Type]:
    """The types of the first `count` operands."""
    if len(instr.operands) < count or (len(instr.operands) > count and not or_more):
        raise TypeFault(f"takes {count} operand{'s' * (count != 1)}, not {len(instr.operands)}")
    return [operand.type for operand in instr.operands[:count]]


def _same(expected: Type, *types: Type) -> None:
    for type in types:
        if type is not expected:
            raise TypeFault(f"has {type} where it needs {expected}")


def _kind(kind: type[Type], *types: Type) -> None:
    for type in types:
        if not isinstance(type.scalar, kind):
            raise TypeFault(f"has {type} where it needs {_KIND_NAMES[kind]} type")


def _scalar(kind: type[Type], type: Type) -> None:
    _kind(kind, type)
    _same(type.scalar, type)


def _sized(type: Type) -> None:
    _require(type.bits or isinstance(type, ArrayType | StructType), f"a type that has a size, not {type}")


def _uniform(kind: type[Type], count: int) -> Callable[[Instr], None]:
    """The rule for `count` operands of the result's type, and then the immediate if the op has one."""

    def check(instr: Instr) -> None:
        has_immediate = instr.op in ops.IMMEDIATE_OPERAND
        types = _operands(instr, count + has_immediate)
        _same(*types[:count], instr.type)
        _kind(kind, instr.type)
        if has_immediate:
            immediate = instr.operands[-1]
            _same(I1 if count == 1 else I32, immediate.type)
            limit = instr.type.bits - (count == 2 and instr.op.name.startswith("llvm.s"))
            is_valid = isinstance(immediate, ConstInt) and immediate.unsigned <= limit
            _require(is_valid, f"a constant from 0 to {limit if count == 2 else 1} as its last operand")

    return check


def _cast(source_kind: type[Type], result_kind: type[Type], growth: int = 0) -> Callable[[Instr], None]:
    def check(instr: Instr) -> None:
        (source,), result = _operands(instr, 1), instr.type
        _kind(source_kind, source)
        _kind(result_kind, result)
        fits = source.lanes == result.lanes and (not growth or (result.bits - source.bits) * growth > 0)
        if not fits or (source is result and source_kind is PointerType):
            raise TypeFault(f"can't turn {source} into {result}")

    return check


def _bitcast(instr: Instr) -> None:
    (source,), result = _operands(instr, 1), instr.type
    has_pointer = isinstance(source.scalar, PointerType) or isinstance(result.scalar, PointerType)
    sizes = [type.bits * (type.lanes or 1) for type in (source, result)]
    if not source.bits or sizes[0] != sizes[1] or (has_pointer and source.scalar is not result.scalar):
        raise TypeFault(f"can't turn {source} into {result}")


def _compare(instr: Instr) -> None:
    left, right = _operands(instr, 2)
    _same(left, right)
    _same(left.with_scalar(I1), instr.type)
    if instr.op is ops.FCMP:
        _kind(FloatType, left)
    elif not isinstance(left.scalar, PointerType):
        _kind(IntType, left)
    _require(instr.attr in (predicates.FLOAT if instr.op is ops.FCMP else predicates.INTEGER), "a predicate")


def _choice(instr: Instr) -> None:
    _sized(instr.type)
    if instr.op is ops.SELECT:
        condition, *choices = _operands(instr, 3)
        _same(instr.type.with_scalar(I1) if condition.lanes else I1, condition)
    else:
        choices = _operands(instr, len(instr.targets) if instr.op is ops.PHI else 1)
    _same(instr.type, *choices)


def _with_overflow(instr: Instr) -> None:
    left, right = _operands(instr, 2)
    _kind(IntType, left)
    _same(left, right)
    _same(struct((left, left.with_scalar(I1)), False), instr.type)


def _dot(instr: Instr) -> None:
    source, *others = _operands(instr, 4 if instr.op is ops.SDOT2 else 2)
    _kind(IntType, source)
    _same(source, *others)
    wide = integer(2 * source.bits)
    if instr.op is ops.SDOT2:
        _same(source.with_scalar(wide), instr.type)
    elif instr.op is ops.SDOT_PAIRS:
        _same(vector(source.scalar, 2 * instr.type.lanes), source)
        _same(wide, instr.type.scalar)
    else:
        _same(vector(I8, 8 * instr.type.lanes), source)
        _same(I64, instr.type.scalar)


def _lane_access(instr: Instr) -> None:
    is_insert = instr.op is ops.INSERTELEMENT
    whole, *inserted, index = _operands(instr, 2 + is_insert)
    _require(whole.lanes, f"a vector, not {whole}")
    _scalar(IntType, index)
    _same(whole.scalar, *inserted)
    _same(whole if is_insert else whole.scalar, instr.type)


def _shuffle(instr: Instr) -> None:
    first, second = _operands(instr, 2)
    _require(first.lanes, f"a vector, not {first}")
    _same(first, second)
    _same(vector(first.scalar, len(instr.attr)), instr.type)
    _require(all(-1 <= lane < 2 * first.lanes for lane in instr.attr), f"lane numbers below {2 * first.lanes}")


def _member_access(instr: Instr) -> None:
    is_insert = instr.op is ops.INSERTVALUE
    whole, *inserted = _operands(instr, 1 + is_insert)
    _require(instr.attr, "an index")
    member = member_type(whole, instr.attr)
    _same(member, *inserted)
    _same(whole if is_insert else member, instr.type)


def _reduce(instr: Instr) -> None:
    (whole,) = _operands(instr, 1)
    _require(whole.lanes, f"a vector, not {whole}")
    _kind(IntType, whole)
    _same(whole.scalar, instr.type)


def _alloca(instr: Instr) -> None:
    for count in _operands(instr, min(len(instr.operands), 1)):
        _scalar(IntType, count)
    _sized(instr.attr[0])
    _alignment(instr.attr[1])
    _scalar(PointerType, instr.type)


def _address(instr: Instr) -> None:
    (base,), indices = _operands(instr, 1, or_more=True), instr.operands[1:]
    _kind(PointerType, base)
    _kind(IntType, *(index.type for index in indices))
    _same(address_type(instr.operands), instr.type)
    _require(all(operand.type.lanes in (0, instr.type.lanes) for operand in instr.operands), "vectors of one length")
    if instr.op is ops.ELEMENT:
        _require(len(indices) % 3 == 0, "an index, an extent and a stride for each axis")
    else:
        _sized(instr.attr)
        _walk_indices(instr.attr, indices[1:])


def _walk_indices(type: Type, indices: Sequence[Value]) -> None:
    for index in indices:
        if isinstance(type, StructType):
            if not isinstance(index, ConstInt) or index.type.scalar is not I32:
                raise TypeFault(f"needs an i32 constant to choose a field of {type}")
            type = member_type(type, [index.unsigned])
        else:
            _require(isinstance(type, ArrayType) or type.lanes, f"fewer indices: {type} has no members")
            type = type.element if isinstance(type, ArrayType) else type.scalar


def _alignment(alignment: object) -> None:
    is_valid = isinstance(alignment, int) and 0 < alignment <= 1 << 32 and alignment.bit_count() == 1
    _require(is_valid, "an alignment that is a power of two, up to 2^32")


def _access(instr: Instr) -> None:
    is_store = instr.op is ops.STORE or instr.op is ops.ATOMIC_STORE
    *stored, address = _operands(instr, 1 + is_store)
    _scalar(PointerType, address)
    _sized(stored[0] if is_store else instr.type)
    if is_store:
        _same(VOID, instr.type)
    if instr.op is ops.LOAD or instr.op is ops.STORE:
        _alignment(instr.attr)
    else:
        _atomic(instr, stored[0] if is_store else instr.type)


def _exchange(instr: Instr) -> None:
    address, value, *new = _operands(instr, 3 if instr.op is ops.CMPXCHG else 2)
    _scalar(PointerType, address)
    _same(value, *new)
    _same(struct((value, I1), False) if new else value, instr.type)
    _atomic(instr, value)


def _atomic(instr: Instr, data: Type) -> None:
    _require(data.bits >= 8 and data.bits.bit_count() == 1, f"a type that the machine can access at once, not {data}")
    _alignment(instr.attr[0])
    orderings = instr.attr[1:] if instr.op is ops.CMPXCHG else instr.attr[1:2]
    _require(all(ordering in ORDERINGS for ordering in orderings), "a memory ordering")


def _masked_access(instr: Instr) -> None:
    if instr.op.writes:
        data, address, mask = _operands(instr, 3)
    else:
        address, mask, data = _operands(instr, 3)
    _require(data.lanes, f"a vector, not {data}")
    _same(VOID if instr.op.writes else data, instr.type)
    _same(data.with_scalar(I1), mask)
    _kind(PointerType, address)
    _same(data.with_scalar(address.scalar) if instr.op in (ops.GATHER, ops.SCATTER) else address.scalar, address)
    _alignment(instr.attr)


def _check(instr: Instr) -> None:
    _same(I1, *_operands(instr, 1, or_more=True))
    _same(VOID, instr.type)


def _allocate(instr: Instr) -> None:
    size, zeroed = _operands(instr, 2)
    _scalar(IntType, size)
    _same(I1, zeroed)
    _scalar(PointerType, instr.type)


def _call(instr: Instr) -> None:
    _scalar(PointerType, *_operands(instr, 1, or_more=True))
    _require(instr.type is not METADATA, "a result that isn't metadata")
    # LLVM text may call a function with another signature than it was declared with. We never do.
    if instr.attr is None and (callee := instr.callee):
        types = _operands(instr, 1 + len(callee.arguments), or_more=callee.is_variadic)
        for argument, type in zip(callee.arguments, types[1:], strict=True):
            _same(argument.type, type)
        _same(callee.return_type, instr.type)


def _terminator(instr: Instr) -> None:
    op, targets = instr.op, len(instr.targets)
    if op is ops.SWITCH:
        value, *cases = _operands(instr, max(targets, 1))
        _scalar(IntType, value)
        _same(value, *cases)
        _require(all(isinstance(case, ConstInt) for case in instr.operands[1:]), "constant cases")
        _require(len(set(instr.operands[1:])) == len(cases), "cases that all differ")
        return
    _require(targets == {ops.JUMP: 1, ops.BRANCH: 2}.get(op, 0), "another number of targets")
    if op is ops.RET:
        _same(instr.block.function.return_type, *(_operands(instr, 1) if instr.operands else [VOID]))
    else:
        _same(I1, *_operands(instr, int(op is ops.BRANCH)))


def _check_extras(instr: Instr) -> None:
    op = instr.op
    if instr.flags and (extra := instr.flags & ~_allowed_flags(instr)):
        raise TypeFault(f"can't have the flag `{flag_words(extra).strip()}` here")
    _require(not op.checks or isinstance(instr.attr, Site), "a Site")
    _require(not instr.targets or op.is_terminator or op is ops.PHI, "no targets")
    if instr.weights is not None:
        _require(len(instr.weights) == (2 if op is ops.SELECT else len(instr.targets)), "one weight for each way")
        _require(all(weight >= 0 for weight in instr.weights), "weights that aren't negative")


def _allowed_flags(instr: Instr) -> int:
    op = instr.op
    if op.is_call or op in (ops.CALL, ops.SELECT, ops.PHI):
        of_floats = flags.FAST if isinstance(instr.type.scalar, FloatType) else 0
        return of_floats | (flags.STRICTFP if op.is_call else 0) | (flags.INBOUNDS if op is ops.ELEMENT else 0)
    return next((allowed for group, allowed in _FLAGS if op in group), 0)


_FLAGS = (
    ((ops.ADD, ops.SUB, ops.MUL, ops.SHL, ops.TRUNC), flags.NUW | flags.NSW),
    ((ops.GEP,), flags.INBOUNDS | flags.NUSW | flags.NUW),
    ((ops.FNEG, ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV, ops.FREM, ops.FCMP, ops.FPTRUNC, ops.FPEXT), flags.FAST),
    ((ops.UDIV, ops.SDIV, ops.LSHR, ops.ASHR), flags.EXACT),
    ((ops.OR,), flags.DISJOINT),
    ((ops.ZEXT, ops.UITOFP), flags.NNEG),
    ((ops.ICMP,), flags.SAMESIGN),
    ((ops.LOAD, ops.STORE, ops.ATOMIC_LOAD, ops.ATOMIC_STORE, ops.ATOMIC_RMW, ops.CMPXCHG), flags.VOLATILE),
)


@cache
def _rules() -> dict[Op, Callable[[Instr], None]]:
    """Each op's rule. Those that aren't listed take two integers of the result's type."""
    rounding = (ops.FLOOR, ops.CEIL, ops.FTRUNC, ops.ROUND, ops.ROUNDEVEN)
    extrema = (ops.MINNUM, ops.MAXNUM, ops.MINIMUM, ops.MAXIMUM, ops.MINIMUMNUM, ops.MAXIMUMNUM)
    groups: list[tuple[Iterable[Op], Callable[[Instr], None]]] = [
        (ops.OPS.values(), _uniform(IntType, 2)),
        ((ops.ABS, ops.CTPOP, ops.CTLZ, ops.CTTZ, ops.BSWAP), _uniform(IntType, 1)),
        ((ops.FSHL, ops.FSHR), _uniform(IntType, 3)),
        ((ops.FNEG, ops.FABS, ops.SQRT, *rounding), _uniform(FloatType, 1)),
        ((ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV, ops.FREM, ops.COPYSIGN, *extrema), _uniform(FloatType, 2)),
        ((ops.FMA, ops.FMULADD, ops.FMED3, ops.MED3), _uniform(FloatType, 3)),
        ((ops.TRUNC, ops.TRUNC_SSAT, ops.TRUNC_USAT), _cast(IntType, IntType, -1)),
        ((ops.ZEXT, ops.SEXT), _cast(IntType, IntType, 1)),
        ((ops.FPTRUNC,), _cast(FloatType, FloatType, -1)),
        ((ops.FPEXT,), _cast(FloatType, FloatType, 1)),
        ((ops.FPTOUI, ops.FPTOSI), _cast(FloatType, IntType)),
        ((ops.UITOFP, ops.SITOFP), _cast(IntType, FloatType)),
        ((ops.PTRTOINT,), _cast(PointerType, IntType)),
        ((ops.INTTOPTR,), _cast(IntType, PointerType)),
        ((ops.ADDRSPACECAST,), _cast(PointerType, PointerType)),
        ((ops.BITCAST,), _bitcast),
        ((ops.ICMP, ops.FCMP), _compare),
        ((ops.SELECT, ops.FREEZE, ops.PHI), _choice),
        ((op for op in ops.OPS.values() if op.name.endswith(".with.overflow")), _with_overflow),
        ((ops.SDOT2, ops.SDOT_PAIRS, ops.SUM_ABS_DIFF), _dot),
        ((ops.EXTRACTELEMENT, ops.INSERTELEMENT), _lane_access),
        ((ops.SHUFFLEVECTOR,), _shuffle),
        ((ops.EXTRACTVALUE, ops.INSERTVALUE), _member_access),
        (ops.REDUCED, _reduce),
        ((ops.ALLOCA,), _alloca),
        ((ops.GEP, ops.ELEMENT), _address),
        ((ops.LOAD, ops.STORE, ops.ATOMIC_LOAD, ops.ATOMIC_STORE), _access),
        ((ops.ATOMIC_RMW, ops.CMPXCHG), _exchange),
        (ADDRESS_OPERAND, _masked_access),
        ((ops.CHECK,), _check),
        ((ops.ALLOCATE,), _allocate),
        ((ops.CALL,), _call),
        ((op for op in ops.OPS.values() if op.is_terminator), _terminator),
    ]
    return {op: rule for group, rule in groups for op in group}
