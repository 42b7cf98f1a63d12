"""Array expressions. Their elements are computed where they are used, so a whole expression is one loop.

An axis of one element stretches to any length. Where that can be told only at run time it is rare, and would spoil
the loop for vectors. So a loop is emitted twice: for the *regular* case, in which no such axis stretches, and for all.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from copy import copy

from lanewise.frontend import integers
from lanewise.frontend.allocation import for_each_of, new_array
from lanewise.frontend.arrays import Array, ArrayLike, Element, dense_size, element_of, is_same
from lanewise.frontend.emitter import Diverged, Emitter, NeededAtOnce
from lanewise.frontend.integers import ONE, ZERO, compared, is_equal
from lanewise.frontend.joins import either_way
from lanewise.frontend.promotion import promoted
from lanewise.frontend.scalars import Scalar
from lanewise.frontend.values import NONE, Value
from lanewise.ir import values as ir
from lanewise.numeric.kinds import FixedKind, Layout, ScalarKind

# Takes the indices, and whether the case is known to be regular. If the layout is dense, one index can stand for all.
Compute = Callable[[Sequence[Scalar], bool], Value]

_NEARLY_ALWAYS = (2000, 1)
# Computing a variable's elements again costs less than an array for them, up to about this many instructions.
_MOST_RECOMPUTED = 16


class Computed(ArrayLike):
    __slots__ = (
        *("_compute", "_layout", "_node", "_shape", "_stamp"),
        *("cost", "is_dense", "is_general", "regular", "shared", "sources"),
    )

    def __init__(
        self, e: Emitter, element: Element, shape: list[Scalar], compute: Compute, operands: Sequence[ArrayLike] = ()
    ) -> None:
        """`operands` are the arrays that `compute` reads."""
        self.element = element
        self._shape = shape
        self._compute = compute
        self._node = e.node
        self._stamp = e.store_count
        self.is_dense = False  # in the regular case, all that it reads is contiguous, in its own shape and layout
        self.is_general = False  # it is the version for the rare case
        self.shared = False  # it is a variable's, so two copies of it in memory wouldn't do
        self.regular = regularity(e, operands)
        self.cost: int = 1 + sum(operand.cost if isinstance(operand, Computed) else 1 for operand in operands)
        # The arrays in memory that it reads, and whether each is read only at the indices of the element itself.
        self.sources = [(array, False) for operand in operands for array, _ in sources_of(operand)]
        layouts = {operand.layout for operand in operands if len(operand.shape) == len(shape) > 1}
        self._layout: Layout = "F" if layouts == {"F"} else "C"

    @property
    def shape(self) -> list[Scalar]:
        return self._shape

    @property
    def layout(self) -> Layout:
        return self._layout

    @property
    def dense_layout(self) -> Layout:
        return self._layout if self.is_dense and self.regular is ir.TRUE and not self.is_general else "strided"

    def collapsed(self, e: Emitter, size: Scalar) -> Computed:
        return self._rearranged([size], list)

    def load(self, e: Emitter, indices: Sequence[Scalar], is_regular: bool = False) -> Value:
        if self.sources and e.store_count != self._stamp:
            raise NeededAtOnce(self._node)
        return self._compute(indices, is_regular)

    def row(self, e: Emitter, index: Scalar) -> Value:
        if len(self._shape) == 1:
            return self.load(e, [index])
        return self._rearranged(self._shape[1:], lambda indices: [index, *indices])

    def transposed(self, order: Sequence[int]) -> Computed:
        inverse = [order.index(axis) for axis in range(len(order))]
        return self._rearranged([self._shape[axis] for axis in order], lambda indices: [indices[k] for k in inverse])

    def _rearranged(self, shape: list[Scalar], original: Callable[[Sequence[Scalar]], list[Scalar]]) -> Computed:
        view = copy(self)
        view._shape, view.is_dense = shape, False
        view._compute = lambda indices, is_regular: self._compute(original(indices), is_regular)
        view.sources = [(array, False) for array, _ in self.sources]
        return view

    def assuming(self, is_regular: bool) -> Computed:
        """For use where the case has been tested."""
        version = copy(self)
        version.regular, version.is_general = ir.TRUE, not is_regular
        version._compute = lambda indices, _: self._compute(indices, is_regular)
        return version

    def held(self, e: Emitter, uses: int | None) -> Computed | None:
        if uses is None or self._node in e.eager or (uses > 1 and uses * self.cost > _MOST_RECOMPUTED):
            return None
        variable = copy(self)
        variable.shared = True
        return variable

    def kept(self, e: Emitter) -> Value:
        return self if e.in_library else self.in_memory(e)

    def in_memory(self, e: Emitter) -> Array:
        if self.shared:
            raise NeededAtOnce(self._node)
        return copied(e, self, self.element, self._layout)

    def unless_eager(self, e: Emitter) -> ArrayLike:
        return self.in_memory(e) if self._node in e.eager else self


def sources_of(array: ArrayLike) -> list[tuple[Array, bool]]:
    if isinstance(array, Computed):
        return array.sources
    assert isinstance(array, Array)
    return [(array, True)]


def regularity(e: Emitter, arrays: Sequence[Value]) -> ir.Value:
    regular: ir.Value = ir.TRUE
    for condition in {array.regular: None for array in arrays if isinstance(array, Computed)}:
        regular = e.both(regular, condition)
    return regular


def load(e: Emitter, array: ArrayLike, indices: Sequence[Scalar], is_regular: bool) -> Value:
    if isinstance(array, Computed):
        return array.load(e, indices, is_regular)
    whole = array.collapsed(e, dense_size(e, array.shape)) if len(indices) < len(array.shape) else array
    return whole.load(e, indices)


def can_collapse(*arrays: ArrayLike) -> bool:
    """Whether one loop should do for arrays of one shape. It is long enough for vectors even if the rows are short."""
    shape, layouts = arrays[0].shape, {array.dense_layout for array in arrays}
    return len(shape) > 1 and layouts in ({"C"}, {"F"}) and any(extent.constant is None for extent in shape)


def _are_dense(arrays: Sequence[ArrayLike], layout: Layout) -> bool:
    return all(each.layout == layout and (not isinstance(each, Computed) or each.is_dense) for each in arrays)


def versions(e: Emitter, array: ArrayLike, use: Callable[[ArrayLike], Value]) -> Value:
    """Emit `use` for the regular case, and again for the rest unless there can be none."""
    return joint_versions(e, [array], use)


def joint_versions(e: Emitter, arrays: Sequence[ArrayLike], use: Callable[..., Value]) -> Value:
    regular = regularity(e, arrays)
    if regular is ir.TRUE:
        return use(*arrays)

    def version(is_regular: bool) -> Value:
        return use(*(each.assuming(is_regular) if isinstance(each, Computed) else each for each in arrays))

    return either_way(e, regular, lambda: version(True), lambda: version(False), _NEARLY_ALWAYS)


def copy_into(e: Emitter, target: Array, source: ArrayLike, backward: Container[int] = ()) -> Value:
    """The source has the target's shape, and is safe from the stores if they go backward along these axes."""

    def mirrored(index: Scalar, extent: Scalar) -> Scalar:
        return integers.bounded(integers.minus(e, integers.minus(e, extent, ONE), index), 0, max(extent.high - 1, 0))

    def loop(version: ArrayLike) -> Value:
        if not backward and can_collapse(target, version):
            size = dense_size(e, target.shape)
            return copy_into(e, target.collapsed(e, size), version.collapsed(e, size))

        def store(indices: list[Scalar]) -> None:
            at = [mirrored(index, target.shape[k]) if k in backward else index for k, index in enumerate(indices)]
            target.store(e, at, target.element.cast(e, version.load(e, at)))

        for_each_of(e, target, store)
        return NONE

    return versions(e, source, loop)


