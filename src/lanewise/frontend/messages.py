"""Text that has run-time numbers in it: the messages of `raise` and `assert`."""

from __future__ import annotations

from lanewise.frontend.emitter import Emitter, literal
from lanewise.frontend.scalars import Scalar, convert, resized
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Known, Value
from lanewise.ir import values as ir
from lanewise.ir.types import I64
from lanewise.numeric.kinds import FLOAT, FLOAT32, INT


class Text(Value):
    """Literal strings, and numbers with their format specs."""

    __slots__ = ("pieces",)

    def __init__(self, pieces: list[str | tuple[Scalar, str]]) -> None:
        self.pieces = pieces

    def describe(self) -> str:
        return "a string made at run time"

    def binary(self, e: Emitter, operator: str, other: Value, reflected: bool) -> Value | None:
        if operator != "+" or not (isinstance(other, Text) or isinstance(e.constant_of(other), str)):
            return None
        theirs = text_of(e, other).pieces
        return Text(theirs + self.pieces if reflected else self.pieces + theirs)

    def template(self, e: Emitter) -> tuple[str, list[ir.Value]]:
        """A check's message, and its values."""
        template, values = "", list[ir.Value]()
        for piece in self.pieces:
            if isinstance(piece, str):
                template += literal(piece)
                continue
            x, spec = piece
            conversion = "!b" if x.kind.category == "b" else "!f" if x.kind is FLOAT32 else ""
            if x.kind.is_integer and x.high > INT.high:
                conversion = "!u"
            template += f"{{{len(values)}{conversion}{':' * bool(spec)}{spec}}}"
            values.append(convert(e, x, FLOAT).ir if x.kind.is_float else resized(e, x, I64))
        return template, values


def text_of(e: Emitter, value: Value, spec: str = "") -> Text:
    """What `format(value, spec)` gives."""
    if isinstance(value, Text) and not spec:
        return value
    if isinstance(value, Tuple) and value.cls is tuple and not spec:
        pieces: list[str | tuple[Scalar, str]] = ["("]
        for index, item in enumerate(value.items):
            pieces += [", "] if index else []
            pieces += [repr(item.value)] if isinstance(item, Known) else text_of(e, item).pieces
        return Text([*pieces, ",)" if len(value.items) == 1 else ")"])
    if not isinstance(value, Known | Scalar) or "{" in spec or "}" in spec:
        raise e.error(f"{value.describe()} can't be formatted in a kernel")
    sample = value.value if isinstance(value, Known) else value.kind.cls() if value.constant is None else value.constant
    try:
        text = format(sample, spec)
    except (TypeError, ValueError) as error:
        raise e.error(f"{value.describe()} can't be formatted like this: {error}") from None
    return Text([(value, spec) if isinstance(value, Scalar) and value.constant is None else text])
