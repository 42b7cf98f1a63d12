"""Where paths meet: one form for each variable, and the phis or selects that carry it."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress

from lanewise.frontend.emitter import Diverged, Emitter
from lanewise.frontend.values import NONE, Form, Known, Value
from lanewise.ir import values as ir
from lanewise.ir.instructions import Block
from lanewise.ir.types import I1, Type
from lanewise.numeric.kinds import NONE as NONE_KIND
from lanewise.numeric.kinds import Kind, OptionalKind

Variables = dict[str, Value]

UNBOUND = Known(type("unassigned", (), {})())
# Among the variables of an edge, the value of an expression or of a call.
RESULT = "<result>"


class Edge:
    """A path that has yet to be joined: a block without a terminator, and the variables at its end."""

    __slots__ = ("block", "variables")

    def __init__(self, block: Block, variables: Variables) -> None:
        self.block = block
        self.variables = variables


class Partial(Value):
    """A value that on some paths is `absent`: None, or not assigned at all. If `value` is None it is absent on all."""

    __slots__ = ("absent", "present", "value")

    def __init__(self, absent: Known, present: ir.Value, value: Value | None) -> None:
        self.absent = absent
        self.present = present
        self.value = value

    def describe(self) -> str:
        return "None" if self.value is None else f"{self.value.describe()} or None"

    def form(self, e: Emitter) -> Form:
        return PartialForm(self.absent, None if self.value is None else form_of(e, self.value))

    def truth(self, e: Emitter) -> ir.Value:
        return ir.FALSE if self.value is None else e.both(self.present, self.value.truth(e))

    def required(self, e: Emitter, exception: type[Exception], message: str) -> Value:
        if self.value is None:
            e.fail(exception, message)
        e.require(self.present, exception, message)
        return self.value


class PartialForm(Form):
    __slots__ = ("absent", "inner")

    def __init__(self, absent: Known, inner: Form | None) -> None:
        self.absent = absent
        self.inner = inner

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PartialForm) and self.absent is other.absent and self.inner == other.inner

    def kind(self, e: Emitter) -> Kind:
        return NONE_KIND if self.inner is None else OptionalKind(self.inner.kind(e))

    def as_result(self) -> Form:
        return PartialForm(self.absent, self.inner and self.inner.as_result())

    def types(self) -> list[Type]:
        return [] if self.inner is None else [I1, *self.inner.types()]

    def meet(self, e: Emitter, other: Form) -> Form | None:
        return self._combined(other, lambda mine, theirs: meet(e, mine, theirs))

    def widen(self, e: Emitter, other: Form) -> Form | None:
        return self._combined(other, lambda mine, theirs: widen(e, mine, theirs))

    def _combined(self, other: Form, combine: Callable[[Form, Form], Form | None]) -> Form | None:
        theirs: Form | None = other
        if isinstance(other, PartialForm):
            if other.absent is self.absent:
                theirs = other.inner
            elif other.absent is UNBOUND:
                return other._combined(self, combine)
        if self.inner is None or theirs is None:
            return PartialForm(self.absent, self.inner or theirs)
        inner = combine(self.inner, theirs)
        return None if inner is None else PartialForm(self.absent, inner)

    def unsettled(self, e: Emitter, name: str) -> Exception:
        return super().unsettled(e, name) if self.inner is None else self.inner.unsettled(e, name)

    def may_refuse(self, value: Value) -> bool:
        held = self._split(value)[1]
        return self.inner is not None and held is not None and self.inner.may_refuse(held)

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        present, held = self._split(value)
        if self.inner is None or held is None:
            return [ir.zero(type) for type in self.types()]
        return [present, *self.inner.pack(e, held)]

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Value:
        if self.inner is None:
            return Partial(self.absent, ir.FALSE, None)
        return Partial(self.absent, next(parts), self.inner.unpack(e, parts))

    def _split(self, value: Value) -> tuple[ir.Value, Value | None]:
        if isinstance(value, Partial) and value.absent is self.absent:
            return value.present, value.value
        if isinstance(value, Known) and value.value is self.absent.value:
            return ir.FALSE, None
        return ir.TRUE, value


def not_none(e: Emitter, value: Value) -> Value:
    """A value that is about to be used, and so mustn't be None."""
    if isinstance(value, Partial):
        return value.required(e, TypeError, "this value is None, which doesn't support the operation")
    return value


def form_of(e: Emitter, value: Value) -> Form:
    if value is UNBOUND:
        return PartialForm(UNBOUND, None)
    if isinstance(value, Known) and value.value is None:
        return PartialForm(NONE, None)
    return value.form(e)


