"""Reads a function's body: its blocks, with their instructions, metadata and debug records."""

from __future__ import annotations

from collections import Counter

from lanewise.ir import ops
from lanewise.ir.annotations import DebugRecord, LoopHints
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Instr
from lanewise.ir.reading.opcodes import OpcodeReader
from lanewise.ir.reading.tokens import has_sigil
from lanewise.ir.types import VOID
from lanewise.ir.values import Value
from lanewise.ir.verifier import VerifyError, verify


class BodyReader:
    def __init__(self, opcodes: OpcodeReader) -> None:
        self.opcodes = opcodes
        self.tokens = opcodes.tokens
        self.metadata = opcodes.calls.metadata
        self.scope = opcodes.operands.scope
        self.function = self.scope.function
        self._records: list[tuple[Instr, str, range]] = []  # the instruction that follows, the kind and the tokens
        self._hints: dict[Block, LoopHints] = {}  # by latch

    def read(self) -> None:
        """Reads from `{` to `}`, and verifies the result."""
        tokens = self.tokens
        first = tokens.index
        tokens.expect("{")
        self._block()
        while tokens.peek() not in ("}", "uselistorder"):
            self._block()
        while not tokens.accept("}"):  # the order of uses means nothing to us
            tokens.skip_group()
        self.scope.check_all_defined()
        self._merge_phi_entries()
        try:
            verify(self.function)
        except VerifyError as error:
            raise tokens.error_at(error.cause, (error.instr and error.instr.loc) or tokens.location(first)) from None
        self._attach_loop_hints()
        for instr, kind, span in self._records:
            self.function.debug_records.setdefault(instr, []).append(DebugRecord(kind, self._pieces(span)))

    def _block(self) -> None:
        tokens = self.tokens
        first = tokens.index
        label = "%" + tokens.take()[:-1] if len(tokens.peek()) > 1 and tokens.peek().endswith(":") else ""
        block = self.scope.define_block(label, first)
        is_past_phis = False
        while not block.is_finished:
            records = []
            while record := self._debug_record():
                records.append(record)
            if tokens.peek() == "}" or tokens.peek().endswith(":"):
                raise tokens.expected("an instruction: a block ends with a terminator such as `br` or `ret`")
            first = tokens.index
            instr = self._instruction(block)
            if instr.op is ops.PHI and is_past_phis:
                raise tokens.error("a block's phis must come first", first)
            is_past_phis = instr.op is not ops.PHI
            self._records += [(instr, kind, span) for kind, span in records]

    def _instruction(self, block: Block) -> Instr:
        tokens = self.tokens
        first = tokens.index
        name = ""
        if has_sigil(tokens.peek(), "%"):
            name = tokens.take()
            tokens.expect("=")
        instr = self.opcodes.instruction()
        expressions = self.opcodes.operands.expressions
        for expression in expressions:
            (self.function.entry if instr.op is ops.PHI else block).insert(expression)
        expressions.clear()
        block.insert(instr)
        if instr.type is not VOID:
            self.scope.define_value(instr, name, first)
        elif name:
            raise tokens.error("this instruction has no result, so it can't have a name", first)
        self._attachments(instr, first)
        return instr

    def _attachments(self, instr: Instr, first: int) -> None:
        tokens = self.tokens
        debug = ""
        while tokens.accept(","):
            if not self.metadata.is_at_attachment():
                raise tokens.expected("metadata after the comma")
            kind, node = self.metadata.attachment()
            can_weigh = instr.op in (ops.SELECT, ops.BRANCH, ops.SWITCH)
            if kind == "dbg":
                debug = node.text
            elif kind == "llvm.loop":
                self._hints[instr.block] = self.metadata.loop_hints(node)
            elif kind == "prof" and can_weigh and (weights := self.metadata.weights(node)):
                instr.weights = weights
            else:
                instr.metadata = (instr.metadata or {}) | {kind: self.metadata.text(kind, node)}
        instr.loc = tokens.location(first, self.function.name, debug)

    def _debug_record(self) -> tuple[str, range] | None:
        """Skips `#dbg_value(...)`, or the older `call void @llvm.dbg.value(...)`, and gives its kind and its tokens."""
        tokens = self.tokens
        first = tokens.index
        if tokens.peek().startswith("#dbg_"):
            kind = tokens.take().removeprefix("#dbg_")
        else:
            call = first + (tokens.peek() == "tail")
            if tokens.texts[call] != "call" or not tokens.texts[call + 2].startswith("@llvm.dbg."):
                return None
            tokens.index = call + 2
            kind = tokens.take().removeprefix("@llvm.dbg.")
        if tokens.peek() != "(":
            raise tokens.expected("`(`")
        tokens.skip_group()
        self.opcodes.calls.attributes.function_attributes()
        while self.metadata.is_at_attachment(1) and tokens.accept(","):
            self.metadata.attachment()
        return kind, range(first, tokens.index)

    def _pieces(self, span: range) -> tuple[str | Value, ...]:
        tokens = self.tokens
        pieces: list[str | Value] = [""]
        for index in span:
            token = tokens.texts[index]
            text = tokens.text_between(index - 1, index) if index > span.start else ""
            # A named type also starts with `%`, but a value follows it.
            if has_sigil(token, "%") and tokens.texts[index + 1] in (",", ")"):
                pieces[-1:] = [f"{pieces[-1]}{text}", self.scope.defined_value(index), ""]
            else:
                pieces[-1] = f"{pieces[-1]}{text}{token}"
        return tuple(pieces)

    def _merge_phi_entries(self) -> None:
        """The text has an entry for each edge, and the IR one for each predecessor."""
        for block in self.function.blocks:
            for phi in block.phis:
                assert phi.loc
                incoming = dict(zip(phi.targets, phi.operands, strict=True))
                for source, count in Counter(phi.targets).items():
                    if count != block.predecessors.get(source, count):
                        raise self.tokens.error_at("a phi needs one entry for each edge into its block", phi.loc)
                if len(incoming) < len(phi.targets):
                    for source, value in zip(phi.targets, phi.operands, strict=True):
                        if not _is_same(value, incoming[source]):
                            raise self.tokens.error_at("the phi has different values for one predecessor", phi.loc)
                    phi.targets = list(incoming)
                    phi.set_operands(incoming.values())

    def _attach_loop_hints(self) -> None:
        if not self._hints:
            return
        dominators = Dominators(self.function)
        for latch, hints in self._hints.items():
            headers = [
                target
                for target in latch.successors
                if latch in dominators.position and dominators.dominates(target, latch)
            ]
            if headers and (loc := latch.terminator.loc):
                innermost = max(headers, key=dominators.position.__getitem__)
                innermost.origin = loc._replace(hints=hints)


def _is_same(first: Value, second: Value) -> bool:
    """Each mention of a constant expression became an instruction of its own."""
    if isinstance(first, Instr) and isinstance(second, Instr) and first is not second:
        alike = (first.op, first.attr, len(first.operands)) == (second.op, second.attr, len(second.operands))
        return alike and first.op.pure and all(map(_is_same, first.operands, second.operands))
    return first is second
