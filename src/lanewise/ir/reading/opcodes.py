"""Reads one instruction, from its opcode up to its metadata. The verifier checks its types later."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.ir import ops, predicates
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.layout import DataLayout
from lanewise.ir.ops import Op
from lanewise.ir.reading.attributes import read_alignment
from lanewise.ir.reading.calls import CallReader
from lanewise.ir.reading.tokens import Unsupported
from lanewise.ir.signatures import ORDERINGS, TypeFault, member_type
from lanewise.ir.types import I1, I32, VOID, Type, pointer, struct, vector
from lanewise.ir.values import Constant, ConstInt, Value, lane_of

_UNMODELLED = {
    **dict.fromkeys(("invoke", "landingpad", "resume", "catchswitch", "catchpad", "catchret"), "exceptions"),
    **dict.fromkeys(("cleanuppad", "cleanupret"), "exceptions"),
    "indirectbr": "an indirect branch",
    "callbr": "inline assembly",
    "musttail": "a `musttail` call",
    **{opcode: f"`{opcode}`" for opcode in ("fence", "va_arg", "ptrtoaddr")},
}
_UPDATES = (
    *("xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "uinc_wrap", "udec_wrap"),
    *("usub_cond", "usub_sat", "fadd", "fsub", "fmax", "fmin", "fmaximum", "fminimum"),
)


class OpcodeReader:
    def __init__(self, calls: CallReader, layout: DataLayout) -> None:
        self.tokens = calls.tokens
        self.terms = calls.terms
        self.operands = calls.operands
        self.calls = calls
        self.layout = layout
        self._readers: dict[Op, Callable[[Op], Instr]] = {
            **{op: self._binary for op in ops.OPS.values() if op.lanewise and not op.is_call},
            **{op: self.operands.cast for op in ops.OPS.values() if op.is_cast and not op.is_call},
            **dict.fromkeys((ops.FNEG, ops.FREEZE, ops.SELECT, ops.EXTRACTELEMENT, ops.INSERTELEMENT), self._plain),
            **dict.fromkeys((ops.ICMP, ops.FCMP), self._compare),
            **dict.fromkeys((ops.EXTRACTVALUE, ops.INSERTVALUE), self._member),
            **dict.fromkeys((ops.LOAD, ops.ATOMIC_LOAD, ops.STORE, ops.ATOMIC_STORE), self._access),
            **dict.fromkeys((ops.ATOMIC_RMW, ops.CMPXCHG), self._exchange),
            ops.GEP: lambda _: self.operands.address(),
            ops.CALL: lambda _: self.calls.call(""),
            ops.UNREACHABLE: lambda op: Instr(op, VOID),
            ops.PHI: self._phi,
            ops.SHUFFLEVECTOR: self._shuffle,
            ops.ALLOCA: self._alloca,
            ops.BRANCH: self._branch,
            ops.SWITCH: self._switch,
            ops.RET: self._return,
        }

    def instruction(self) -> Instr:
        tokens = self.tokens
        marker = tokens.take() if tokens.peek() in ("tail", "notail") else ""
        if tokens.peek() in _UNMODELLED:
            raise Unsupported(_UNMODELLED[tokens.peek()])
        op = ops.OPS.get(tokens.peek())
        if op is None or op not in self._readers or (marker and op is not ops.CALL):
            raise tokens.expected("`call`" if marker else "an instruction")
        tokens.take()
        if op in (ops.LOAD, ops.STORE) and tokens.accept("atomic"):
            op = ops.ATOMIC_LOAD if op is ops.LOAD else ops.ATOMIC_STORE
        elif op is ops.CMPXCHG:
            tokens.accept("weak")  # one that never fails without cause will do
        flags = self.operands.flags()
        instr = self.calls.call(marker) if marker else self._readers[op](op)
        instr.flags |= flags
        return instr

    def _pair(self) -> list[Value]:
        left = self.operands.typed()
        self.tokens.expect(",")
        return [left, self.operands.value(left.type)]

    def _binary(self, op: Op) -> Instr:
        operands = self._pair()
        return Instr(op, operands[0].type, operands)

    def _compare(self, op: Op) -> Instr:
        predicate = self.tokens.one_of(predicates.INTEGER if op is ops.ICMP else predicates.FLOAT, "a predicate")
        operands = self._pair()
        return Instr(op, operands[0].type.with_scalar(I1), operands, predicate)

    def _plain(self, op: Op) -> Instr:
        operands = self.operands.several({ops.SELECT: 3, ops.INSERTELEMENT: 3, ops.EXTRACTELEMENT: 2}.get(op, 1))
        type = operands[1 if op is ops.SELECT else 0].type
        return Instr(op, type.scalar if op is ops.EXTRACTELEMENT else type, operands)

    def _phi(self, op: Op) -> Instr:
        """It has an entry for each edge, until the function is finished."""
        tokens = self.tokens
        phi = Instr(op, self.terms.modelled_type())
        has_entry = tokens.peek() == "["
        while has_entry:
            tokens.expect("[")
            value = self.operands.value(phi.type)
            tokens.expect(",")
            phi.add_incoming(value, self.operands.block())
            tokens.expect("]")
            has_entry = self.operands.accept_comma()
        return phi

    def _shuffle(self, op: Op) -> Instr:
        *operands, mask = self.operands.several(3)
        if not isinstance(mask, Constant) or not mask.type.lanes or mask.type.scalar is not I32:
            raise self.tokens.error("a shuffle's mask must be a constant vector of i32", self.tokens.index - 1)
        choices = [lane_of(mask, lane) for lane in range(mask.type.lanes)]
        lanes = tuple(choice.unsigned if isinstance(choice, ConstInt) else -1 for choice in choices)
        return Instr(op, vector(operands[0].type.scalar, len(lanes)), operands, lanes)

    def _member(self, op: Op) -> Instr:
        operands = self.operands.several(2 if op is ops.INSERTVALUE else 1)
        first = self.tokens.index
        indices = []
        while self.operands.accept_comma():
            indices.append(self.tokens.number("an index"))
        try:
            member = member_type(operands[0].type, indices)
        except TypeFault as fault:
            raise self.tokens.error(f"`{op.name}` {fault}", first + 1) from None
        return Instr(op, operands[0].type if op is ops.INSERTVALUE else member, operands, tuple(indices))

    def _alignment(self, default: int) -> int:
        if self.tokens.peek(1) != "align" or not self.tokens.accept(","):
            return default
        self.tokens.take()
        return read_alignment(self.tokens)

    def _alloca(self, op: Op) -> Instr:
        tokens = self.tokens
        if tokens.peek() in ("inalloca", "swifterror"):
            raise Unsupported(f"`{tokens.peek()}`")
        type = self.terms.modelled_type()
        has_count = tokens.peek(1) not in ("align", "addrspace") and self.operands.accept_comma()
        count = [self.operands.typed()] if has_count else []
        alignment = self._alignment(self.layout.alignment(type))
        space = self.terms.address_space() if tokens.peek(1) == "addrspace" and tokens.accept(",") else 0
        return Instr(op, pointer(space), count, (type, alignment))

    def _access(self, op: Op) -> Instr:
        result: Type = VOID
        if op in (ops.LOAD, ops.ATOMIC_LOAD):
            result = self.terms.modelled_type()
            self.tokens.expect(",")
        operands = self.operands.several(2 if result is VOID else 1)
        ordering = self._ordering() if op in (ops.ATOMIC_LOAD, ops.ATOMIC_STORE) else None
        alignment = self._alignment(self.layout.alignment(operands[0].type if result is VOID else result))
        return Instr(op, result, operands, (alignment, ordering) if ordering else alignment)

    def _exchange(self, op: Op) -> Instr:
        update = self.tokens.one_of(_UPDATES, "an atomic operation") if op is ops.ATOMIC_RMW else None
        operands = self.operands.several(2 if update else 3)
        details = (self._ordering(), update or self._ordering())
        type = operands[1].type
        alignment = self._alignment(self.layout.store_size(type))
        return Instr(op, type if update else struct((type, I1), False), operands, (alignment, *details))

    def _ordering(self) -> str:
        if self.tokens.peek() == "syncscope":
            raise Unsupported("`syncscope`")
        return self.tokens.one_of(ORDERINGS, "a memory ordering")

    def _next_label(self) -> Block:
        self.tokens.expect(",")
        return self.operands.label()

    def _branch(self, op: Op) -> Instr:
        if self.tokens.peek() == "label":
            return Instr(ops.JUMP, VOID, targets=[self.operands.label()])
        return Instr(op, VOID, [self.operands.typed()], targets=[self._next_label(), self._next_label()])

    def _switch(self, op: Op) -> Instr:
        operands, targets = [self.operands.typed()], [self._next_label()]
        self.tokens.expect("[")
        while not self.tokens.accept("]"):
            operands.append(self.operands.typed())
            targets.append(self._next_label())
        return Instr(op, VOID, operands, targets=targets)

    def _return(self, op: Op) -> Instr:
        type = self.terms.modelled_type()
        return Instr(op, VOID, [] if type is VOID else [self.operands.value(type)])
