"""Arrays and their views. A view is a change of subscripts, so every access names the array that holds the memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeGuard

from lanewise.frontend import integers, values
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.integers import ONE, ZERO, plus, times
from lanewise.frontend.scalars import Scalar, constant, convert, stored, type_of
from lanewise.frontend.values import Form, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.flags import INBOUNDS
from lanewise.ir.instructions import Instr
from lanewise.ir.types import I1, I8, I64, PTR, Type
from lanewise.numeric.kinds import BOOL_, EXTENT_LIMIT, INT, ArrayKind, FixedKind, Kind, Layout, ScalarKind

# NumPy allows arrays at any address.
ALIGNMENT = 1
_ARITHMETIC = (ops.ADD, ops.SUB, ops.SMIN, ops.SMAX, ops.ASHR, ops.LSHR, ops.UDIV, ops.ICMP, ops.SELECT)


class Element:
    """What an array holds: how its bits in memory become a value, and back."""

    __slots__ = ("kind", "type")

    def __init__(self, kind: ScalarKind | FixedKind, type: Type) -> None:
        self.kind = kind
        self.type = type

    def wrap(self, e: Emitter, bits: ir.Value) -> Value:
        raise NotImplementedError

    def unwrap(self, e: Emitter, value: Value) -> ir.Value:
        """The bits that `a[i] = value` stores."""
        raise NotImplementedError

    def cast(self, e: Emitter, value: Value) -> ir.Value:
        """The bits that `a[:] = b` stores for an element of b."""
        return self.unwrap(e, value)

    def attribute(self, e: Emitter, array: ArrayLike, name: str) -> Value | None:
        """An attribute that only arrays of this element have."""
        return None


class NumberElement(Element):
    __slots__ = ()

    kind: ScalarKind

    def __init__(self, kind: ScalarKind) -> None:
        super().__init__(kind, I8 if kind is BOOL_ else type_of(kind))

    def wrap(self, e: Emitter, bits: ir.Value) -> Value:
        if self.kind.is_complex:
            from lanewise.frontend.complexes import unpacked

            return unpacked(e, self.kind, bits)
        return Scalar(self.kind, e.icmp("ne", bits, ir.zero(I8)) if self.kind is BOOL_ else bits)

    def unwrap(self, e: Emitter, value: Value) -> ir.Value:
        number = value if isinstance(value, Scalar) else value.unary(e, "int" if self.kind.is_integer else "float")
        if not isinstance(number, Scalar):
            raise e.error(f"{value.describe()} can't be stored in an element of type {self.kind}")
        if self.kind.is_complex:
            from lanewise.frontend.complexes import as_complex, packed

            return packed(e, as_complex(e, number, self.kind))
        bits = stored(e, number, self.kind).ir
        return e.cast(ops.ZEXT, bits, I8) if self.kind is BOOL_ else bits

    def cast(self, e: Emitter, value: Value) -> ir.Value:
        return self.unwrap(e, convert(e, value, self.kind) if isinstance(value, Scalar) else value)


class Owner:
    """Stands for an argument's or a capture's memory, or for any of `sources` where paths meet."""

    __slots__ = ("exclusive", "sources", "written")

    def __init__(self, exclusive: bool = True) -> None:
        self.exclusive = exclusive  # if two owners are, their memory doesn't overlap where either is written
        self.sources: list[Owner] = []
        self.written = False

    def mark_written(self) -> None:
        pending = [self]
        while pending:
            owner = pending.pop()
            if not owner.written:
                owner.written = True
                pending += owner.sources

    def add_source(self, source: Owner) -> None:
        self.sources.append(source)
        if self.written:
            source.mark_written()


class Memory:
    """What the IR knows as an array: a base address, and an extent and a stride in bytes for each axis."""

    __slots__ = ("base", "disjoint", "extents", "layout", "owner", "strides", "writable")

    def __init__(
        self,
        base: ir.Value,
        extents: Sequence[Scalar],
        strides: Sequence[Scalar],
        layout: Layout,
        owner: Owner,
        writable: ir.Value = ir.TRUE,
        disjoint: bool = True,
    ) -> None:
        self.base = base
        self.extents = extents
        self.strides = strides
        self.layout = layout
        self.owner = owner
        self.writable = writable
        self.disjoint = disjoint  # whether different subscripts are sure to be different elements


class Axis:
    """An axis of a view. It walks along axis `source` of the memory, or along none if it is new or broadcast."""

    __slots__ = ("extent", "source", "step")

    def __init__(self, extent: Scalar, source: int | None, step: Scalar = ONE) -> None:
        self.extent = extent
        self.source = source
        self.step = step


class ArrayLike(Value):
    """An array to the user: one in memory, or one whose elements are computed as they are needed."""

    __slots__ = ("element",)

    element: Element

    @property
    def shape(self) -> list[Scalar]:
        raise NotImplementedError

    @property
    def layout(self) -> Layout:
        """As far as it is known at compile time."""
        raise NotImplementedError

    @property
    def dense_layout(self) -> Layout:
        """The order in which one index can run over all the elements; "strided" if none can."""
        return self.layout

    def collapsed(self, e: Emitter, size: Scalar) -> ArrayLike:
        """All of its `size` elements along one axis, in the order of its dense layout."""
        raise NotImplementedError

    def load(self, e: Emitter, indices: Sequence[Scalar]) -> Value:
        """The element at indices that are in range."""
        raise NotImplementedError

    def row(self, e: Emitter, index: Scalar) -> Value:
        """`self[index]`, for an index that is in range."""
        raise NotImplementedError

    def transposed(self, order: Sequence[int]) -> ArrayLike:
        raise NotImplementedError

    def in_memory(self, e: Emitter) -> Array:
        raise NotImplementedError

    def held(self, e: Emitter, uses: int | None) -> ArrayLike | None:
        """What a variable that is read this often holds, if not an array in memory."""
        return None

    def describe(self) -> str:
        return f"a {len(self.shape)}-D {self.element.kind!r} array"

    def form(self, e: Emitter) -> Form:
        return ArrayForm(self.element, len(self.shape), self.layout, disjoint=True)

    def attribute(self, e: Emitter, name: str) -> Value | None:
        return self.element.attribute(e, self, name)

    def truth(self, e: Emitter) -> ir.Value:
        raise e.error("the truth value of an array is ambiguous", fix="test an element, or use .any() or .all()")

    def sequence(self, e: Emitter) -> values.Sequence:
        if not self.shape:
            raise e.error("a 0-D array has no length")
        return values.Sequence(self.shape[0], lambda index: self.row(e, index))


class Array(ArrayLike):
    __slots__ = ("axes", "memory", "origin")

    def __init__(
        self,
        element: Element,
        memory: Memory,
        axes: Sequence[Axis] | None = None,
        origin: Sequence[Scalar] | None = None,
    ) -> None:
        """All of the memory, or the view whose first element has the subscripts `origin`."""
        self.element = element
        self.memory = memory
        self.axes = [Axis(extent, index) for index, extent in enumerate(memory.extents)] if axes is None else axes
        self.origin = [ZERO] * len(memory.extents) if origin is None else origin

    @property
    def shape(self) -> list[Scalar]:
        return [axis.extent for axis in self.axes]

    @property
    def layout(self) -> Layout:
        memory = self.memory
        if memory.layout == "strided" or not self.axes:
            return "strided" if self.axes else "C"
        sources = list(range(len(memory.extents)))
        fastest_first = sources[::-1] if memory.layout == "C" else sources
        orders: tuple[tuple[Layout, Sequence[Axis]], ...] = (("C", self.axes[::-1]), ("F", self.axes))
        for layout, axes in orders:
            in_order = [axis.source for axis in axes] == fastest_first[: len(axes)]
            if in_order and all(axis.step.constant == 1 for axis in axes):
                whole = zip(axes[:-1], fastest_first, strict=False)
                if all(axis.extent.ir is memory.extents[source].ir for axis, source in whole):
                    return layout
        return "strided"

    def form(self, e: Emitter) -> Form:
        return ArrayForm(self.element, len(self.axes), self.layout, self.memory.disjoint)

    def with_element(self, element: Element) -> Array:
        """The same bits, read as another element of the same size."""
        return Array(element, self.memory, self.axes, self.origin)

    def with_axes(self, axes: Sequence[Axis]) -> Array:
        return Array(self.element, self.memory, axes, self.origin)

    def collapsed(self, e: Emitter, size: Scalar) -> Array:
        old, step = self.memory, constant(self.element.kind.itemsize)
        return Array(
            self.element, Memory(self.first_address(e), [size], [step], "C", old.owner, old.writable, old.disjoint)
        )

    def strides(self, e: Emitter) -> list[Scalar]:
        """In bytes."""
        strides = self.memory.strides
        return [ZERO if axis.source is None else scaled(e, strides[axis.source], axis.step) for axis in self.axes]

    def first_address(self, e: Emitter) -> ir.Value:
        if all(index.constant == 0 for index in self.origin):
            return self.memory.base
        return self._address(e, self.origin, flags=0)

    def address(self, e: Emitter, indices: Sequence[Scalar]) -> ir.Value:
        """Of the element at indices that are in range."""
        subscripts = list(self.origin)
        for axis, index in zip(self.axes, indices, strict=True):
            if axis.source is not None:
                subscripts[axis.source] = plus(e, subscripts[axis.source], times(e, index, axis.step))
        return self._address(e, subscripts, INBOUNDS if self.memory.disjoint else 0)

    def _address(self, e: Emitter, subscripts: Sequence[Scalar], flags: int) -> ir.Value:
        memory = self.memory
        if not subscripts:
            return memory.base
        axes = zip(subscripts, memory.extents, memory.strides, strict=True)
        return e.element(memory.base, [(index.ir, length.ir, stride.ir) for index, length, stride in axes], flags)

    def load(self, e: Emitter, indices: Sequence[Scalar]) -> Value:
        if isinstance(self.element, NumberElement) and self.element.kind.is_complex:
            from lanewise.frontend import complexes

            return complexes.load(e, self, self.element.kind, indices)
        return self.element.wrap(e, e.load(self.element.type, self.address(e, indices), ALIGNMENT))

    def store(self, e: Emitter, indices: Sequence[Scalar], bits: ir.Value) -> None:
        if isinstance(self.element, NumberElement) and self.element.kind.is_complex:
            from lanewise.frontend import complexes

            complexes.store(e, self, self.element.kind, indices, bits)
            return
        self.memory.owner.mark_written()
        e.store(bits, self.address(e, indices), ALIGNMENT)

    def require_writable(self, e: Emitter) -> None:
        if self.memory.writable is ir.FALSE:
            e.fail(ValueError, "assignment destination is read-only")
        e.require(self.memory.writable, ValueError, "assignment destination is read-only")

    def row(self, e: Emitter, index: Scalar) -> Value:
        if len(self.axes) == 1:
            return self.load(e, [index])
        origin = list(self.origin)
        advance(e, origin, self.axes[0], index)
        return Array(self.element, self.memory, self.axes[1:], origin)

    def transposed(self, order: Sequence[int]) -> Array:
        return self.with_axes([self.axes[axis] for axis in order])

    def in_memory(self, e: Emitter) -> Array:
        return self


def advance(e: Emitter, origin: list[Scalar], axis: Axis, index: Scalar) -> None:
    """Move a view's first element along one of its axes."""
    if axis.source is not None:
        origin[axis.source] = integers.wrapping(e, ops.ADD, origin[axis.source], scaled(e, index, axis.step))


