"""Finds the one type of a list's items, which every store to the list has a say in.

Code that depends on the type may be emitted before a store widens it. The kernel is then translated again, and starts
from what has been learned.
"""

from __future__ import annotations

from lanewise.frontend import joins
from lanewise.frontend.arrays import element_of
from lanewise.frontend.emitter import Emitter, TranslateAgain
from lanewise.frontend.scalars import Scalar, ScalarForm
from lanewise.frontend.tuples import TupleForm
from lanewise.frontend.values import Form, Value
from lanewise.ir import values as ir
from lanewise.ir.types import PTR
from lanewise.numeric.kinds import Kind, ScalarKind, TupleKind

NOT_AN_ITEM = "a kernel's lists hold numbers and tuples of numbers"


class Contents:
    """Is shared by the lists that are made at one place, and by those that they meet."""

    __slots__ = ("_form", "_merged_into", "_relied_on_by", "is_argument", "is_fixed")

    def __init__(self, form: Form | None = None, is_argument: bool = False) -> None:
        self._form = form  # None while nothing is ever stored
        self._merged_into: Contents | None = None
        self._relied_on_by: Emitter | None = None
        self.is_argument = is_argument
        self.is_fixed = form is not None  # the caller has supplied items

    @property
    def root(self) -> Contents:
        return self if self._merged_into is None else self._merged_into.root

    @property
    def guess(self) -> Form | None:
        """The form so far, for uses that a later change does no harm to."""
        return self.root._form

    def form(self, e: Emitter) -> Form | None:
        self.root._relied_on_by = e
        return self.root._form

    def kind(self, e: Emitter) -> Kind | None:
        form = self.form(e)
        return None if form is None else form.kind(e)

    def admit(self, e: Emitter, value: Value) -> Form:
        """The form in which to store a value."""
        form = joins.form_of(e, value)
        if PTR in form.types() or not form.types():
            fix = "use a 2-D array, or one flat list with a list of offsets"
            raise e.error(f"{NOT_AN_ITEM}, not {value.describe()}", fix)
        root = self.root
        root._become(e, root._met(e, form))
        root._relied_on_by = e
        assert root._form is not None
        return root._form

    def merge(self, e: Emitter, other: Contents) -> None:
        first, second = sorted((self.root, other.root), key=lambda contents: not contents.is_fixed)
        if first is second:
            return
        form = first._form if second._form is None else first._met(e, second._form)
        if second.is_fixed and form != second._form:
            raise e.error("lists of different types meet here", fix="pass lists whose items have the same type")
        is_argument = first.is_argument or second.is_argument
        stale = [each for each in (first, second) if (each._form, each.is_argument) != (form, is_argument)]
        second._merged_into, first._form, first.is_argument = first, form, is_argument
        if any(each._relied_on_by is e for each in stale):
            raise TranslateAgain
        first._relied_on_by = e if second._relied_on_by is e else first._relied_on_by

    def _met(self, e: Emitter, form: Form) -> Form:
        if self._form is None:
            return form.as_result()
        met = joins.meet(e, self._form, form)
        if met is None:
            raise e.error(
                f"a list of {self._form.kind(e)!r} can't hold {form.kind(e)!r}", fix="use a list for each type"
            )
        if self.is_fixed and met.as_result().types() != self._form.types():
            cause = f"a list that is passed in holds {self._form.kind(e)!r}, so it can't hold {form.kind(e)!r}"
            raise e.error(cause, fix="convert the value, or pass a list of the wider type")
        return self._form if self.is_fixed else met.as_result()

    def _become(self, e: Emitter, form: Form) -> None:
        is_stale = self._relied_on_by is e and form != self._form
        self._form = form
        if is_stale:
            raise TranslateAgain


def form_of_kind(e: Emitter, kind: Kind) -> Form:
    """Of the items of a list that is passed in."""
    if isinstance(kind, TupleKind):
        return TupleForm([form_of_kind(e, item) for item in kind.items], kind.cls)
    assert isinstance(kind, ScalarKind)
    if not kind.is_complex:
        return ScalarForm((kind,), kind, kind.low, kind.high)
    element = element_of(kind)
    with e.scratch():
        number = element.wrap(e, ir.Argument(element.type))
    assert isinstance(number, Scalar)
    return number.form(e).as_result()
