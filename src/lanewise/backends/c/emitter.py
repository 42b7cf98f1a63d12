"""Writes the body of a function as C, with the source's names for its variables and its lines as comments."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lanewise.analysis.ranges import Ranges
from lanewise.analysis.regions import Step, function_tree
from lanewise.backends.c.expressions import (
    ATOM,
    CHOICE,
    INT64,
    SUM,
    UNARY,
    Bounds,
    CType,
    Expression,
    assigned,
    c_integer,
    c_type,
    infix,
    integer_literal,
    made_of,
    negated,
    read_as,
)
from lanewise.backends.c.helpers import Support
from lanewise.backends.c.memory import Place, places_of
from lanewise.backends.c.names import Names
from lanewise.backends.c.operations import Operations
from lanewise.backends.c.statements import BREAK, Printer, Statement, Variable, drop_unused, merge_copies
from lanewise.backends.c.structure import Break, Cycle, Fork, Moves, Node, Structure
from lanewise.backends.c.uses import Uses, clamped, is_free, wrapped
from lanewise.ir import ops
from lanewise.ir.flags import NSW
from lanewise.ir.instructions import Function, Instr, Location
from lanewise.ir.types import I1, PTR, IntType
from lanewise.ir.values import Argument, Value
from lanewise.transforms.loop_form import simple_loops

_LONGEST_OPERAND = 64  # in characters, before its variables have their names


class Context(NamedTuple):
    """How C spells what lies outside the body."""

    parameters: Mapping[Value, tuple[str, CType]]  # each scalar argument's name and type
    places: Mapping[Value, Place]
    statuses: Mapping[str, str]  # what to return for each exception, and for "" at the end
    names: Names  # those that are taken


def function_body(function: Function, context: Context, support: Support) -> list[str]:
    """The function must have been prepared. Gives the lines between its braces."""
    writer = _Writer(function, context, support)
    statements = writer.statements()
    drop_unused(statements)
    merge_copies(statements, writer.variables)
    drop_unused(statements)
    printer = Printer(statements, writer.variables)
    printer.block(statements, Names([*context.names.taken, *support.math_names]), 1)
    return printer.lines


class _Writer:
    def __init__(self, function: Function, context: Context, support: Support) -> None:
        dominators, loops = simple_loops(function)
        self.context = context
        self.variables: dict[str, Variable] = {}
        self._ranges = Ranges(function, dominators, loops)
        self._structure = Structure(function_tree(function, loops, dominators, lambda *_: 0.5))
        self._uses = Uses(self._structure)
        self._operations = Operations(support)
        self._held: dict[Value, Expression] = {}  # in variables
        self._waiting: dict[Step, Expression] = {}  # for their only user
        self._out: list[Statement] = []

    def statements(self) -> list[Statement]:
        for argument, (name, ctype) in self.context.parameters.items():
            assert isinstance(argument, Argument)
            self._held[argument] = Expression(name, ATOM, ctype, argument.range or ctype.bounds)
            if ctype.name == "size_t":  # arithmetic on it would be unsigned, and of unknown width
                self._held[argument] = self._variable(argument.name, INT64, argument.range or (0, INT64.bounds[1]))
                self._out.append(Statement(f"(int64_t){name}", None, self._held[argument].text))
        return self._out + self._sequence(self._structure.nodes)

    def _sequence(self, nodes: Sequence[Node]) -> list[Statement]:
        outer, self._out = self._out, []
        for node in nodes:
            if isinstance(node, Step):
                self._step(node)
            elif isinstance(node, Moves):
                self._move([pair for pair in node.pairs if self._uses.is_live(pair[0])])
            elif isinstance(node, Break):
                self._out.append(Statement(BREAK, None))
            elif isinstance(node, Fork):
                self._fork(node)
            else:
                self._loop(node)
        statements, self._out = self._out, outer
        return statements

    def _fork(self, fork: Fork) -> None:
        condition = self._value(fork.condition)
        self._read_memory_now()
        source = fork.source or fork.condition
        self._if(condition, self._sequence(fork.then), self._sequence(fork.otherwise), _location(source))

    def _if(self, test: Expression, then: list[Statement], otherwise: list[Statement], loc: Location | None) -> None:
        if test.is_literal:
            self._out += then if test.bounds[0] else otherwise
            return
        self._out.append(Statement(test.text, loc, bodies=(then, otherwise)))
        self._out[-1].opposite = negated(test).text

    def _loop(self, cycle: Cycle) -> None:
        self._read_memory_now()
        loop = Statement("", cycle.repeat.loop.header.origin, bodies=(self._sequence(cycle.body),))
        # A counter's start and step go next to the test that reads it, where a `for` statement can take them.
        (body,), tested = loop.bodies, loop.bodies[0][0].reads if loop.bodies[0] else []
        for statements in (self._out, body):
            counter = next((each for each in statements if each.target in tested and each.loc is None), None)
            later = statements[statements.index(counter) + 1 :] if counter else []
            if counter and all(_commute(counter, each) for each in later):
                statements.append(statements.pop(statements.index(counter)))
        self._out.append(loop)

    def _step(self, step: Step) -> None:
        op, loc = step.op, step.source.loc
        if op is ops.STORE:
            value, target = self._value(step.operands[0]), self._element(step.operands[1])
            self._read_memory_now()
            self._out.append(Statement(f"{target.text} = {assigned(value, target.ctype).text};", loc))
        elif op is ops.CHECK:
            self._fail_if(negated(self._value(step.operands[0])), step)
        elif op is ops.RET and step.operands:
            self._out.append(Statement(f"return {self._value(step.operands[0]).text};", None))
        elif op in (ops.RET, ops.UNREACHABLE):
            if op is ops.RET or not (self._out and self._out[-1].text.startswith("return ")):
                self._out.append(Statement(f"return {self.context.statuses['']};", None))
        elif op in ops.UNCHECKED:
            ctype = c_type(step.type)
            values = [assigned(read_as(self._value(each), ctype.bits, True), ctype) for each in step.operands]
            test = self._operations.call(f"{ops.UNCHECKED[op].name}_overflows", ctype, *values)
            self._fail_if(made_of(test.text, ATOM, c_type(I1)), step)
            self._keep(step, self._operations.apply(step, values, never_wraps=True))
        elif self._uses.is_live(step) and not is_free(step):
            self._keep(step, self._compute(step))

    def _fail_if(self, condition: Expression, check: Step) -> None:
        failure = Statement(f"return {self.context.statuses[check.attr.exception]};", check.source.loc)
        self._if(condition, [failure], [], check.source.loc)

    def _keep(self, step: Step, value: Expression) -> None:
        if value.is_literal:
            self._held[step] = value
        elif self._uses.can_wait(step) and (len(value.text) <= _LONGEST_OPERAND or self._uses.is_only_stored(step)):
            self._waiting[step] = value
        else:
            self._hold(step, value)

    def _hold(self, step: Step, value: Expression) -> None:
        held = self._held[step] = self._variable_for(step, value)
        self._out.append(Statement(self._converted(value, held, step), step.source.loc, held.text))

    def _read_memory_now(self) -> None:
        for step in [step for step, value in self._waiting.items() if value.reads_memory]:
            self._hold(step, self._waiting.pop(step))

    def _move(self, pairs: Sequence[tuple[Step, Value]]) -> None:
        pending: list[Statement] = []
        for target, source in pairs:
            if target not in self._held:
                self._held[target] = self._variable_for(target, None)
            is_computed = source in self._waiting and not self._uses.is_counter(target)
            text = self._converted(self._value(source), self._held[target], target)
            pending.append(Statement(text, _location(source) if is_computed else None, self._held[target].text))
        self._read_memory_now()
        while pending:
            needed = Counter(name for each in pending for name in dict.fromkeys(each.reads) if name != each.target)
            ready = next((each for each in pending if not needed[each.target]), None)
            if ready:
                pending.remove(ready)
            else:  # they wait for each other, as in a swap, so the first one's value waits in a variable
                first, spare = pending.pop(0), f"${len(self.variables)}"
                kept = self.variables[first.target]
                self.variables[spare] = Variable(f"next_{kept.wanted_name}", kept.type, kept.zero)
                ready = Statement(first.text, first.loc, spare)
                pending.append(Statement(spare, None, first.target))
            self._out.append(ready)

    def _converted(self, value: Expression, variable: Expression, step: Step) -> str:
        if step.type is not PTR:
            return assigned(value, variable.ctype).text
        is_same = value.ctype == variable.ctype or value.text == "NULL"
        return value.text if is_same else f"({self.variables[variable.text].type}){value.within(UNARY)}"

    def _variable(self, name: str, ctype: CType, bounds: Bounds, declared: str = "") -> Expression:
        mention = f"${len(self.variables)}"
        zero = "NULL" if declared else "false" if ctype.bits == 1 else "0"
        self.variables[mention] = Variable(name or "t", declared or f"{ctype.name} ", zero)
        return Expression(mention, ATOM, ctype, bounds)

    def _variable_for(self, step: Step, value: Expression | None) -> Expression:
        name = self._uses.name_of(step) or self._member_name(step)
        if step.type is PTR:
            places = places_of(step.source, self.context.places, step.source) or [Place("", c_integer(8), True)]
            declared = f"{'const ' * any(place.is_constant for place in places)}{places[0].ctype.name} *"
            return self._variable(name, places[0].ctype, (0, 0), declared)
        ctype, read = c_type(step.type, not self._uses.is_unsigned(step)), c_type(self._uses.type_read(step))
        if value and read.bits < ctype.bits and read.holds(value.bounds):
            return self._variable(name, read, value.bounds)
        if not isinstance(step.type, IntType) or step.type is I1:
            return self._variable(name, ctype, ctype.bounds)
        known = [self._bounds(step), *([value.bounds] if value else [])]
        lows, highs = zip(ctype.bounds, *(bounds for bounds in known if ctype.holds(bounds)), strict=True)
        return self._variable(name, ctype, (max(lows), min(highs)) if max(lows) <= min(highs) else ctype.bounds)

    def _member_name(self, step: Step) -> str:
        place = self.context.places.get(step.operands[0]) if step.op is ops.LOAD else None
        return re.split(r"\W", place.text)[-1] if place and not place.is_array else ""

    def _bounds(self, step: Step) -> Bounds:
        source = step.source
        low, high = (
            self._ranges.of(source, source.block if source.op is ops.PHI else source) if step.is_copy else (1, 0)
        )
        return (low, high) if low <= high else c_type(step.type).bounds

    def _value(self, value: Value) -> Expression:
        value = self._structure.resolved(value)
        if isinstance(value, Step):
            if is_free(value):
                return self._compute(value)
            return self._waiting.pop(value) if value in self._waiting else self._held[value]
        if value in self.context.places:
            place = self.context.places[value]
            return made_of(place.text if place.is_array else f"&{place.text}", ATOM, place.ctype)
        if value.type is PTR:
            return made_of("NULL", ATOM, c_integer(8))
        return self._held.get(value) or self._operations.constant(value)

    def _element(self, address: Value) -> Expression:
        address = self._structure.resolved(address)
        index = integer_literal(0)
        if isinstance(address, Step) and address.op is ops.GEP:
            index = read_as(self._value(address.operands[1]), 64, True)
            address = address.operands[0]
        array = self._value(address)
        text = array.text[1:] if array.text[0] == "&" else f"{array.within(ATOM)}[{index.text}]"
        return made_of(text, UNARY if text[0] == "*" else ATOM, array.ctype, array, index)

    def _compute(self, step: Step) -> Expression:
        op, source, operations = step.op, step.source, self._operations
        if limits := clamped(step):
            return operations.clamp(step.type.bits, self._value(limits[0]), *limits[1:])
        if kept := wrapped(step):
            return operations.wrap(self._value(kept[0]), kept[1])
        if op is ops.CALL:
            assert source.callee is not None
            return operations.function_call(source.callee, [*map(self._value, step.operands[1:])])
        if op is ops.LOAD:
            return self._element(step.operands[0])._replace(reads_memory=True)
        values = [self._value(operand) for operand in step.operands]
        if op is ops.GEP:
            return made_of(infix(values[0], "+", read_as(values[1], 64, True), SUM), SUM, values[0].ctype, *values)
        if op is ops.PTRTOINT:
            return made_of(f"(uint64_t)(uintptr_t){values[0].within(UNARY)}", UNARY, c_integer(64, False))
        if step.type is PTR:
            variable = self._variable_for(step, None)
            first, second = (self._converted(value, variable, step) for value in values[1:])
            return made_of(f"{values[0].within(ATOM)} ? {first} : {second}", CHOICE, variable.ctype, *values)
        return operations.apply(step, values, step.is_copy and self._never_wraps(source))

    def _never_wraps(self, instr: Instr) -> bool:
        if instr.op in (ops.ADD, ops.SUB, ops.MUL, ops.SHL) and instr.flags & NSW:
            return True
        is_arithmetic = instr.op in (ops.ADD, ops.SUB, ops.MUL)
        return is_arithmetic and self._ranges.never_wraps(instr.op, *instr.operands, place=instr)


def _location(value: Value) -> Location | None:
    return value.source.loc if isinstance(value, Step) else None


def _commute(first: Statement, second: Statement) -> bool:
    """Whether two statements can change places."""
    is_apart = first.target not in (*second.reads, second.target) and second.target not in first.reads
    return bool(second.target) and is_apart
