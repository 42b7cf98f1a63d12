"""Native code that makes an ndarray of a result: an argument, a view of one, or memory that the kernel allocated."""

from __future__ import annotations

from lanewise.backends.llvm.frame import WORD
from lanewise.ir import ops
from lanewise.ir.instructions import Module
from lanewise.ir.types import I8, I32, I64, PTR, VOID, array, struct
from lanewise.ir.values import Constant, GlobalVariable, Value, const_aggregate, const_int, null
from lanewise.runtime import cpython, heap
from lanewise.runtime.calls import MAKE_ARRAY
from lanewise.runtime.glue import Glue


def build(module: Module) -> None:
    _ArrayMaker(module, _define_allocator(module)).build()


class _ArrayMaker(Glue):
    """`parts` holds the result's data pointer, extents and strides. `arrays` lists the call's ndarrays."""

    def __init__(self, module: Module, allocator: GlobalVariable) -> None:
        parameters = {"frame": PTR, "dtype": PTR, "rank": I64, "parts": PTR, "arrays": PTR, "count": I64}
        super().__init__(module, MAKE_ARRAY, PTR, **parameters)
        self.frame, self.dtype, self.rank, parts, self.arrays, self.count = self.arguments
        self.allocator = allocator
        self.data = self.get(PTR, parts)
        self.shape = self.word(parts, 1)
        self.strides = self.word(self.shape, self.rank)
        self.failed = self.new_block("failed")

    def build(self) -> None:
        self._try_blocks()
        with self.counting(self.count) as index:
            self._return_if_same(self.get(PTR, self.word(self.arrays, index)))
        with self.counting(self.count) as index:
            argument = self.get(PTR, self.word(self.arrays, index))
            with self.when(self._spans_data(argument)):
                self._return_view_of(argument)
        # Only an empty view can point outside its array, and it needs no memory.
        self.ret(self._new_array(self.rank, self.shape, null(), null(), const_int(I32, 0)))
        self.move_to(self.failed)
        self.ret(null())

    def _try_blocks(self) -> None:
        cursor = self.spill([self.get(PTR, self.frame)])
        with self.forever() as done:
            block = self.get(PTR, cursor)
            self.require(self.test("ne", block, 0), done)
            with self.when(heap.holds(self, block, self.data)):
                with self.when(self.test("eq", self.get(PTR, block, heap.OWNER), 0)):
                    self._give_away(block)
                owner = self.get(PTR, block, heap.OWNER)
                self._return_if_same(owner)
                self._return_view_of(owner)
            self.put(self.get(PTR, block, heap.NEXT), cursor)

    def _give_away(self, block: Value) -> None:
        """Makes the block's owner: the result itself if it covers the block, or else a flat array."""
        item_size, size = self.get(I64, self.dtype, cpython.DTYPE_ITEM_SIZE), self.get(I64, block, heap.SIZE)
        covered = self.spill([item_size])
        with self.counting(self.rank) as axis:
            self.put(self.op(ops.MUL, self.get(I64, covered), self.get(I64, self.word(self.shape, axis))), covered)
        whole = self.op(ops.AND, self.test("eq", self.get(I64, covered), size), self.test("eq", self.data, block))
        owner = self._new_array(
            self.select(whole, self.rank, const_int(I64, 1)),
            self.select(whole, self.shape, self.spill([self.op(ops.UDIV, size, item_size)])),
            self.select(whole, self.strides, null()),
            block,
            const_int(I32, cpython.WRITABLE),
        )
        capsule = self._allocator_capsule(owner)
        self.invoke(VOID, "Py_IncRef", capsule)
        self.put(capsule, owner, cpython.ARRAY_ALLOCATOR)
        flags = self.op(ops.OR, self.get(I32, owner, cpython.ARRAY_FLAGS), cpython.OWNS_DATA)
        self.put(flags, owner, cpython.ARRAY_FLAGS)
        self.put(owner, block, heap.OWNER)

    def _allocator_capsule(self, owner: Value) -> Value:
        kept = self.variable("capsule", null())
        with self.when(self.test("eq", self.get(PTR, kept), 0), rarely=True):
            self.put(self.invoke(PTR, "PyCapsule_New", self.allocator, self.text("mem_handler"), null()), kept)
            with self.when(self.test("eq", self.get(PTR, kept), 0)):
                self._fail_dropping(owner)
        return self.get(PTR, kept)

    def _return_if_same(self, candidate: Value) -> None:
        differs = self.new_block("differs")
        number = self.get(I32, self.get(PTR, candidate, cpython.ARRAY_DTYPE), cpython.DTYPE_NUMBER)
        self.require(self.test("eq", self.get(PTR, candidate, cpython.ARRAY_DATA), self.data), differs)
        self.require(self.test("eq", self._rank_of(candidate), self.rank), differs)
        self.require(self.test("eq", number, self.get(I32, self.dtype, cpython.DTYPE_NUMBER)), differs)
        with self.counting(self.rank) as axis:
            extent, stride = self._axis_of(candidate, axis)
            self.require(self.test("eq", extent, self.get(I64, self.word(self.shape, axis))), differs)
            with self.when(self.test("sgt", extent, 1)):
                self.require(self.test("eq", stride, self.get(I64, self.word(self.strides, axis))), differs)
        self.invoke(VOID, "Py_IncRef", candidate)
        self.ret(candidate)
        self.move_to(differs)

    def _spans_data(self, candidate: Value) -> Value:
        """Whether the result starts between an array's lowest and highest bytes: it may be part of an item."""
        start = self.get(I64, candidate, cpython.ARRAY_DATA)
        item_size = self.get(I64, self.get(PTR, candidate, cpython.ARRAY_DTYPE), cpython.DTYPE_ITEM_SIZE)
        bounds = self.spill([start, self.op(ops.ADD, start, self.op(ops.SUB, item_size, 1))])
        with self.counting(self._rank_of(candidate)) as axis:
            extent, stride = self._axis_of(candidate, axis)
            with self.when(self.test("eq", extent, 0)):  # leaves no room between the bounds
                self.put(-1 << 62, bounds, WORD)
            reach = self.op(ops.MUL, self.op(ops.SUB, extent, 1), stride)
            for offset, op in ((0, ops.SMIN), (WORD, ops.SMAX)):
                self.put(self.op(ops.ADD, self.get(I64, bounds, offset), self.op(op, reach, 0)), bounds, offset)
        data = self.as_word(self.data)
        above, below = (
            self.test("sge", data, self.get(I64, bounds)),
            self.test("sle", data, self.get(I64, bounds, WORD)),
        )
        return self.op(ops.AND, above, below)

    def _return_view_of(self, base: Value) -> None:
        writable = self.op(ops.AND, self.get(I32, base, cpython.ARRAY_FLAGS), cpython.WRITABLE)
        view = self._new_array(self.rank, self.shape, self.strides, self.data, writable)
        self.invoke(VOID, "Py_IncRef", base)
        with self.when(self.test("ne", self.invoke(I32, "PyArray_SetBaseObject", view, base), 0), rarely=True):
            self._fail_dropping(view)
        self.ret(view)

    def _new_array(self, rank: Value, shape: Value, strides: Value, data: Value, flags: Value) -> Value:
        made = self.new_ndarray(self.dtype, rank, shape, strides, data, flags)
        self.require(self.test("ne", made, 0), self.failed)
        return made

    def _fail_dropping(self, made: Value) -> None:
        self.invoke(VOID, "Py_DecRef", made)
        self.jump(self.failed)

    def _rank_of(self, ndarray: Value) -> Value:
        return self.resize(self.get(I32, ndarray, cpython.ARRAY_RANK), I64, signed=True)

    def _axis_of(self, ndarray: Value, axis: Value) -> tuple[Value, Value]:
        shape, strides = self.get(PTR, ndarray, cpython.ARRAY_SHAPE), self.get(PTR, ndarray, cpython.ARRAY_STRIDES)
        return self.get(I64, self.word(shape, axis)), self.get(I64, self.word(strides, axis))