def meet(e: Emitter, first: Form, second: Form) -> Form | None:
    if isinstance(second, PartialForm):
        return second.meet(e, first)
    return first.meet(e, second) or second.meet(e, first)


def widen(e: Emitter, at_head: Form, after_trip: Form) -> Form | None:
    if isinstance(after_trip, PartialForm) and not isinstance(at_head, PartialForm):
        at_head = PartialForm(after_trip.absent, at_head)
    return at_head.widen(e, after_trip)


def common_form(e: Emitter, name: str, values: Sequence[Value]) -> Form:
    form = form_of(e, values[0])
    for value in values[1:]:
        met = meet(e, form, form_of(e, value))
        if met is None:
            raise mismatch(e, name, next(each for each in values if each is not UNBOUND), value)
        form = met
    return form


def mismatch(e: Emitter, name: str, first: Value, second: Value) -> Exception:
    subject = "the result" if name == RESULT else f"`{name}`"
    fix = "give it one type" + ("" if name == RESULT else ", or use two variables")
    if isinstance(first, Known) and isinstance(second, Known):
        fix = "choose it outside the kernel and pass it in, or let a number stand for it"
    return e.error(f"{subject} is {first.describe()} on one path and {second.describe()} on another", fix)


def join(e: Emitter, edges: list[Edge], live: Container[str] | None, name: str = "join") -> Variables:
    """Go on from where the edges meet, with those of their variables that are live (by default, all)."""
    if not edges:
        raise Diverged
    if len(edges) == 1:
        e.move_to(edges[0].block)
        return edges[0].variables
    joined: Variables = {}
    carried: list[tuple[str, Form, list[list[ir.Value]]]] = []
    for variable in {variable: None for edge in edges for variable in edge.variables}:
        if live is not None and variable not in live:
            continue
        values = [edge.variables.get(variable, UNBOUND) for edge in edges]
        if all(value is values[0] for value in values):
            joined[variable] = values[0]
            continue
        form = common_form(e, variable, values)
        carried.append((variable, form, [packed(e, form, *each) for each in zip(values, edges, strict=True)]))
    block = e.new_block(name)
    for edge in edges:
        e.move_to(edge.block)
        e.jump(block)
    e.move_to(block)
    for variable, form, rows in carried:
        parts = [_phi(e, variable, column, edges) for column in zip(*rows, strict=True)]
        joined[variable] = form.unpack(e, iter(parts))
    return joined


def packed(e: Emitter, form: Form, value: Value, edge: Edge) -> list[ir.Value]:
    """The parts of a value, converted at the end of an edge."""
    e.move_to(edge.block)
    parts = form.pack(e, value)
    edge.block = e.block
    return parts


def _phi(e: Emitter, name: str, parts: tuple[ir.Value, ...], edges: list[Edge]) -> ir.Value:
    if all(part is parts[0] for part in parts):
        return parts[0]
    phi = e.phi(parts[0].type, *zip(parts, (edge.block for edge in edges), strict=True))
    phi.name = "" if name == RESULT else name
    return phi


def either_way(
    e: Emitter,
    condition: ir.Value,
    if_true: Callable[[], Value],
    if_false: Callable[[], Value],
    weights: tuple[int, int] | None = None,
) -> Value:
    """A branch between two pieces of code that don't touch the user's variables."""
    if isinstance(condition, ir.ConstInt):
        return if_true() if condition is ir.TRUE else if_false()
    blocks = e.new_block("then"), e.new_block("else")
    e.branch(condition, *blocks, weights)
    edges = []
    for block, arm in zip(blocks, (if_true, if_false), strict=True):
        e.move_to(block)
        with suppress(Diverged):
            value = arm()
            edges.append(Edge(e.block, {RESULT: value}))
    return join(e, edges, None)[RESULT]


def select(e: Emitter, condition: ir.Value, if_true: Value, if_false: Value) -> Value:
    """One of two values that have both been computed, in their common form."""
    form = common_form(e, RESULT, (if_true, if_false))
    if isinstance(condition, ir.ConstInt):
        return form.unpack(e, iter(form.pack(e, if_true if condition is ir.TRUE else if_false)))
    if form.may_refuse(if_true) or form.may_refuse(if_false):
        return either_way(e, condition, lambda: if_true, lambda: if_false)
    pairs = zip(form.pack(e, if_true), form.pack(e, if_false), strict=True)
    return form.unpack(e, iter([e.pick(condition, first, second) for first, second in pairs]))
