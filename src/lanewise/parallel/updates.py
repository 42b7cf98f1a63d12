"""Updates such as `counts[x[i]] += 1`, in which the data decides whether two iterations hit the same element."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from lanewise.analysis.alias import subscript_pairs
from lanewise.analysis.inductions import start_and_next
from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.ops import Op
from lanewise.ir.types import FloatType
from lanewise.ir.values import Value

# Many values of an operand give one result.
_LOSSY = (
    *(ops.UDIV, ops.SDIV, ops.UREM, ops.SREM, ops.FLOOR_DIV, ops.FLOOR_MOD, ops.LSHR, ops.ASHR, ops.AND),
    *(ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX, ops.ICMP),
)


class Update(NamedTuple):
    """The store's element is the one that was loaded."""

    load: Instr
    store: Instr

    @property
    def operation(self) -> Op | None:
        """What combines a term with the element, if nothing else sees it or stores meanwhile. A `sub` is an `add`."""
        result, body = self.store.operands[0], self.store.block.body
        if not isinstance(result, Instr) or [*self.load.users] != [result] or [*result.users] != [self.store]:
            return None
        if self.load not in body or any(each.writes for each in body[body.index(self.load) : body.index(self.store)]):
            return None
        if result.operands.count(self.load) != 1 or (result.operands[0] is not self.load and not result.op.commutative):
            return None
        return ops.ADD if result.op is ops.SUB else result.op


def common_operation(changes: Sequence[Update], accesses: Sequence[Instr]) -> Op | None:
    """That of all the updates, if they are all that happens to the array."""
    plain = [update for update in changes if update.operation]
    operations = {update.operation for update in plain}
    is_all = {instr for update in plain for instr in update} == set(accesses)
    return operations.pop() if is_all and len(operations) == 1 else None


def updates(accesses: list[tuple[Instr, Instr]]) -> Iterator[Update]:
    """Among an array's accesses, each of which comes with its address."""
    for store, stored_at in accesses:
        for load, address in accesses if store.writes else ():
            pairs = None if load.writes else subscript_pairs(stored_at, address)
            if pairs and all(_is_same(*pair) for pair in pairs):
                yield Update(load, store)


def _is_same(first: Value, second: Value) -> bool:
    """`a[k[i]] = a[k[i]] + 1` may load and check its subscript twice."""
    if first is second or not (isinstance(first, Instr) and isinstance(second, Instr)):
        return first is second
    is_repeatable = first.op.pure or first.op.checks or first.op is ops.LOAD
    if first.op is not second.op or first.op is ops.PHI or not is_repeatable:
        return False
    return len(first.operands) == len(second.operands) and all(map(_is_same, first.operands, second.operands))


class Subscripts:
    def __init__(self, loop: Loop, loops: Loops, counter: Instr, varying: Container[Value]) -> None:
        self._loop, self._loops, self._counter, self._varying = loop, loops, counter, varying

    def may_repeat(self, indices: Iterable[Value]) -> bool:
        """Whether they come from data or from a part of the counter, with nothing to tell iterations apart.

        A counter that is taken apart, as in `a[k // n, k % n]`, is trusted to be whole again. So is a position that an
        iteration steps on from a start of its own.
        """
        seen = [(index, False) for index in indices]  # with whether a lossy operation lies on the way
        data: list[Instr] = []
        parts = set()  # of the counter
        for value, is_blurred in seen:  # the list grows
            if value not in self._varying or not isinstance(value, Instr):
                continue
            inner = self._loops.innermost[value.block]
            if value in inner.header.phis:
                start, _ = start_and_next(value, inner) or (value, value)
                if inner is self._loop or start in self._varying:
                    if not is_blurred:
                        return False
                    data.append(value)
            elif value.reads or isinstance(value.type, FloatType):
                data.append(value)
            else:
                is_lossy = value.op in _LOSSY
                parts |= {value} if is_lossy and self._counter in value.operands else set()
                steps = ((each, is_blurred or is_lossy) for each in dict.fromkeys(value.operands))
                seen += [step for step in steps if step not in seen]
        return bool(data) and len(parts) < 2 and not self._stands_for_the_counter(data)

    def _stands_for_the_counter(self, data: list[Instr]) -> bool:
        """As `j` does in `j = active[i]; x[j] += v[j]`, where the loop goes through a list of indices."""
        if len(data) != 1 or self._loads_at(self._counter) != data:
            return False
        addresses = (instr.operands[1] for instr in self._loop.instructions() if instr.op is ops.STORE)
        written = [_array(address) for address in addresses]
        return any(_array(load.operands[0]) not in written for load in self._loads_at(data[0]))

    def _loads_at(self, index: Instr) -> list[Instr]:
        """Those whose address is worked out from the index, with no other load in between."""
        reached = [index]
        for value in reached:  # the list grows
            if value is index or not value.reads:
                reached += [user for user in value.users if user.block in self._loop.blocks and user not in reached]
        return [instr for instr in reached[1:] if instr.reads]


def _array(address: Value) -> Value:
    return address.operands[0] if isinstance(address, Instr) and address.op is ops.ELEMENT else address