def _define_allocator(module: Module) -> GlobalVariable:
    """NumPy's `PyDataMem_Handler`, through which an array that owns one of our blocks frees or resizes it."""
    malloc = Glue(module, "array_malloc", PTR, context=PTR, size=I64)
    malloc.ret(malloc.invoke(PTR, heap.ACQUIRE, malloc.arguments[1], 0))

    calloc = Glue(module, "array_calloc", PTR, context=PTR, count=I64, size=I64)
    calloc.ret(calloc.invoke(PTR, heap.ACQUIRE, calloc.fold(ops.MUL, calloc.arguments[1:]), 1))

    free = Glue(module, "array_free", VOID, context=PTR, block=PTR, size=I64)
    with free.when(free.test("ne", free.arguments[1], 0)):
        heap.free(free, free.arguments[1])
    free.ret()

    realloc = Glue(module, "array_realloc", PTR, context=PTR, block=PTR, size=I64)
    _, old, size = realloc.arguments
    new = realloc.invoke(PTR, heap.ACQUIRE, size, 0)
    with realloc.when(realloc.op(ops.AND, realloc.test("ne", new, 0), realloc.test("ne", old, 0))):
        realloc.invoke(PTR, "memcpy", new, old, realloc.op(ops.UMIN, size, realloc.get(I64, old, heap.SIZE)))
        heap.free(realloc, old)
    realloc.ret(new)

    name = const_aggregate(array(I8, 127), tuple(const_int(I8, byte) for byte in b"lanewise".ljust(127, b"\0")))
    version, context = const_int(I8, 1), null()
    fields: tuple[Constant, ...] = (
        name,
        version,
        context,
        *(code.function for code in (malloc, calloc, realloc, free)),
    )
    return free.variable("allocator", const_aggregate(struct(tuple(field.type for field in fields), False), fields))
