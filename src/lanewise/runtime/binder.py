"""Native code that puts keyword arguments and defaults in their places, ahead of a kernel's entry points."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.instructions import Module
from lanewise.ir.types import PTR
from lanewise.ir.values import null
from lanewise.runtime import cpython
from lanewise.runtime.calls import BIND, BinderState
from lanewise.runtime.vectorcall import Vectorcall


def build(module: Module) -> None:
    code = Vectorcall(module, BIND)
    refuse = code.new_block("refuse")  # Python binds what this can't, or words the TypeError
    with code.inside(refuse):
        code.hand_over(BinderState.FALLBACK)

    count, names = code.state_word(BinderState.COUNT), code.state_pointer(BinderState.NAMES)
    bound = code.emit(ops.ALLOCA, PTR, (count,), (PTR, 8))
    code.require(code.test("ule", code.given, code.state_word(BinderState.POSITIONAL)), refuse)
    defaults = code.state_pointer(BinderState.DEFAULTS)
    with code.counting(count) as index:
        source = code.select(code.test("ult", index, code.given), code.values, defaults)
        code.put(code.get(PTR, code.word(source, index)), code.word(bound, index))

    with code.when(code.test("ne", code.keywords, 0)):
        keyword_values = code.word(code.values, code.given)
        with code.counting(code.get(count.type, code.keywords, cpython.SIZE)) as keyword:
            name = code.get(PTR, code.word(code.keywords, keyword), cpython.ITEMS)
            placed = code.new_block("placed")
            # Names in source code are interned, so comparing addresses finds them.
            with (
                code.counting(count, start=code.given) as index,
                code.when(code.test("eq", code.get(PTR, code.word(names, index)), name)),
            ):
                code.put(code.get(PTR, code.word(keyword_values, keyword)), code.word(bound, index))
                code.jump(placed)
            code.jump(refuse)
            code.move_to(placed)

    with code.counting(count, start=code.given) as index:
        code.require(code.test("ne", code.get(PTR, code.word(bound, index)), 0), refuse)
    code.ret(code.invoke(PTR, "PyObject_Vectorcall", code.state_pointer(BinderState.NEXT), bound, count, null()))