def scaled(e: Emitter, x: Scalar, step: Scalar) -> Scalar:
    """This wraps only for an empty slice or a step past the end, and then no access depends on it."""
    return integers.wrapping(e, ops.MUL, x, step)


def element_of(kind: ScalarKind | FixedKind) -> Element:
    if isinstance(kind, ScalarKind):
        return NumberElement(kind)
    from lanewise.frontend import fixed

    return fixed.element_of(kind)


def extent(value: ir.Value) -> Scalar:
    if isinstance(value, ir.ConstInt):
        return constant(value.signed)
    return Scalar(INT, value, 0, EXTENT_LIMIT - 1)


def is_same(first: ir.Value, second: ir.Value, depth: int = 8) -> bool:
    """Whether two integers are computed in the same way, as the lengths of `a[1:]` and `a[:-1]` are."""
    if first is second or not (depth and isinstance(first, Instr) and isinstance(second, Instr)):
        return first is second
    alike = first.op is second.op and first.op in _ARITHMETIC and first.attr == second.attr
    return alike and all(is_same(*pair, depth - 1) for pair in zip(first.operands, second.operands, strict=True))


def depends_on_a_loop(value: ir.Value, depth: int = 8) -> bool:
    """A guess, from whether a phi is near among its operands."""
    if not (depth and isinstance(value, Instr)):
        return False
    return value.op is ops.PHI or any(depends_on_a_loop(operand, depth - 1) for operand in value.operands)


