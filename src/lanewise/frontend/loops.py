"""Translates loops: top-tested, with a phi for each variable that a trip changes and a later one needs.

A variable's type at the head depends on what the body does to it. So the body is translated with the types at entry,
and again with wider ones until they no longer change.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial

from lanewise.frontend import integers
from lanewise.frontend.arrays import Array, ArrayLike
from lanewise.frontend.emitter import Diverged
from lanewise.frontend.expressions import condition, operand
from lanewise.frontend.frames import Exits, Frame
from lanewise.frontend.joins import UNBOUND, Edge, Variables, form_of, join, mismatch, packed, widen
from lanewise.frontend.liveness import LoopNode
from lanewise.frontend.nests import Counter
from lanewise.frontend.ranges import Grid, Range
from lanewise.frontend.scalars import Scalar
from lanewise.frontend.tuples import Tuple
from lanewise.frontend.values import Form, Value
from lanewise.ir import values as ir
from lanewise.ir.instructions import Block, Instr
from lanewise.numeric.kinds import INT

RunBlock = Callable[[Frame, list[ast.stmt]], None]
Assign = Callable[[Frame, ast.expr, Value], None]

_MOST_ROUNDS = 12
# A loop over a longer tuple of numbers stays a loop.
_MOST_UNROLLED = 16


def translate_while(frame: Frame, node: ast.While, run: RunBlock) -> None:
    def enter(loop: _Loop) -> None:
        # Each operand of an `and` is an exit of its own, so that `i < n and ...` is a counted loop.
        test = node.test
        for each in test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]:
            loop.leave_unless(condition(frame, each))

    _finish(frame, node, run, *_Loop(frame, node, partial(run, frame, node.body)).translate(enter))


def translate_for(frame: Frame, node: ast.For, run: RunBlock, assign: Assign) -> None:
    e = frame.e
    iterable = operand(frame, node.iter)
    iterable = iterable.kept(e) if isinstance(iterable, Tuple) else iterable
    e.at(node.iter)
    if isinstance(iterable, Tuple) and _must_unroll(iterable):
        _unroll(frame, node, iterable, run, assign)
        return
    if isinstance(iterable, Grid):
        _finish(frame, node, run, *_nest(frame, node, iterable, [], run, assign))
        return
    if isinstance(iterable, ArrayLike) and not e.in_library:
        iterable = iterable.in_memory(e)
    item: Callable[[Scalar], Value]
    present_length, has_item = None, None
    if isinstance(iterable, Range) and _steps_safely(iterable):
        counter, item = Counter(iterable.start, iterable.stop, iterable.step.low), lambda index: index
    else:
        sequence = iterable.sequence(e)
        counter, item = Counter(integers.ZERO, sequence.length, 1), sequence.item
        present_length, has_item = sequence.present_length, sequence.has_item

    def enter(loop: _Loop) -> None:
        counter.stop = present_length() if present_length else counter.stop
        loop.leave_unless(counter.open(e))
        if has_item:
            loop.leave_unless(has_item(counter.index))
        assign(frame, node.target, item(counter.index))

    e.at(node)
    if isinstance(iterable, Range) and iterable.parallel and e.loc in e.loops:
        e.loops[e.loc].parallel = True
    _finish(frame, node, run, *_Loop(frame, node, partial(run, frame, node.body), counter).translate(enter))


def _nest(
    frame: Frame, node: ast.For, grid: Grid, outer: list[Scalar], run: RunBlock, assign: Assign
) -> tuple[list[Edge], list[Edge]]:
    """A loop for each axis of `np.ndindex`. A `break` leaves them all."""
    e, counter = frame.e, Counter(integers.ZERO, grid.shape[len(outer)], 1)

    def body() -> None:
        if len(outer) + 1 == len(grid.shape):
            assign(frame, node.target, grid.at([*outer, counter.index]))
            run(frame, node.body)
            return
        ends, breaks = _nest(frame, node, grid, [*outer, counter.index], run, assign)
        assert frame.exits is not None
        frame.exits.breaks += breaks
        frame.variables = join(e, ends, frame.liveness.at_head[node])

    return _Loop(frame, node, body, counter).translate(lambda loop: loop.leave_unless(counter.open(e)))


def _steps_safely(span: Range) -> bool:
    """Whether the step is constant, and the step past the last item can't overflow."""
    low, high = span.item_bounds()
    step = span.step.low
    return span.step.constant is not None and INT.low <= low + min(step, 0) and high + max(step, 0) <= INT.high


def _must_unroll(items: Tuple) -> bool:
    kinds = {item.kind if isinstance(item, Scalar) else None for item in items.items}
    return len(items.items) <= _MOST_UNROLLED or len(kinds) > 1 or None in kinds


def _unroll(frame: Frame, node: ast.For, items: Tuple, run: RunBlock, assign: Assign) -> None:
    breaks: list[Edge] = []
    edges = [frame.edge()]
    for item in items.items:
        if not edges:
            break
        frame.e.at(node)
        frame.variables = dict(join(frame.e, edges, frame.liveness.at_head[node]))
        exits = _run_body(frame, partial(assign, frame, node.target, item), partial(run, frame, node.body))
        breaks += exits.breaks
        edges = exits.continues
    _finish(frame, node, run, edges, breaks)


