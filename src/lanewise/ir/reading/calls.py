"""Reads calls. The call of an intrinsic that we model becomes that intrinsic's op."""

from __future__ import annotations

from lanewise.ir import flags, ops
from lanewise.ir.annotations import CallSite
from lanewise.ir.instructions import Function, Instr, Module, Site
from lanewise.ir.intrinsics import ADDRESS_OPERAND, is_pure_intrinsic, op_named
from lanewise.ir.ops import Op
from lanewise.ir.reading.attributes import AttributeReader, key_and_value
from lanewise.ir.reading.metadata import MetadataReader
from lanewise.ir.reading.operands import OperandReader
from lanewise.ir.reading.tokens import Unsupported, has_sigil, name_of, unquote
from lanewise.ir.types import METADATA, PTR, Type
from lanewise.ir.values import ConstInt, MetadataOperand, Value


class CallReader:
    def __init__(
        self, operands: OperandReader, attributes: AttributeReader, metadata: MetadataReader, module: Module
    ) -> None:
        self.tokens = operands.tokens
        self.terms = operands.terms
        self.operands = operands
        self.attributes = attributes
        self.metadata = metadata
        self.module = module

    def call(self, marker: str) -> Instr:
        """What follows `call` and its flags."""
        tokens = self.tokens
        first = tokens.index
        self.attributes.calling_convention()
        self.attributes.attributes()
        qualifiers = tokens.text_from(first)
        if self.terms.address_space():
            raise Unsupported("a call in another address space")
        result = self.terms.modelled_type()
        parameters = tokens.list_until(")", self._parameter_type) if tokens.accept("(") else None
        target = self._target()
        tokens.expect("(")
        arguments = tokens.list_until(")", self._argument)
        values = [value for value, _ in arguments]
        fixed = self._fixed_parameters(parameters, values, first)
        attributes = self.attributes.function_attributes()
        bundles = tokens.list_until("]", self._bundle) if tokens.accept("[") else []
        site = CallSite(
            marker,
            qualifiers,
            fixed,
            tuple(words for _, words in arguments),
            tuple(attributes),
            tuple((tag, len(members)) for tag, members in bundles),
        )
        if isinstance(target, str):
            if op := op_named(target):
                return _intrinsic(op, result, values, site)
            target = self._declare_intrinsic(target, result, values, fixed)
        return Instr(ops.CALL, result, [target, *values, *(value for _, members in bundles for value in members)], site)

    def _target(self) -> Value | str:
        """The callee, or only its name if it is an intrinsic, which needs no declaration."""
        tokens = self.tokens
        if tokens.peek() == "asm":
            raise Unsupported("inline assembly")
        name = name_of(tokens.peek()) if has_sigil(tokens.peek(), "@") else ""
        if name.startswith("llvm.") or (op_named(name) and name not in self.module.functions):
            tokens.take()
            return name
        return self.operands.value(PTR)

    def _declare_intrinsic(
        self, name: str, result: Type, arguments: list[Value], fixed: tuple[Type, ...] | None
    ) -> Function:
        parameters = [value.type for value in arguments] if fixed is None else fixed
        function = self.module.declare(name, result, parameters, is_pure_intrinsic(name))
        function.is_variadic |= fixed is not None
        return function

    def _parameter_type(self) -> Type | None:
        return None if self.tokens.accept("...") else self.terms.modelled_type()

    def _fixed_parameters(
        self, parameters: list[Type | None] | None, arguments: list[Value], index: int
    ) -> tuple[Type, ...] | None:
        if parameters is None:
            return None
        is_variadic = parameters[-1:] == [None]
        fixed = parameters[:-1] if is_variadic else parameters
        types = [value.type for value in (arguments[: len(fixed)] if is_variadic else arguments)]
        if types != fixed:
            raise self.tokens.error("the call's arguments don't match its function type", index)
        return tuple(types) if is_variadic else None

    def _argument(self) -> tuple[Value, tuple[str, ...]]:
        type = self.terms.modelled_type()
        if type is METADATA:
            if not self.tokens.peek().startswith("!"):
                raise Unsupported("a value passed as metadata")
            return MetadataOperand(self.metadata.node().text), ()
        attributes = tuple(self.attributes.attributes())
        return self.operands.value(type), attributes

    def _bundle(self) -> tuple[str, list[Value]]:
        tag = self.tokens.peek()
        self.tokens.string()
        self.tokens.expect("(")
        return tag, self.tokens.list_until(")", self.operands.typed)


def _intrinsic(op: Op, result: Type, operands: list[Value], site: CallSite) -> Instr:
    """The call's other attributes are promises, which may be dropped."""
    if site.bundles:
        raise Unsupported(f"an operand bundle on {op.name}")
    attributes = dict(map(key_and_value, site.attributes))
    attr: Site | int | None = None
    if op.checks and (exception := attributes.get('"raises"')):
        attr = Site(unquote(exception), unquote(attributes.get('"message"') or '""'))
    elif op in ADDRESS_OPERAND and len(operands) >= 3:
        address = ADDRESS_OPERAND[op]
        if len(operands) == 4 and isinstance(alignment := operands[address + 1], ConstInt):  # as before LLVM 22
            del operands[address + 1]
            attr = alignment.unsigned or 1
        else:
            words = site.argument_attributes[address]
            attr = next((int(word.removeprefix("align ")) for word in words if word.startswith("align ")), 1)
    bits = flags.STRICTFP * ("strictfp" in attributes) | flags.INBOUNDS * ('"inbounds"' in attributes)
    return Instr(op, result, operands, attr, bits)