def copied(e: Emitter, source: ArrayLike, element: Element | None = None, layout: Layout = "C") -> Array:
    result = new_array(e, element or source.element, source.shape, layout=layout)
    copy_into(e, result, source)
    return result


def mapped(e: Emitter, function: Callable[..., Value], operands: Sequence[Value]) -> Value:
    """`function` of each element of the arrays, broadcast together. Other operands are passed as they are."""
    operands = [x.load(e, []) if isinstance(x, ArrayLike) and not x.shape else x for x in operands]
    if not any(isinstance(x, ArrayLike) for x in operands):
        return function(*operands)
    element, cost, may_raise = _tried(e, function, operands)
    shape = broadcast_shape(e, [x.shape for x in operands if isinstance(x, ArrayLike)])
    fitted = [stretched(e, x, shape) if isinstance(x, ArrayLike) else x for x in operands]
    setting = e.setting()

    def compute(indices: Sequence[Scalar], is_regular: bool) -> Value:
        items = [load(e, x, indices, is_regular) if isinstance(x, ArrayLike) else x for x in fitted]
        with e.as_in(setting):
            return function(*items)

    arrays = [x for x in fitted if isinstance(x, ArrayLike)]
    result = Computed(e, element, shape, compute, arrays)
    result.sources = [source for array in arrays for source in sources_of(array)]
    result.is_dense = _are_dense(arrays, result.layout)
    result.cost += cost - 1
    return result.in_memory(e) if may_raise else result.unless_eager(e)


