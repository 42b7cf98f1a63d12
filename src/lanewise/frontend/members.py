"""The members of an IntEnum. Each counts as its value, and keeps its class for `is` and for a field."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from functools import reduce

from lanewise.frontend.emitter import Emitter, literal
from lanewise.frontend.integers import is_equal
from lanewise.frontend.scalars import Scalar, ScalarForm, integer, number
from lanewise.frontend.values import Form, Value
from lanewise.ir import values as ir
from lanewise.numeric.kinds import INT


class Member(Scalar):
    __slots__ = ("cls", "plain")

    def __init__(self, cls: type, plain: Scalar) -> None:
        super().__init__(plain.kind, plain.ir, plain.low, plain.high)
        self.constant = plain.constant
        self.cls = cls
        self.plain = plain

    def form(self, e: Emitter) -> Form:
        form = super().form(e)
        assert isinstance(form, ScalarForm)
        return MemberForm(self.cls, form) if self.fits(INT) else form

    def attribute(self, e: Emitter, name: str) -> Value | None:
        if name == "name" and self.constant is not None:
            return e.lift(self.cls(self.constant).name)
        return self.plain if name == "value" else None


class MemberForm(ScalarForm):
    __slots__ = ("cls",)

    def __init__(self, cls: type, plain: ScalarForm) -> None:
        super().__init__(plain.kinds, plain.number, plain.low, plain.high, constants=plain.constants)
        self.cls = cls

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MemberForm) and self.cls is other.cls

    def as_result(self) -> Form:
        return MemberForm(self.cls, ScalarForm(self.kinds, self.number, self.low, self.high))

    def _met(self, e: Emitter, other: ScalarForm, low: int, high: int) -> ScalarForm:
        met = super()._met(e, other, low, high)
        return MemberForm(self.cls, met) if self == other else met

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        return Member(self.cls, number(e, super().unpack(e, parts)))


def member_with(e: Emitter, cls: type[IntEnum], value: Value) -> Member:
    """`cls(value)`."""
    if any("_missing_" in vars(base) for base in cls.__mro__ if base.__module__ != "enum"):
        raise e.error(f"a kernel can't call {cls.__name__}, since it defines _missing_", "compare with its members")
    wanted = integer(e, value, "the value of a member")
    matches: list[ir.Value] = [ir.FALSE, *(is_equal(e, wanted, member.value) for member in cls)]
    is_valid = reduce(e.either, matches)
    e.require(is_valid, ValueError, f"{{0}} is not a valid {literal(cls.__qualname__)}", wanted.ir)
    return Member(cls, wanted)
