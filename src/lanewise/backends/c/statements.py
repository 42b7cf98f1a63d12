"""C's statements: tidying them, placing their declarations, and printing them.

Until it is printed, text refers to a variable as `$` and its number.
"""

from __future__ import annotations

import linecache
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lanewise.backends.c.names import Names, comment_text
from lanewise.ir.instructions import Location

_MENTION = re.compile(r"\$\d+")
_INDENT = "    "
BREAK = "break;"


class Variable:
    def __init__(self, wanted_name: str, type: str, zero: str) -> None:
        self.wanted_name = wanted_name
        self.type = type  # as it stands ahead of the name
        self.zero = zero


class Statement:
    """An assignment if it has a target, a block if it has bodies, and otherwise its text is all of it."""

    def __init__(
        self, text: str, loc: Location | None, target: str = "", bodies: Sequence[list[Statement]] = ()
    ) -> None:
        self.text = text  # the value, or the condition
        self.loc = loc
        self.target = target
        self.bodies = list(bodies)  # one for a loop, and two for an `if`
        self.opposite = ""  # of the condition

    @property
    def is_loop(self) -> bool:
        return len(self.bodies) == 1

    @property
    def reads(self) -> list[str]:
        return _MENTION.findall(self.text)


def everything(statements: Sequence[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        for body in statement.bodies:
            yield from everything(body)


def mentions(statements: Sequence[Statement]) -> Counter[str]:
    return Counter(name for each in everything(statements) for name in (*each.reads, each.target) if name)


def drop_unused(statements: list[Statement]) -> None:
    """A variable can be left over where the bounds of its value have decided a comparison."""
    while True:
        assignments: dict[str, list[Statement]] = {}
        for each in everything(statements):
            assignments.setdefault(each.target, []).append(each)
        needed, pending = {""}, list(assignments.get("", ()))
        for each in pending:
            for name in each.reads:
                if name not in needed:
                    needed.add(name)
                    pending += assignments.get(name, ())
        if not _keep(statements, needed):
            return


def _keep(statements: list[Statement], needed: set[str]) -> bool:
    changed = [_keep(body, needed) for each in statements for body in each.bodies]
    is_empty = [len(each.bodies) == 2 and not any(each.bodies) for each in statements]
    kept = [
        each
        for each, empty in zip(statements, is_empty, strict=True)
        if each.target in needed and (each.is_loop or each.text != each.target) and not empty
    ]
    changed.append(len(kept) < len(statements))
    statements[:] = kept
    return any(changed)


def merge_copies(statements: list[Statement], variables: dict[str, Variable]) -> None:
    """Where a loop's trip ends with `a = b`, computes `b` in `a` if the old `a` isn't needed by then."""
    for loop in reversed([each for each in everything(statements) if each.is_loop]):
        (body,) = loop.bodies
        for copy in [each for each in body if each.target and each.text in variables]:
            old, new = copy.text, copy.target
            setters = [each for each in everything(statements) if each.target == old]
            earlier, later = body[: body.index(copy)], body[body.index(copy) + 1 :]
            if mentions(later)[old] and any(each.target == new for each in everything(later)):
                continue
            is_local = bool(setters) and set(setters) <= set(everything(earlier))
            is_whole = is_local and mentions(statements)[old] == mentions(body)[old]
            if (
                is_whole
                and variables[old].type == variables[new].type
                and _shares(earlier, old, new, False) is not None
            ):
                pattern = re.compile(re.escape(old) + r"\b")
                for each in everything(body):
                    each.text, each.opposite, each.target = (
                        pattern.sub(new, text) for text in (each.text, each.opposite, each.target)
                    )


def _shares(statements: Sequence[Statement], old: str, new: str, is_set: bool, depth: int = 0) -> bool | None:
    """Whether `old` may have been set by the end; None if `new` is then still needed, or is set itself."""
    for each in statements:
        leaves = each.text == BREAK and not depth
        if each.target == new or (is_set and (new in each.reads or leaves)):
            return None
        is_set |= each.target == old
        for _ in range(1 + each.is_loop):  # a loop's second trip sees what its first has set
            outcomes = [_shares(body, old, new, is_set, depth + each.is_loop) for body in each.bodies]
            if None in outcomes:
                return None
            is_set |= any(outcomes)
    return is_set


class Printer:
    """Declares each variable in the innermost block that has all of its uses."""

    def __init__(self, statements: list[Statement], variables: dict[str, Variable]) -> None:
        self.lines: list[str] = []
        self._variables = variables
        self._mentions = mentions(statements)
        self._assignments = Counter(each.target for each in everything(statements))
        self._names: dict[str, str] = {}
        self._commented: tuple[str, int] | None = None

    def block(self, statements: Sequence[Statement], scope: Names, depth: int) -> None:
        scope, position = Names(scope.taken), 0
        while position < len(statements):
            statement, following = statements[position], statements[position + 1 : position + 2]
            if following and self._counts(statement, following[0]):
                self._loop(following[0], statement, scope, depth)
                position += 1
            elif statement.is_loop:
                self._loop(statement, None, scope, depth)
            else:
                self._comment(statement, depth)
                self._declare_ahead([statement], scope, depth)
                if statement.bodies:
                    self._branch(statement, scope, depth)
                else:
                    self._add(depth, f"{self._assignment(statement, scope)};" if statement.target else statement.text)
            position += 1

    def _add(self, depth: int, text: str) -> None:
        self.lines.append(_INDENT * depth + _MENTION.sub(lambda match: self._names[match[0]], text))

    def _comment(self, statement: Statement, depth: int) -> None:
        place = statement.loc
        if place and place[:2] != self._commented and (text := linecache.getline(place.file, place.line).strip()):
            self._commented = place[:2]
            self.lines.append(f"{_INDENT * depth}/* {place.line}: {comment_text(text)} */")

    def _declare_ahead(self, statements: Sequence[Statement], scope: Names, depth: int) -> None:
        """Those that the first statement doesn't assign itself, and that no block inside of them has to itself."""
        bodies = [mentions(body) for each in statements for body in each.bodies]
        tested = [name for each in statements if each.is_loop for name in self._header(each)]
        for name in mentions(statements):
            is_inner = name not in tested and any(body[name] == self._mentions[name] for body in bodies)
            if name not in self._names and name != statements[0].target and not is_inner:
                variable = self._variables[name]
                self._names[name] = scope.claim(variable.wanted_name)
                self._add(depth, f"{variable.type}{name} = {variable.zero};")

    def _assignment(self, statement: Statement, scope: Names) -> str:
        target, text = statement.target, statement.text
        if target in self._names:
            return f"{target}++" if text == f"{target} + 1" else f"{target} = {text}"
        variable = self._variables[target]
        self._names[target] = scope.claim(variable.wanted_name)
        is_constant = self._assignments[target] == 1 and not variable.type.endswith("*")
        return f"{'const ' * is_constant}{variable.type}{target} = {text}"

    def _branch(self, statement: Statement, scope: Names, depth: int) -> None:
        (then, otherwise), condition = statement.bodies, statement.text
        if not then:
            then, otherwise, condition = otherwise, then, statement.opposite
        if not otherwise and len(then) == 1 and then[0].text.startswith(("return ", BREAK)):
            self._add(depth, f"if ({condition}) {then[0].text}")
            return
        self._add(depth, f"if ({condition}) {{")
        self.block(then, scope, depth + 1)
        if otherwise:
            self._add(depth, "} else {")
            self.block(otherwise, scope, depth + 1)
        self._add(depth, "}")

    def _header(self, loop: Statement) -> list[str]:
        """What a loop's test reads."""
        test = _test_of(loop)
        return test.reads if test else []

    def _counts(self, start: Statement, loop: Statement) -> bool:
        """Whether the two make a `for` statement."""
        if not loop.is_loop or start.target not in self._header(loop):
            return False
        step = loop.bodies[0][-1]
        return step.target == start.target and all(name == start.target or name in self._names for name in step.reads)

    def _loop(self, loop: Statement, start: Statement | None, scope: Names, depth: int) -> None:
        test, (body,) = _test_of(loop), loop.bodies
        whole = [start, loop] if start else [loop]
        self._comment(loop, depth)
        self._declare_ahead(whole, scope, depth)
        if start and test:
            if start.target not in self._names and mentions(whole)[start.target] < self._mentions[start.target]:
                self._add(depth, f"{self._assignment(start, scope)};")
                start = None
            scope = Names(scope.taken)
            first = self._assignment(start, scope) if start else ""
            self._add(depth, f"for ({first}; {test.opposite}; {self._assignment(body[-1], scope)}) {{")
            body = body[:-1]
        else:
            self._add(depth, f"while ({test.opposite}) {{" if test else "for (;;) {")
        self.block(body[bool(test) :], scope, depth + 1)
        self._add(depth, "}")


def _test_of(loop: Statement) -> Statement | None:
    """The `if` that starts a loop's body, if all it does is to leave."""
    first = next(iter(loop.bodies[0]), None)
    is_test = (
        first and len(first.bodies) == 2 and not first.bodies[1] and [each.text for each in first.bodies[0]] == [BREAK]
    )
    return first if is_test else None
