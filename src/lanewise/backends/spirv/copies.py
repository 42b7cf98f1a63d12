"""Spells out the `memset`, `memcpy` and `memmove` of LLVM text, which Vulkan lacks."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I8, I32, I64
from lanewise.ir.values import ConstInt, Value
from lanewise.transforms.edges import split_after
from lanewise.transforms.legalize.terms import Terms

_NAMES = ("llvm.memset.", "llvm.memcpy.", "llvm.memmove.")


def spell_out_copies(function: Function) -> None:
    for call in [instr for instr in function.instructions() if instr.callee and instr.callee.name.startswith(_NAMES)]:
        _spell_out(call)


def _spell_out(call: Instr) -> None:
    _, target, source, size, _ = call.operands
    is_fill = source.type is I8
    item = I32 if isinstance(size, ConstInt) and size.unsigned % 4 == 0 and _is_word_aligned(call, is_fill) else I8
    before, after, code = call.block, split_after(call, "copied"), Terms.ahead_of(call)
    count = code.op(ops.UDIV, code.resize(size, I64, signed=False), item.bits // 8)
    filler = code.op(ops.MUL, code.resize(source, item, signed=False), 0x01010101) if is_fill else None
    goes_down = None
    if call.callee and call.callee.name.startswith("llvm.memmove."):
        goes_down = code.test("ugt", *(code.cast(ops.PTRTOINT, each, I64) for each in (target, source)))
    call.erase()
    top, body = code.new_block("copy"), code.new_block("item")
    code.move_to(before)
    code.jump(top)
    code.move_to(top)
    done = code.phi(I64, (i64(0), before))
    code.branch(code.test("ult", done, count), body, after)
    code.move_to(body)
    done.add_incoming(following := code.op(ops.ADD, done, 1), body)
    index: Value = code.select(goes_down, code.op(ops.SUB, count, following), done) if goes_down else done
    code.store(filler or code.load(item, code.gep(item, source, index), 1), code.gep(item, target, index), 1)
    code.jump(top)


def _is_word_aligned(call: Instr, is_fill: bool) -> bool:
    pointers = call.attr.argument_attributes[: 2 - is_fill] if call.attr else ()
    alignments = [int(word.split()[-1]) for words in pointers for word in words if word.startswith("align ")]
    return len(alignments) == 2 - is_fill and min(alignments) >= 4
