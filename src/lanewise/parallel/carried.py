"""The variables that a `prange` loop carries from one iteration to the next, and how its pieces' results combine."""

from __future__ import annotations

import linecache
import re
from collections.abc import Container, Sequence
from math import inf
from typing import NamedTuple, TypeGuard

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.flags import POISONING
from lanewise.ir.instructions import Block, Instr, Location
from lanewise.ir.ops import Op
from lanewise.ir.predicates import inverted_float, inverted_integer, swapped
from lanewise.ir.types import I1, PTR
from lanewise.ir.values import FALSE, TRUE, Value, const_float, const_int, zero
from lanewise.parallel.obstacles import Serial, dependence
from lanewise.vectorizer.refusal import quoted

_EXTREMES = (ops.SMIN, ops.SMAX, ops.UMIN, ops.UMAX, ops.MINIMUM, ops.MAXIMUM)
_IDEMPOTENT = (ops.AND, ops.OR, *_EXTREMES)
_IDENTITIES = {ops.ADD: 0, ops.XOR: 0, ops.MUL: 1}
_INVERSES = {ops.SUB: ops.ADD, ops.FSUB: ops.FADD, ops.FDIV: ops.FMUL}
_ROUNDING = (ops.FADD, ops.FMUL)
_CHECKED = {plain: checked for checked, plain in ops.UNCHECKED.items()}
_CHOICES = (ops.PHI, ops.SELECT)
_ORDERINGS = ("lt", "le", "gt", "ge")


class Carried:
    """A header phi. Each piece of the loop runs from `piece_start`, and leaves the final values of `outputs`."""

    rule = "replace"  # what `combine` does, for the description of an export

    def __init__(self, phi: Instr, chain: list[Instr]) -> None:
        self.phi = phi
        self.chain = chain  # the instructions through which it gets its next value
        self.outputs = [phi]

    def detach(self, preheader: Block, latch: Block) -> None:
        """Changes the loop so that a piece of it gives what `combine` needs."""

    def piece_start(self, start: Value) -> Value:
        return start

    def combine(self, builder: Builder, total: Value, *outputs: Value) -> Value:
        """The value after a piece, from the value before it."""
        raise NotImplementedError

    def merge(self, builder: Builder, earlier: Sequence[Value], later: Sequence[Value]) -> list[Value]:
        """The outputs of two neighbouring pieces, as those of one."""
        flags = (builder.apply(ops.OR, *pair) for pair in zip(earlier[1:], later[1:], strict=True))
        return [self.combine(builder, earlier[0], *later), *flags]


class Reduction(Carried):
    """Updated by one associative operation. Where that `rounds`, the order is fixed by `runtime.pairwise` instead."""

    def __init__(self, phi: Instr, chain: list[Instr], op: Op) -> None:
        super().__init__(phi, chain)
        self.op, self.rule = op, op.name.removeprefix("llvm.")
        self.rounds = op in _ROUNDING
        self.site = next((instr.attr for instr in chain if instr.op.checks), None)

    def detach(self, preheader: Block, latch: Block) -> None:
        for instr in self.chain:
            instr.flags &= ~POISONING  # what was proved about the running total doesn't hold for a part of it
            if self.site and instr.op in _CHECKED:
                instr.op, instr.attr = _CHECKED[instr.op], self.site

    def piece_start(self, start: Value) -> Value:
        return const_int(start.type, _IDENTITIES[self.op]) if self.op in _IDENTITIES else start

    def combine(self, builder: Builder, total: Value, *outputs: Value) -> Value:
        if self.site:
            return builder.checked(_CHECKED[self.op], total, outputs[0], self.site)
        return builder.apply(self.op, total, *outputs)


class _Test(NamedTuple):
    """A new value replaces the running one if `new <predicate> running`, unless that is a NaN and `keeps_nan`."""

    comparison: Op
    predicate: str
    keeps_nan: bool


