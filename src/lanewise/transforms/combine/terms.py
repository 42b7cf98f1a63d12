"""The terms of which rules are made, and their parser. docs/rules.md describes the notation."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import product

from lanewise.ir import flags, ops, predicates
from lanewise.ir.ops import Op
from lanewise.ir.types import FloatType, Type
from lanewise.ir.values import Constant, const_float, const_int, poison
from lanewise.numeric.bits import limits

_FLAGS = {
    "nsw": flags.NSW,
    "nuw": flags.NUW,
    "exact": flags.EXACT,
    "disjoint": flags.DISJOINT,
    "nneg": flags.NNEG,
    "nnan": flags.NNAN,
    "nsz": flags.NSZ,
}
_NAMED_LITERALS = ("true", "false", "poison", "MIN", "MAX", "INF", "NAN")


class Term:
    __slots__ = ("annotation", "name")

    def __init__(self, name: str, annotation: str) -> None:
        self.name = name
        self.annotation = annotation  # what follows a colon: `i1`, `any`, or a variable whose type this term has


class Variable(Term):
    """Stands for any value or, if its name is upper case, for a constant."""

    __slots__ = ()


class Literal(Term):
    __slots__ = ()


class Application(Term):
    """An op with its operands, or a word of the guards' vocabulary with its arguments."""

    __slots__ = ("arguments", "flags", "inherits_flags", "label", "op", "predicate", "single_use", "token")

    def __init__(self, token: str, arguments: tuple[Term, ...]) -> None:
        self.token = token
        self.arguments = arguments
        self.label, _, head = token.rpartition("@")
        head, _, self.annotation = head.partition(":")
        self.single_use = head.endswith("!")
        self.name, *suffixes = head.rstrip("!").split(".")
        self.op = op_named(self.name)
        self.predicate = suffixes.pop(0) if self.op is ops.ICMP or self.op is ops.FCMP else None
        self.inherits_flags = "*" in suffixes
        self.flags = 0
        for suffix in suffixes:
            self.flags |= 0 if suffix == "*" else _FLAGS[suffix]


def op_named(name: str) -> Op | None:
    """Rules spell an op as the op table's variable, in lower case."""
    op = getattr(ops, name.upper(), None)
    return op if isinstance(op, Op) else None


def parse(text: str) -> tuple[Term, ...]:
    """The terms of a list that is separated by commas."""
    return _terms(iter(text.replace("(", "( ").replace(")", " )").replace(",", " ").split()))


def _terms(tokens: Iterator[str]) -> tuple[Term, ...]:
    terms: list[Term] = []
    for token in tokens:
        if token == ")":
            break
        terms.append(Application(token[:-1], _terms(tokens)) if token[-1] == "(" else _leaf(token))
    return tuple(terms)


@cache
def _leaf(token: str) -> Term:
    name, _, annotation = token.partition(":")
    is_literal = name[0] in "-0123456789" or name in _NAMED_LITERALS
    return Literal(name, annotation) if is_literal else Variable(name, annotation)


@cache
def literal_value(text: str, type: Type) -> Constant | None:
    """What a literal means in `type`. None if one is about integers and the other is not."""
    if text == "poison":
        return poison(type)
    if "." in text or text.lstrip("-") in ("INF", "NAN"):
        return const_float(type, float(text)) if isinstance(type.scalar, FloatType) else None
    if isinstance(type.scalar, FloatType):
        return None
    if text in ("true", "false"):
        return const_int(type, text == "true") if type.bits == 1 else None
    least, greatest = limits(type.bits, signed=True)
    return const_int(type, least if text == "MIN" else greatest if text == "MAX" else int(text))


def is_constant(term: Term) -> bool:
    return isinstance(term, Literal) or (isinstance(term, Variable) and term.name.isupper())


def commuted(term: Term) -> list[Term]:
    """The pattern in every order of operands that means the same. Constants stay where they are written."""
    if not isinstance(term, Application):
        return [term]
    variants: list[Term] = []
    for arguments in product(*map(commuted, term.arguments)):
        variants.append(term if arguments == term.arguments else Application(term.token, arguments))
        if term.op and (term.op.commutative or term.predicate):
            first, second, *rest = arguments
            if first is not second and not is_constant(first) and not is_constant(second):
                variants.append(Application(_mirrored(term), (second, first, *rest)))
    return variants


def _mirrored(term: Application) -> str:
    if term.predicate is None:
        return term.token
    return term.token.replace(f".{term.predicate}", f".{predicates.swapped(term.predicate)}", 1)