def _run_body(frame: Frame, enter: Callable[[], None], body: Callable[[], None]) -> Exits:
    """Translate one trip. The path that reaches its end counts among the `continues`."""
    outer, exits = frame.exits, Exits()
    frame.exits = exits
    try:
        enter()
        body()
        exits.continues.append(frame.edge())
    except Diverged:
        pass
    frame.exits = outer
    return exits


def _finish(frame: Frame, node: LoopNode, run: RunBlock, ends: list[Edge], breaks: list[Edge]) -> None:
    """Run `else` where the loop has come to its end, and join that with the breaks."""
    e = frame.e
    if node.orelse:
        try:
            e.at(node)
            frame.variables = dict(join(e, ends, frame.liveness.at_head[node], "else"))
            run(frame, node.orelse)
            ends = [frame.edge()]
        except Diverged:
            ends = []
    e.at(node)
    frame.variables = join(e, ends + breaks, frame.liveness.after[node], "after")


def _is_updated_in_place(value: Value | None) -> bool:
    """`+=` on the result of a fixed-point expression gives a new array, which is exact."""
    return isinstance(value, Array) and getattr(value.element.kind, "declared", True)


class _Loop:
    __slots__ = ("body", "counter", "ends", "frame", "node")

    def __init__(self, frame: Frame, node: LoopNode, body: Callable[[], None], counter: Counter | None = None) -> None:
        self.frame = frame
        self.node = node
        self.body = body
        self.counter = counter
        self.ends: list[Edge] = []

    def leave_unless(self, test: ir.Value) -> None:
        e = self.frame.e
        if e.observer:
            e.observer.loop_test(e, self.node, test)
        if test is ir.FALSE:
            self.ends.append(self.frame.edge())
            raise Diverged
        if test is not ir.TRUE:
            body, end = e.new_block("body"), e.new_block("exit")
            e.branch(test, body, end)
            self.ends.append(Edge(end, dict(self.frame.variables)))
            e.move_to(body)

    def translate(self, enter: Callable[[_Loop], None]) -> tuple[list[Edge], list[Edge]]:
        """Gives the paths on which the loop has come to its end, and those that break."""
        frame, node, e = self.frame, self.node, self.frame.e
        e.at(node)
        live = frame.liveness.at_head[node]
        entry = Edge(e.block, {name: value for name, value in frame.variables.items() if name in live})
        changed = frame.liveness.changed_by(node) & live
        arrays = [name for name in changed if _is_updated_in_place(entry.variables.get(name))]
        changed -= {name for name in arrays if not frame.liveness.rebinds(node, name)}  # `a += b` is the same array
        forms = {name: form_of(e, entry.variables.get(name, UNBOUND)) for name in sorted(changed)}
        checkpoint, return_count = e.checkpoint(), len(frame.returns)
        for _ in range(_MOST_ROUNDS):
            header, phis = self._open(entry.variables, forms)
            at_head = dict(frame.variables)
            exits = _run_body(frame, lambda: enter(self), self.body)
            e.at(node)
            latch = None
            if exits.continues:
                variables = join(e, exits.continues, live, "next")
                latch = Edge(e.block, variables)
            wider = {} if latch is None else self._widened(forms, at_head, latch.variables)
            if not wider:
                self._close(header, phis, forms, entry, latch)
                return self.ends, exits.breaks
            forms |= wider
            e.roll_back(checkpoint)
            del frame.returns[return_count:]
        name = next(iter(wider))
        raise forms[name].unsettled(e, name)

    def _open(self, at_entry: Variables, forms: dict[str, Form]) -> tuple[Block, list[Instr]]:
        e = self.frame.e
        header = e.new_block("loop")
        header.origin = None if e.in_library else e.loc
        e.move_to(header)
        if e.observer:
            e.observer.loop(e, self.node)
        self.ends = []
        self.frame.variables = dict(at_entry)
        for name, form in forms.items():
            phis = [e.phi(type) for type in form.types()]
            for phi in phis:
                phi.name = name
            self.frame.variables[name] = form.unpack(e, iter(phis))
        return header, list(header.phis)

    def _widened(self, forms: dict[str, Form], at_head: Variables, after_trip: Variables) -> dict[str, Form]:
        """The forms that the trip has changed."""
        e = self.frame.e
        wider = {}
        for name, form in forms.items():
            value = after_trip.get(name, UNBOUND)
            met = widen(e, form, form_of(e, value))
            if met is None:
                raise mismatch(e, name, at_head[name], value)
            if met != form:
                wider[name] = met
        return wider

    def _close(self, header: Block, phis: list[Instr], forms: dict[str, Form], entry: Edge, latch: Edge | None) -> None:
        e = self.frame.e
        for edge in (entry, latch) if latch else (entry,):
            values = [(form, edge.variables.get(name, UNBOUND)) for name, form in forms.items()]
            parts = [part for form, value in values for part in packed(e, form, value, edge)]
            e.move_to(edge.block)
            for phi, part in zip(phis, parts, strict=True):
                phi.add_incoming(part, edge.block)
            if self.counter is not None:
                self.counter.arrive(e, first=edge is entry)
            e.jump(header)