class Extreme(Carried):
    """A minimum or maximum, by Python's rule for NaN or by NumPy's."""

    def __init__(self, phi: Instr, chain: list[Instr], test: _Test) -> None:
        super().__init__(phi, chain)
        self.test = test
        self.rule = f"replace if {test.predicate}" + (", but keep a NaN" if test.keeps_nan else "")

    def piece_start(self, start: Value) -> Value:
        if self.test.comparison is ops.ICMP:
            return start
        return const_float(start.type, inf if self.test.predicate[1] == "l" else -inf)  # ties decide a zero's sign

    def combine(self, builder: Builder, total: Value, *outputs: Value) -> Value:
        replaces = builder.emit(self.test.comparison, I1, (*outputs, total), self.test.predicate)
        if self.test.keeps_nan:
            replaces = builder.apply(ops.AND, replaces, builder.fcmp("ord", total, total))
        return builder.select(replaces, outputs[0], total)


class LastValue(Carried):
    """Assigned in some iterations and read only after the loop."""

    rule = "replace if assigned"

    def detach(self, preheader: Block, latch: Block) -> None:
        """Adds a flag that says whether it was assigned, by making each choice again between flags."""
        flags: dict[Value, Instr] = {}
        for instr in (self.phi, *self.chain):
            flags[instr] = Builder.ahead_of(instr).emit(instr.op, I1, targets=instr.targets)
        for instr in self.chain:
            first = instr.op is ops.SELECT
            choices = [flags.get(operand, TRUE) for operand in instr.operands[first:]]
            flags[instr].set_operands([*instr.operands[:first], *choices])
        assigned = flags.get(self.phi.incoming(latch), TRUE)
        flags[self.phi].set_operands([FALSE if source is preheader else assigned for source in self.phi.targets])
        self.outputs.append(flags[self.phi])

    def combine(self, builder: Builder, total: Value, *outputs: Value) -> Value:
        value, assigned = outputs
        return builder.select(assigned, value, total)


def classify(phi: Instr, latch: Block, inside: Container[Block], origin: Location) -> Carried:
    """Raises CompileError or Serial unless the iterations' contributions to the phi can be combined afterwards."""
    _spell_out_logic(phi)
    _separate_conditions(phi, inside)
    chain, others = _follow(phi, inside)
    members = {phi, *chain}
    updates = [instr for instr in chain if instr.op not in _CHOICES]
    overwrites = [
        instr
        for instr in chain
        if instr.op in _CHOICES and not members.issuperset(instr.operands[instr.op is ops.SELECT :])
    ]
    is_fed_back = phi.incoming(latch) in members
    name = quoted(phi.name, "a variable")

    if not updates and not others:
        if phi.type is PTR:
            raise Serial(f"{name} is bound to an array inside it and used after it")
        return LastValue(phi, chain)
    if is_fed_back and not overwrites and not others:
        families = {_family(update, members) for update in updates}
        if len(families) == 1 and (op := families.pop()):
            return Reduction(phi, chain, op)
    only_picks = all(update.op in _EXTREMES for update in updates)
    if only_picks and others and all(user.op in (ops.ICMP, ops.FCMP, ops.BRANCH, ops.SELECT) for user in others):
        tests = {_replacement_test(select, members) for select in overwrites}
        test = tests.pop() if is_fed_back and len(tests) == 1 and not updates else None
        if test is None or len(others) != len(overwrites) * (1 + test.keeps_nan):
            raise Serial(f"each iteration tests {name}; of such updates, only `m = min(m, x)` and `max` can be split")
        return Extreme(phi, chain, test)
    if _is_written_as_reduction(phi, inside):
        raise Serial(f"the result in {name} depends on the order of its updates")
    place = next((instr.loc for instr in (*others, *updates) if instr.loc), origin)
    raise dependence(
        f"each iteration of this prange loop needs the value that the one before left in {name}",
        place,
        "use range, or update it only by one of +=, *=, &=, |=, ^=, min and max, and read it after the loop",
    )


def _is_written_as_reduction(phi: Instr, inside: Container[Block]) -> bool:
    """Whether the source only says `+=` or only `*=` of it, though a step rounds or checks, or mixes complex parts."""
    reached = [phi]
    for value in reached:  # the list grows
        reached += [user for user in value.users if user.block in inside and user not in reached]
    places = [instr.loc for instr in reached if instr.loc and instr.op not in _CHOICES]
    lines = (linecache.getline(place.file, place.line).partition("#")[0] for place in places)
    uses = [re.findall(rf"(?<![\w.]){re.escape(phi.name)}\b\s*([-+*]=)?", line) for line in lines]
    operators = {"".join(use).replace("-", "+") if len(use) == 1 else "" for use in uses}
    return operators in ({"+="}, {"*="})


