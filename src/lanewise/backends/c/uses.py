"""Who uses each value, and so whether it needs a variable, and of which name and signedness."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lanewise.analysis.regions import Step
from lanewise.backends.c.structure import Cycle, Fork, Moves, Node, Structure
from lanewise.ir import ops
from lanewise.ir.types import I1, Type
from lanewise.ir.values import TRUE, ConstInt, Value

_READ_AS_UNSIGNED = (ops.ZEXT, ops.LSHR, ops.UDIV, ops.UREM, ops.UITOFP, ops.UMIN, ops.UMAX)
_READ_AS_SIGNED = (ops.SEXT, ops.ASHR, ops.SDIV, ops.SREM, ops.SITOFP, ops.SMIN, ops.SMAX, ops.GEP, *ops.UNCHECKED)

Scope = tuple[object, ...]  # the arms and loops around a node, outermost first


def is_free(step: Step) -> bool:
    """Whether it is only a way to spell its operands, and so is written out wherever it is used."""
    is_negation = step.op is ops.XOR and step.operands[1] is TRUE
    return is_negation or step.op in (ops.SEXT, ops.ZEXT, ops.TRUNC, ops.GEP)


def clamped(step: Step) -> tuple[Value, int, int] | None:
    """The value and the limits, if it is the least of a constant and the greatest of a smaller one and that value."""
    inner = step.operands[0] if step.op is ops.SMIN else None
    if not isinstance(inner, Step) or inner.op is not ops.SMAX or inner.source.block is not step.source.block:
        return None
    low, high = inner.operands[1], step.operands[1]
    if isinstance(low, ConstInt) and isinstance(high, ConstInt) and low.signed <= high.signed:
        return inner.operands[0], low.signed, high.signed
    return None


def wrapped(step: Step) -> tuple[Value, int] | None:
    """The value and how many of its bits are kept, if it is shifted left and back so as to extend their sign."""
    inner = step.operands[0] if step.op is ops.ASHR else None
    if not isinstance(inner, Step) or inner.op is not ops.SHL or inner.source.block is not step.source.block:
        return None
    count = step.operands[1]
    if count is inner.operands[1] and isinstance(count, ConstInt) and 0 < count.unsigned < step.type.bits:
        return inner.operands[0], step.type.bits - count.unsigned
    return None


class Uses:
    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        self._scopes: dict[Step, Scope] = {}
        self._moved: dict[Step, list[tuple[Value, Scope]]] = {}  # what each variable is given, and where
        self._users: dict[Step, list[tuple[Step | None, Scope]]] = {}
        self._readers: dict[Value, list[Step]] = {}  # free steps too
        self._names: dict[Step, str] = {}
        self._pending: list[Step] = []
        self._survey(structure.nodes, ())
        for step in self._pending:  # the list grows
            if step in self._moved:
                for value, scope in self._moved[step]:
                    self._use(value, step, scope)
            elif not step.op.checks:
                fused = clamped(step) or wrapped(step)
                for value in fused[:1] if fused else step.operands:
                    self._use(value, step, self._scopes[step])

    def is_live(self, step: Step) -> bool:
        return step in self._users

    def can_wait(self, step: Step) -> bool:
        """Whether its expression can stand in that of its user: the only one, which runs no more often than it does."""
        users, own = self._users.get(step, ()), self._scopes[step]
        if len(users) != 1 or users[0][1][: len(own)] != own:
            return False
        user, scope = users[0]
        is_in_loop = any(isinstance(each, Cycle) for each in scope[len(own) :])
        return not is_in_loop and (user in self._moved or not self._own_name(step))

    def is_only_stored(self, step: Step) -> bool:
        user = self._users[step][0][0]
        return user in self._moved or (user is not None and user.op is ops.STORE)

    def is_counter(self, phi: Step) -> bool:
        update = phi.operands[-1]
        is_sum = isinstance(update, Step) and update.op is ops.ADD
        return is_sum and isinstance(update, Step) and update.source.loc == phi.source.block.origin

    def name_of(self, step: Step) -> str:
        name = self._own_name(step) or next((self._own_name(each) for each in self._targets(step)), "")
        return name or ("i" if step.op is ops.PHI and self.is_counter(step) else "")

    def type_read(self, step: Step) -> Type:
        """The narrower type to which all of its readers cut it, if they do; or else its own."""
        types = {each.type if each.op is ops.TRUNC else step.type for each in self._readers.get(step, ())}
        return types.pop() if len(types) == 1 and I1 not in types and step not in self._moved else step.type

    def is_unsigned(self, step: Step) -> bool:
        """Whether fewer casts are needed if its variable is. One that feeds another variable follows that."""
        step = next(self._targets(step), step) if step.op is not ops.PHI else step
        readers = self._readers.get(step, ())
        signs = [each.attr[0] if each.op is ops.ICMP else "" for each in readers]
        is_signed = "s" in signs or any(each.op in _READ_AS_SIGNED for each in readers)
        return not is_signed and any(each.op in _READ_AS_UNSIGNED for each in readers)

    def _own_name(self, step: Step) -> str:
        is_named = step.is_copy or (step.source.op is ops.PHI and step.type is step.source.type)
        return (step.source.name if is_named else "") or self._names.get(step, "")

    def _targets(self, step: Step) -> Iterator[Step]:
        users = self._users.get(step, ())
        return (user for user, _ in users if user is not None and user in self._moved and user.type is step.type)

    def _survey(self, nodes: Sequence[Node], scope: Scope) -> None:
        for node in nodes:
            if isinstance(node, Moves):
                for target, value in node.pairs:
                    self._moved.setdefault(target, []).append((value, scope))
            elif isinstance(node, Fork):
                self._use(node.condition, None, scope)
                self._survey(node.then, (*scope, (node, True)))
                self._survey(node.otherwise, (*scope, (node, False)))
            elif isinstance(node, Cycle):
                self._survey(node.body, (*scope, node))
            elif isinstance(node, Step):
                self._scopes[node] = scope
                if node.op.checks or node.op in (ops.STORE, ops.RET):
                    # Checked arithmetic is written twice: in its test, and in its result.
                    for value in node.operands * (2 if node.op in ops.UNCHECKED else 1):
                        self._use(value, node, scope)

    def _use(self, value: Value, user: Step | None, scope: Scope, reader: Step | None = None) -> None:
        value = self._structure.resolved(value)
        if not isinstance(value, Step):
            return
        if reader := reader or user:
            self._readers.setdefault(value, []).append(reader)
        if is_free(value):
            first = self._structure.resolved(value.operands[0])
            if isinstance(first, Step) and value.op is not ops.GEP and (name := self._own_name(value)):
                self._names.setdefault(first, name)
            for operand in value.operands:
                self._use(operand, user, scope, value)
            return
        if value not in self._users:
            self._pending.append(value)
        self._users.setdefault(value, []).append((user, scope))
