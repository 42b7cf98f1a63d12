"""`print`. The kernel hands its values to `runtime.output`, which has Python format them."""

from __future__ import annotations

import json

from lanewise.frontend import slots
from lanewise.frontend.builtins.arguments import flag
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.joins import form_of
from lanewise.frontend.messages import Text
from lanewise.frontend.values import NONE, Known, Value
from lanewise.ir import values as ir
from lanewise.ir.annotations import PRINT
from lanewise.ir.types import I8, PTR, VOID
from lanewise.numeric.kinds import ArrayKind, ConstantKind, Kind, ListKind, OptionalKind, ScalarKind, TupleKind


@implements(print)
def _print(e: Emitter, *values: Value, sep: Value = NONE, end: Value = NONE, flush: Value = NONE) -> Value:
    parts: list[ir.Value] = []

    def passed(value: Value, spec: str | None) -> object:
        form = form_of(e, value).as_result()
        parts.extend(form.pack(e, value))
        return [_described(e, form.kind(e)), spec]

    def pieces(value: Value) -> list[object]:
        if isinstance(value, Text):
            return [piece if isinstance(piece, str) else passed(*piece) for piece in value.pieces]
        return [str(value.value) if isinstance(value, Known) else passed(value, None)]

    options = {"sep": e.constant_of(sep), "end": e.constant_of(end)}
    if not all(isinstance(option, str | None) for option in options.values()):
        raise e.error("in a kernel, print() needs constant strings for `sep` and `end`")
    description = json.dumps([[pieces(value) for value in values], options | {"flush": flag(e, flush, "flush")}])
    types = [part.type for part in parts]
    memory = slots.on_the_stack(e, types)
    slots.store(e, parts, slots.addresses(e, memory, types))
    text = e.table([ir.const_int(I8, byte) for byte in description.encode() + b"\0"])
    e.call(VOID, e.module.declare(PRINT, VOID, (PTR, PTR)), text, memory)
    return NONE


def _described(e: Emitter, kind: Kind) -> list[object]:
    if isinstance(kind, ScalarKind):
        return ["number", f"{kind.category}{kind.itemsize}", kind.is_python]
    if isinstance(kind, ArrayKind) and isinstance(kind.element, ScalarKind):
        return ["array", kind.element.dtype.str, kind.ndim]
    if isinstance(kind, TupleKind):
        items = [_described(e, item) for item in kind.items]
        return ["tuple", items, kind.cls.__name__, getattr(kind.cls, "_fields", None)]
    if isinstance(kind, ListKind):
        return ["list", kind.item and _described(e, kind.item)]
    if isinstance(kind, OptionalKind):
        return ["optional", _described(e, kind.present)]
    if isinstance(kind, ConstantKind):
        return ["constant", kind.value]
    raise e.error(f"a kernel can't print {kind!r}", fix="print float(...) of it, or its .raw")
