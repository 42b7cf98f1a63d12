"""Reads the rule files and finds the rules that may apply to an instruction.

A process meets few of the rules, so each step waits until it is needed: a line is expanded when its root op turns up,
a pattern is parsed when the op beneath the root turns up too, and the rest of a rule when its pattern matches.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from lanewise.ir import predicates
from lanewise.ir.instructions import Instr
from lanewise.ir.ops import Op
from lanewise.ir.values import Constant
from lanewise.transforms.combine.terms import Application, Term, commuted, is_constant, op_named, parse

# Alternatives that rules may name, as in `icmp.{ANY}`.
_ALTERNATIVES = {
    "ANY": predicates.INTEGER,
    "SWAPPED": tuple(map(predicates.swapped, predicates.INTEGER)),
    "INVERTED": tuple(map(predicates.inverted_integer, predicates.INTEGER)),
    "SIGNED": predicates.INTEGER[:6],
    "UNSIGNED": predicates.INTEGER[:2] + predicates.INTEGER[6:],
    "FLOAT": predicates.FLOAT[1:-1],
    "FLOAT_SWAPPED": tuple(map(predicates.swapped, predicates.FLOAT[1:-1])),
    "FLOAT_INVERTED": tuple(map(predicates.inverted_float, predicates.FLOAT[1:-1])),
}

# Of an operand, all that the index looks at: its op, or else whether it is a constant.
Shape = Op | bool


class Rule:
    """`pattern -> result if guards`, with no alternatives left in it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text

    @cached_property
    def patterns(self) -> list[Application]:
        """The pattern as written, and then with its operands in the other orders."""
        (written,) = parse(self.text.partition(" -> ")[0])
        assert isinstance(written, Application)
        variants = commuted(written)
        return [term for term in variants if isinstance(term, Application) and term.predicate == written.predicate]

    @cached_property
    def result(self) -> Term:
        (result,) = parse(self.text.partition(" -> ")[2].partition(" if ")[0])
        return result

    @cached_property
    def guards(self) -> tuple[Term, ...]:
        return parse(self.text.partition(" if ")[2])


class Rulebook:
    """Rules in the order in which they are tried."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines: dict[str, list[str]] = {}  # by the name of the root op
        for line in lines:
            if line and line[0] != "#":
                names = line[1 : line.index("}")].split("|") if line[0] == "{" else [line.partition("(")[0]]
                for name in dict.fromkeys(map(_op_name, names)):
                    self._lines.setdefault(name, []).append(line)
        self._root_names = {op_named(name): name for name in self._lines}
        self._expanded: dict[str, list[str]] = {}
        self._rules: dict[tuple[Op, str | None], list[tuple[Op | None, Rule]]] = {}
        self._candidates: dict[tuple[object, ...], list[tuple[Rule, Application]]] = {}

    def candidates(self, instr: Instr) -> list[tuple[Rule, Application]]:
        """The rules whose pattern fits the instruction's op and the ops of its operands."""
        if instr.op not in self._root_names:
            return []
        predicate = instr.attr if isinstance(instr.attr, str) else None
        shapes = [value.op if isinstance(value, Instr) else isinstance(value, Constant) for value in instr.operands]
        key = (instr.op, predicate, *shapes)
        found = self._candidates.get(key)
        if found is None:
            found = self._candidates[key] = [
                (rule, pattern)
                for inner, rule in self._rooted_at(instr.op, predicate)
                if inner is None or inner in shapes
                for pattern in rule.patterns
                if _fits(pattern, shapes)
            ]
            # A pattern that fits as it is written leaves the operands in their order.
            found.sort(key=lambda candidate: candidate[1] is not candidate[0].patterns[0])
        return found

    def all_rules(self) -> list[Rule]:
        lines = dict.fromkeys(line for group in self._lines.values() for line in group)
        return [Rule(text) for line in lines for text in expand(line)]

    def _rooted_at(self, op: Op, predicate: str | None) -> list[tuple[Op | None, Rule]]:
        """The rules for this op, each with the first op that its pattern names beneath the root."""
        if (op, predicate) not in self._rules:
            name = self._root_names[op]
            if name not in self._expanded:
                self._expanded[name] = [text for line in self._lines[name] for text in expand(line)]
            head = f"{name}.{predicate}" if predicate else name
            heads = (f"{head}(", f"{head}.")
            texts = [text for text in self._expanded[name] if text.startswith(heads)]
            self._rules[op, predicate] = [(_first_inner_op(text), Rule(text)) for text in texts]
        return self._rules[op, predicate]


def expand(line: str) -> list[str]:
    """One rule for each position in the line's alternatives, `{a|b}`, which all advance together."""
    pieces = line.replace("}", "{").split("{")
    if len(pieces) == 1:
        return pieces
    template = "{}".join(pieces[::2])
    groups = [_ALTERNATIVES.get(piece) or piece.split("|") for piece in pieces[1::2]]
    return [template.format(*choice) for choice in zip(*groups, strict=True)]


@cache
def _op_name(head: str) -> str:
    return head.rpartition("@")[2].replace("{", ".").replace("!", ".").replace(":", ".").partition(".")[0]


def _first_inner_op(text: str) -> Op | None:
    pieces = text.partition(" -> ")[0].split("(", 2)
    return op_named(_op_name(pieces[1].rpartition(" ")[2])) if len(pieces) == 3 else None


def _fits(pattern: Application, shapes: Sequence[Shape]) -> bool:
    for term, shape in zip(pattern.arguments, shapes, strict=True):
        if term.op is not shape if isinstance(term, Application) else is_constant(term) and shape is not True:
            return False
    return True


@cache
def standard_rules() -> Rulebook:
    folder = os.path.join(os.path.dirname(__file__), "rules")
    lines: list[str] = []
    for name in sorted(os.listdir(folder)):
        if name.endswith(".rules"):
            with open(os.path.join(folder, name), encoding="utf-8") as file:
                lines += file.read().splitlines()
    return Rulebook(lines)
