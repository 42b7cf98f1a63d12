"""Reads types and constants."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal

from lanewise.ir import types, values
from lanewise.ir.reading.tokens import Tokens, Unsupported, has_sigil, is_number, name_of, unquote_bytes
from lanewise.ir.types import ArrayType, FloatType, IntType, PointerType, StructType, Type
from lanewise.ir.values import Constant, Global
from lanewise.limits import DEEPEST_IR, WIDEST_INTEGER
from lanewise.numeric import floats

EXPRESSIONS = frozenset(
    ("getelementptr", "trunc", "ptrtoint", "inttoptr", "bitcast", "addrspacecast", "add", "sub", "xor")
)
_OTHER_CONSTANTS = frozenset(
    (
        *("blockaddress", "dso_local_equivalent", "no_cfi", "ptrauth", "ptrtoaddr"),
        *("extractelement", "insertelement", "shufflevector"),
    )
)
_UNMODELLED_TYPES = ("bfloat", "x86_fp80", "fp128", "ppc_fp128", "x86_amx", "token")
_MOST_BITS = 1 << 23  # LLVM's limit
_MOST_LANES = 1 << 16  # passes may look at each lane


class TermReader:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.globals: dict[str, Global] = {}
        self.type_definitions: dict[str, int] = {}  # where each named type's body starts; it is read on first use
        self._named: dict[str, Type | None] = {}  # None while it is being read
        self._unmodelled: dict[Type, str] = {}  # with the part of it that is to blame
        self._depths: dict[Type, int] = {}  # of those that hold others
        modelled = (types.VOID, types.METADATA, types.HALF, types.FLOAT, types.DOUBLE)
        self._words = {type.text: type for type in (*modelled, *map(self._opaque, _UNMODELLED_TYPES))}

    def type(self) -> Type:
        """Any type. One that we don't model is good only for printing."""
        tokens = self.tokens
        type = self._words.get(tokens.peek())
        if type:
            tokens.index += 1
        else:
            type = self._compound_type()
        while tokens.peek() in ("*", "(", "addrspace") and (space := self._old_pointer_suffix()) is not None:
            type = types.pointer(space)
        return type

    def modelled_type(self) -> Type:
        type = self.type()
        self.require_modelled(type)
        return type

    def require_modelled(self, type: Type) -> None:
        if type in self._unmodelled:
            raise Unsupported(f"the type {self._unmodelled[type]}")

    def address_space(self) -> int:
        """Reads `addrspace(N)`, if that comes next."""
        if not self.tokens.accept("addrspace"):
            return 0
        self.tokens.expect("(")
        space = self.tokens.number("an address space")
        self.tokens.expect(")")
        return space

    def named_type(self, name: str) -> Type:
        tokens = self.tokens
        if name not in self._named:
            self._named[name] = None
            resume, tokens.index = tokens.index, self.type_definitions[name]
            self._named[name] = self.type_body(tokens.texts[tokens.index - 3])
            tokens.index = resume
        type = self._named[name]
        if type is None:
            raise tokens.error(f"the type %{name} contains itself", tokens.index - 1)
        return type

    def type_body(self, spelling: str) -> Type:
        """What follows `%name = type`."""
        if self.tokens.accept("opaque"):
            return self._opaque(spelling)
        body = self.type()
        if not isinstance(body, StructType):
            return body
        named = StructType(body.fields, body.packed)  # not interned: it differs from every other struct
        named.text = spelling
        return self._containing(named, body.fields)

    def _compound_type(self) -> Type:
        tokens = self.tokens
        first, token = tokens.index, tokens.peek()
        if token[:1] == "i" and is_number(token[1:]):
            if not 1 <= int(token[1:]) <= _MOST_BITS:
                raise tokens.error(f"an integer has from 1 to {_MOST_BITS} bits")
            bits = int(tokens.take()[1:])
            return self._words.setdefault(token, types.integer(bits) if bits <= WIDEST_INTEGER else self._opaque(token))
        if tokens.accept("ptr"):
            return types.pointer(self.address_space())
        if has_sigil(token, "%"):
            if name_of(token) not in self.type_definitions:
                raise tokens.expected("a type")
            tokens.take()
            return types.PTR if tokens.peek() == "*" else self.named_type(name_of(token))
        if tokens.accept("["):
            length = tokens.number("the array's length")
            tokens.expect("x")
            element = self._member_type()
            tokens.expect("]")
            return self._containing(types.array(element, length), [element])
        if tokens.accept("{"):
            return self._struct(False)
        if tokens.accept("<"):
            type = self._struct(True) if tokens.accept("{") else self._vector()
            tokens.expect(">")
            return type
        if tokens.peek(1) == "(" and tokens.accept("target"):
            tokens.skip_group()
            return self._opaque(tokens.text_from(first))
        raise tokens.expected("a type")

    def _struct(self, packed: bool) -> Type:
        fields = self.tokens.list_until("}", self._member_type)
        return self._containing(types.struct(tuple(fields), packed), fields)

    def _vector(self) -> Type:
        tokens = self.tokens
        first = tokens.index
        is_scalable = tokens.accept("vscale")
        if is_scalable:
            tokens.expect("x")
        lanes = tokens.number("the number of lanes")
        tokens.expect("x")
        scalar = self._member_type()
        if not lanes or not (isinstance(scalar, IntType | FloatType | PointerType) or scalar in self._unmodelled):
            raise tokens.error("a vector holds one or more integers, floats or pointers", first)
        if is_scalable or lanes > _MOST_LANES:
            return self._opaque(f"<{tokens.text_from(first)}>")
        return self._containing(types.vector(scalar, lanes), [scalar])

    def _member_type(self) -> Type:
        type = self.type()
        if type is types.VOID or type is types.METADATA:
            raise self.tokens.error(f"{type} can't be part of another type", self.tokens.index - 1)
        return type

    def _old_pointer_suffix(self) -> int | None:
        """Reads the end of `i8*` or `void (i32)*`, which LLVM still takes to mean `ptr`, and gives its space."""
        tokens = self.tokens
        first = tokens.index
        if tokens.peek() == "(":
            tokens.skip_group()
        space = self.address_space()
        if tokens.accept("*"):
            return space
        tokens.index = first
        return None

    def _opaque(self, text: str) -> Type:
        type = Type(text)
        self._unmodelled[type] = text
        return type

    def _containing(self, type: Type, members: Sequence[Type]) -> Type:
        self._depths[type] = 1 + max((self._depths.get(member, 0) for member in members), default=0)
        if self._depths[type] > DEEPEST_IR:
            raise self.tokens.too_deep(self.tokens.index - 1)
        for member in members:
            if member in self._unmodelled:
                self._unmodelled[type] = self._unmodelled[member]
        return type

    def constant(self, type: Type) -> Constant:
        tokens = self.tokens
        token = tokens.peek()
        if type is types.VOID or type is types.METADATA:
            raise tokens.error(f"no value has the type {type}", tokens.index - 1)
        if token in EXPRESSIONS or token in _OTHER_CONSTANTS:
            raise Unsupported(f"a constant `{token}` expression")
        if token in ("poison", "undef", "zeroinitializer"):
            tokens.take()
            return {"poison": values.poison, "undef": values.undef, "zeroinitializer": values.zero}[token](type)
        if has_sigil(token, "@"):
            return self._global(type)
        if isinstance(type, IntType):
            return values.const_int(type, self.integer(type))
        if isinstance(type, FloatType):
            return values.const_float_bits(type, self._float_bits(type))
        if isinstance(type, PointerType) and tokens.accept("null"):
            return values.null(type)
        if type.lanes and tokens.accept("splat"):
            tokens.expect("(")
            (scalar,) = self._elements(")", [type.scalar])
            return values.splat(scalar, type)
        return self._aggregate(type)

    def integer(self, type: Type) -> int:
        tokens = self.tokens
        token = tokens.peek()
        if type is types.I1 and token in ("true", "false"):
            return int(tokens.take() == "true")
        if len(token) > WIDEST_INTEGER:
            raise tokens.error(f"this number is too long: over {WIDEST_INTEGER:,} digits")
        if re.fullmatch(r"-?[0-9]+", token):
            return int(Decimal(tokens.take()))  # `int` alone refuses thousands of digits
        if re.fullmatch(r"[us]0x[0-9a-fA-F]+", token):
            value = int(tokens.take()[1:], 16)
            return value - (1 << value.bit_length()) if token[0] == "s" and value else value
        raise tokens.expected(f"a value of type {type}")

    def _global(self, type: Type) -> Constant:
        tokens = self.tokens
        value = self.globals.get(name_of(tokens.peek()))
        if value is None:
            raise tokens.error(f"{tokens.peek()} is not defined")
        if value.type is not type:
            raise tokens.error(f"{tokens.peek()} has type {value.type}, but is used as {type}")
        tokens.take()
        return value

    def _float_bits(self, type: Type) -> int:
        tokens = self.tokens
        token = tokens.peek()
        if type is types.HALF and re.fullmatch(r"0xH[0-9a-fA-F]{1,4}", token):
            return int(tokens.take()[3:], 16)
        if re.fullmatch(r"0x[0-9a-fA-F]{1,16}", token):
            double = int(token, 16)
        elif re.fullmatch(r"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?", token):
            double = floats.DOUBLE.from_float(float(token))
        else:
            raise tokens.expected(f"a value of type {type}")
        format = floats.format_of_width(type.bits)
        bits = format.convert(double, floats.DOUBLE)
        if floats.DOUBLE.convert(bits, format) != double:
            raise tokens.error(f"a {type} can't hold {token} exactly")
        tokens.take()
        return bits

    def _aggregate(self, type: Type) -> Constant:
        tokens = self.tokens
        token = tokens.peek()
        elements: Sequence[Constant]
        if isinstance(type, ArrayType) and type.element is types.I8 and token.startswith('c"'):
            elements = [values.const_int(types.I8, byte) for byte in unquote_bytes(token)]
            if len(elements) != type.length:
                raise tokens.error(f"the string has {len(elements)} bytes, but its type is {type}")
            tokens.take()
        elif isinstance(type, ArrayType) and tokens.accept("["):
            # More elements than there are tokens would be a mistake, so don't make a list of that length.
            elements = self._elements("]", [type.element] * min(type.length, tokens.end))
        elif type.lanes and tokens.accept("<"):
            elements = self._elements(">", [type.scalar] * type.lanes)
        elif isinstance(type, StructType) and (not type.packed or tokens.accept("<")) and tokens.accept("{"):
            elements = self._elements("}", type.fields)
            if type.packed:
                tokens.expect(">")
        else:
            raise tokens.expected(f"a value of type {type}")
        return values.const_aggregate(type, tuple(elements)) if elements else values.zero(type)

    def _elements(self, closer: str, expected: Sequence[Type]) -> list[Constant]:
        tokens = self.tokens
        elements: list[Constant] = []
        for type in expected:
            if elements and not tokens.accept(","):
                raise tokens.expected(f"`,` and another {type}")
            first = tokens.index
            if self.type() is not type:
                raise tokens.error(f"expected an element of type {type}", first)
            elements.append(self.constant(type))
        tokens.expect(closer)
        return elements
