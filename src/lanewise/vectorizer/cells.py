"""Keeps an element that a trip updates in its inner loops, as in `force[i] += ...`, in a register until the trip ends.

The inner loops then store nothing, so their checks can still be tested in every lane.
"""

from __future__ import annotations

from lanewise.analysis.regions import Repeat, Step, Writer, steps_of
from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.types import VOID, FloatType, integer
from lanewise.ir.values import TRUE, Value
from lanewise.vectorizer.accesses import Access, gaps_to_the_ends
from lanewise.vectorizer.dependences import may_meet_in_a_trip
from lanewise.vectorizer.forms import Forms
from lanewise.vectorizer.shapes import Shapes
from lanewise.vectorizer.stretch import Scope


def hold_cells(forms: Forms, accesses: dict[Step, Access]) -> None:
    nest, stretch = forms.nest, forms.stretch
    groups: dict[object, list[Access]] = {}
    for access in accesses.values():
        if access.place is not None and access.stride and stretch.is_invariant(stretch.at_first(access.place)):
            groups.setdefault((access.place, access.type), []).append(access)
    for group in groups.values():
        store = next((access for access in group if access.is_store and access.loop), None)
        if store is None or any(
            may_meet_in_a_trip(forms, store, other) for other in accesses.values() if other not in group
        ):
            continue
        needed = gaps_to_the_ends(forms, store)
        if needed and stretch.require((*needed, *store.form.assumes), Scope({})):
            _hold(forms, accesses, group, store)
            nest.shapes = Shapes(nest.tree, nest.unsteady)


def _hold(forms: Forms, accesses: dict[Step, Access], group: list[Access], model: Access) -> None:
    nest, source, held = forms.nest, model.step.source, {access.step for access in group}
    is_always_written = any(each.is_store and each.loop is None and each.step.guard is TRUE for each in group)
    load = Step(ops.LOAD, model.type, [model.address], source, model.step.attr)
    first = Step(ops.FREEZE, model.type, [load], source)
    last = _carry(nest.tree, held, first, source)[-1]
    nest.tree.body[:0] = [load, first]
    writer = nest.writer(model.step)
    # An element that the source leaves alone must not be written back: another thread may own it.
    guard = TRUE if is_always_written else writer.compare("ne", _bits(writer, first), _bits(writer, last))
    store = writer.add(ops.STORE, VOID, last, model.address, attr=model.step.attr)
    store.guard = guard
    nest.wanted_if |= {load: TRUE, store: guard}
    nest.unsteady.add(load)
    for step in held:
        del accesses[step]
    for step in (load, store):
        nest.scopes[step] = Scope({})
        accesses[step] = Access(forms, step, None)
    in_order = {step: accesses.pop(step) for step in nest.steps if step in accesses}
    accesses |= in_order


def _bits(writer: Writer, value: Value) -> Value:
    return writer.pure(ops.BITCAST, integer(value.type.bits), value) if isinstance(value.type, FloatType) else value


def _carry(loop: Repeat, held: set[Step], content: Value, source: Instr) -> list[Value]:
    """Rewrites a body. Gives the cell's content at each of its exits, and then at its end."""
    items, loop.body = loop.body, []
    writer, at_exits = Writer(loop.body, source), []
    for item in items:
        if isinstance(item, Step) and item in held and item.op is ops.STORE:
            content = writer.select(item.guard, item.operands[0], content)
            continue
        loop.body.append(item)
        if isinstance(item, Repeat) and not held.isdisjoint(steps_of(item.body)):
            content = writer.select(item.guard, _carry_round(item, held, content, source), content)
        elif isinstance(item, Step) and item in held:
            item.op, item.operands, item.attr, item.guard = ops.FREEZE, [content], None, TRUE
        elif item in loop.exits:
            at_exits.append(content)
    return [*at_exits, content]


def _carry_round(loop: Repeat, held: set[Step], before: Value, source: Instr) -> Value:
    """Gives the content after a nested loop, if that runs."""
    phi = Step(ops.PHI, before.type, [before], source)
    *at_exits, at_end = _carry(loop, held, phi, source)
    phi.operands.append(at_end)
    loop.phis.append(phi)
    loop.results.append(Step(ops.PHI, before.type, at_exits, source))
    return loop.results[-1]
