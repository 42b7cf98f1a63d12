"""Every way to give types to a pattern."""

from typing import NamedTuple

from lanewise.ir import ops
from lanewise.ir.types import I1, I32, FloatType, Type
from lanewise.semantics import floats
from lanewise.transforms.combine.terms import Application, Literal, Term

_WIDENING = (ops.SEXT, ops.ZEXT, ops.FPEXT)
_NARROWING = (ops.TRUNC, ops.FPTRUNC)
_POLYMORPHIC = (ops.SELECT, ops.FREEZE, ops.BITCAST)


class Typed(NamedTuple):
    term: Term
    type: Type
    operands: tuple["Typed", ...] = ()

    def walk(self):
        yield self
        for operand in self.operands:
            yield from operand.walk()


def is_float(type):
    return isinstance(type, FloatType)


def mentions_floats(term):
    return isinstance(term, Application) and (term.op in floats.MEANINGS or any(map(mentions_floats, term.arguments)))


def typings(pattern, types):
    """The pattern with types from `types`, in every consistent way."""
    for type in types:
        for typed, _ in _typings(pattern, type, types, {}):
            yield typed


def _typings(term, type, types, names):
    if isinstance(term, Literal):
        if _literal_fits(term.name, type):
            yield Typed(term, type), names
    elif not isinstance(term, Application):
        if (term.name == "_" or names.get(term.name, type) is type) and (term.annotation != "i1" or type is I1):
            yield Typed(term, type), names | {term.name: type}
    elif _may_give(term.op, type):
        for operand_types in _operand_types(term, type, types):
            for operands, bound in _sequences(term.arguments, operand_types, types, names | {term.label: type}):
                yield Typed(term, type, operands), bound


def _sequences(terms, wanted, types, names):
    if not terms:
        yield (), names
        return
    for first, bound in _typings(terms[0], wanted[0], types, names):
        for rest, all_bound in _sequences(terms[1:], wanted[1:], types, bound):
            yield (first, *rest), all_bound


def _literal_fits(name, type):
    if name in ("true", "false"):
        return type is I1
    return name == "poison" or is_float(type) == ("." in name or name.lstrip("-") in ("INF", "NAN"))


def _may_give(op, type):
    if op in (ops.ICMP, ops.FCMP):
        return type is I1
    if op is ops.BSWAP and type.bits % 16:
        return False
    return op in _POLYMORPHIC or is_float(type) == (op in floats.MEANINGS and op not in (ops.FPTOSI, ops.FPTOUI))


def _operand_types(term, type, types):
    op, count = term.op, len(term.arguments)
    if op is ops.SELECT:
        return [(I1, type, type)]
    if op in ops.IMMEDIATE_OPERAND:
        return [(type,) * (count - 1) + (I1 if count == 2 else I32,)]
    if op is ops.BITCAST:
        return [(source,) for source in types if source.bits == type.bits]
    if not op.is_cast and not term.predicate:
        return [(type,) * count]
    reads_floats = op in floats.MEANINGS and op not in (ops.SITOFP, ops.UITOFP)
    return [
        (source,) * count
        for source in types
        if is_float(source) == reads_floats
        and (op not in _WIDENING or source.bits < type.bits)
        and (op not in _NARROWING or source.bits > type.bits)
    ]