def dense_strides(e: Emitter, extents: Sequence[Scalar], itemsize: int, layout: Layout) -> list[Scalar]:
    """The strides of a contiguous array."""
    fastest_first = extents[::-1] if layout == "C" else extents
    strides = [constant(itemsize)] if extents else []
    for length in fastest_first[:-1]:
        strides.append(times(e, strides[-1], length))
    return strides[::-1] if layout == "C" else strides


def size_of(e: Emitter, shape: Sequence[Scalar]) -> Scalar:
    size = ONE
    for length in shape:
        size = times(e, size, length)
    return size


def dense_size(e: Emitter, shape: Sequence[Scalar]) -> Scalar:
    """Of an array whose elements all lie in memory, and so would fit on one axis."""
    return integers.bounded(size_of(e, shape), 0, EXTENT_LIMIT - 1)


class ArrayForm(Form):
    """The address of the first element, the extents, the strides unless they follow from those, and a writable flag."""

    __slots__ = ("disjoint", "element", "layout", "ndim", "owner")

    def __init__(self, element: Element, ndim: int, layout: Layout, disjoint: bool) -> None:
        self.element = element
        self.ndim = ndim
        self.layout = layout
        self.disjoint = disjoint
        self.owner = Owner(exclusive=False)

    def __eq__(self, other: object) -> bool:
        return self._matches(other) and (self.layout, self.disjoint) == (other.layout, other.disjoint)

    def _matches(self, other: object) -> TypeGuard[ArrayForm]:
        return isinstance(other, ArrayForm) and self.element.kind == other.element.kind and self.ndim == other.ndim

    def kind(self, e: Emitter) -> Kind:
        return ArrayKind(self.element.kind, self.ndim, "strided")

    def as_result(self) -> Form:
        return ResultArrayForm(self.element, self.ndim, "strided", self.disjoint)

    def types(self) -> list[Type]:
        return [PTR, *[I64] * self.ndim * (2 if self.layout == "strided" else 1), I1]

    def meet(self, e: Emitter, other: Form) -> Form | None:
        if not self._matches(other):
            return None
        layout = self.layout if self.layout == other.layout else "strided"
        return ArrayForm(self.element, self.ndim, layout, self.disjoint and other.disjoint)

    def may_refuse(self, value: Value) -> bool:
        return not isinstance(value, Array)  # it has to be allocated

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        assert isinstance(value, ArrayLike)
        value = value.in_memory(e)
        self.owner.add_source(value.memory.owner)
        numbers = value.shape + (value.strides(e) if self.layout == "strided" else [])
        return [value.first_address(e), *(number.ir for number in numbers), value.memory.writable]

    def unpack(self, e: Emitter, parts: Iterator[ir.Value]) -> Array:
        base = next(parts)
        extents = [extent(next(parts)) for _ in range(self.ndim)]
        if self.layout == "strided":
            strides = [Scalar(INT, next(parts)) for _ in range(self.ndim)]
        else:
            strides = dense_strides(e, extents, self.element.kind.itemsize, self.layout)
        return Array(self.element, Memory(base, extents, strides, self.layout, self.owner, next(parts), self.disjoint))


class ResultArrayForm(ArrayForm):
    """Without the writable flag, which a result takes from the array that it is a view of."""

    __slots__ = ()

    def types(self) -> list[Type]:
        return super().types()[:-1]

    def pack(self, e: Emitter, value: Value) -> list[ir.Value]:
        return super().pack(e, value)[:-1]