def _tried(e: Emitter, function: Callable[..., Value], operands: Sequence[Value]) -> tuple[Element, int, bool]:
    """Translate one element and throw it away, to learn its type, its cost, and whether it can raise."""
    with e.scratch() as first:
        items = [x.element.wrap(e, ir.Argument(x.element.type)) if isinstance(x, ArrayLike) else x for x in operands]
        try:
            kind = function(*items).form(e).kind(e)
        except Diverged:
            raise e.error("this operation raises an exception for every element") from None
        blocks = first.function.blocks
        instrs = [instr for block in blocks[blocks.index(first) :] for instr in block.body]
    if isinstance(kind, ScalarKind):
        kind = promoted([kind])
    elif not isinstance(kind, FixedKind):
        raise e.error(f"an array can't hold {kind!r}")
    cost = sum(_MOST_RECOMPUTED if instr.op.name in ("call", "fdiv", "llvm.sqrt") else 1 for instr in instrs)
    return element_of(kind), cost, any(instr.op.checks for instr in instrs)


def broadcast_shape(e: Emitter, shapes: Sequence[list[Scalar]], error: type[Exception] = ValueError) -> list[Scalar]:
    result = shapes[0]
    for shape in shapes[1:]:
        rank = max(len(result), len(shape))
        pairs = zip([ONE] * (rank - len(result)) + result, [ONE] * (rank - len(shape)) + shape, strict=True)
        result = [_broadcast_extent(e, a, b, error) for a, b in pairs]
    return result


def _broadcast_extent(e: Emitter, a: Scalar, b: Scalar, error: type[Exception]) -> Scalar:
    if is_same(a.ir, b.ir) or b.constant == 1:
        return a
    if a.constant == 1:
        return b
    a_stretches, b_stretches = is_equal(e, a, 1), is_equal(e, b, 1)
    ok = e.either(compared(e, "eq", a, b), e.either(a_stretches, b_stretches))
    e.require(ok, error, "operands could not be broadcast together: an axis has {0} and {1} elements", a.ir, b.ir)
    return b if b_stretches is ir.FALSE else integers.chosen(e, a_stretches, b, a)


def stretched(e: Emitter, array: ArrayLike, shape: list[Scalar]) -> ArrayLike:
    """The array, broadcast to a shape that it is known to fit."""
    skipped = len(shape) - len(array.shape)
    pairs = list(zip(array.shape, shape[skipped:], strict=True))
    differ = [not is_same(own.ir, wanted.ir) for own, wanted in pairs]
    if not skipped and not any(differ):
        return array
    doubtful = [
        may and own.low <= 1 <= own.high and own.constant != 1 for may, own in zip(differ, array.shape, strict=True)
    ]

    def compute(indices: Sequence[Scalar], is_regular: bool) -> Value:
        if len(indices) < len(shape):
            return load(e, array, indices, is_regular)
        own_indices = []
        for index, own, may_stretch in zip(indices[skipped:], array.shape, doubtful, strict=True):
            if may_stretch and not is_regular:
                index = integers.chosen(e, is_equal(e, own, 1), ZERO, index)
            own_indices.append(ZERO if own.constant == 1 else index)
        return load(e, array, own_indices, is_regular)

    result = Computed(e, array.element, shape, compute, [array])
    result.cost -= 1
    for (own, wanted), may_stretch in zip(pairs, doubtful, strict=True):
        if may_stretch:
            result.regular = e.both(result.regular, compared(e, "eq", own, wanted))
    if not skipped and all(own.constant != 1 or wanted.constant == 1 for own, wanted in pairs):
        result.sources = sources_of(array)  # in the regular case
        result.is_dense = _are_dense([array], result.layout)
    return result