def _follow(phi: Instr, inside: Container[Block]) -> tuple[list[Instr], list[Instr]]:
    """The choices and reduction steps that the phi's value flows through, and its other users in the loop."""
    chain: dict[Instr, None] = {}
    others: dict[Instr, None] = {}
    pending = [phi]
    while pending:
        value = pending.pop()
        for user in value.users:
            if user is phi or user.block not in inside:
                continue
            is_condition = user.op is ops.SELECT and user.operands[0] is value
            is_another_variable = user.op is ops.PHI and user.block is phi.block
            if is_condition or is_another_variable or not (user.op in _CHOICES or _operation(user)):
                others[user] = None
            elif user not in chain:
                chain[user] = None
                pending.append(user)
    return list(chain), list(others)


def _operation(instr: Instr) -> Op | None:
    op = ops.UNCHECKED.get(instr.op, instr.op)
    op = _INVERSES.get(op, op)
    return op if op in _IDEMPOTENT or op in _IDENTITIES or op in _ROUNDING else None


def _family(update: Instr, members: Container[Value]) -> Op | None:
    """The operation that combines parts of this update, if it takes the running value once and the right way round."""
    left, right = (operand in members for operand in update.operands)
    return _operation(update) if left != right and (left or update.op.commutative) else None


def _replacement_test(select: Instr, members: Container[Value]) -> _Test | None:
    """How `select` compares a new value with the running one, if taking the better of two is associative."""
    if select.op is not ops.SELECT:
        return None
    test, new, old = select.operands
    keeps_if_true = new in members
    if keeps_if_true:
        new, old = old, new
    keeps_nan = False
    if keeps_if_true and _is_sole_use(test, ops.OR):
        rest = [side for side in test.operands if not _tests_for_nan(side, old)]
        test, keeps_nan = (rest[0], True) if len(rest) == 1 else (test, False)
    if not _is_sole_use(test, ops.ICMP, ops.FCMP) or test.operands not in ([new, old], [old, new]):
        return None
    predicate = test.attr if test.operands[0] is new else swapped(test.attr)
    if keeps_if_true:
        predicate = inverted_integer(predicate) if test.op is ops.ICMP else inverted_float(predicate)
    # A NaN must either never get in or never leave.
    is_associative = test.op is ops.ICMP or predicate[0] == ("u" if keeps_nan else "o")
    return _Test(test.op, predicate, keeps_nan) if is_associative and predicate[1:] in _ORDERINGS else None


def _is_sole_use(value: Value, *kinds: Op) -> TypeGuard[Instr]:
    return isinstance(value, Instr) and value.op in kinds and len(value.users) == 1


def _tests_for_nan(test: Value, value: Value) -> bool:
    if not _is_sole_use(test, ops.FCMP) or test.attr != "uno":
        return False
    return test.operands[0] is value and test.operands[1] in (value, zero(value.type))


def _separate_conditions(phi: Instr, inside: Container[Block]) -> None:
    """`if wanted and x < low: low = x` is one select. As two, the inner one is a minimum like any other."""
    chain, others = _follow(phi, inside)
    for select in [instr for instr in chain if instr.op is ops.SELECT]:
        test, new, old = select.operands
        is_both = _is_sole_use(test, ops.AND) or (_is_sole_use(test, ops.SELECT) and test.operands[2] is FALSE)
        if is_both and isinstance(test, Instr) and len(own := [side for side in test.operands if side in others]) == 1:
            builder, wanted = Builder.ahead_of(select), test.operands[test.operands[0] is own[0]]
            select.set_operands([builder.apply(ops.FREEZE, wanted), builder.select(own[0], new, old), old])
            test.erase()


def _spell_out_logic(phi: Instr) -> None:
    """Python's `ok = ok and x` arrives as a select. As an `and`, it is a reduction like the others."""
    pending = [phi]
    while pending:
        value = pending.pop()
        for user in [user for user in value.users if user.op is ops.SELECT and user.operands[0] is value]:
            _, if_true, if_false = user.operands
            if if_false is FALSE or if_true is TRUE:
                builder = Builder.ahead_of(user)
                op, other = (ops.AND, if_true) if if_false is FALSE else (ops.OR, if_false)
                pending.append(builder.apply(op, value, builder.apply(ops.FREEZE, other)))
                user.replace_with(pending[-1])
