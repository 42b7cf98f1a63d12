"""Native code for the thread pool that runs the pieces of a `prange` loop.

Each thread has a stretch of the pieces, the same on every call so that its data stays in its cache, and takes from the
others' when it runs out. The caller works too, and waits only for workers that have joined in. One loop has the pool
at a time: a nested one, or one from another Python thread, runs its pieces in order by itself.
"""

from __future__ import annotations

from lanewise.backends.llvm.frame import INTERRUPTED, POLL, RUN_PIECES, STOPPING, VALUES_OFFSET, WORD
from lanewise.backends.llvm.machine import host
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Module
from lanewise.ir.types import I32, I64, PTR, VOID, Type
from lanewise.ir.values import FALSE, Value, const_int
from lanewise.runtime import heap, threads
from lanewise.runtime.glue import Glue, Operand
from lanewise.runtime.polls import count_effort

PIECE_SIZE = "lanewise_pool_piece_size"  # (trips, lanes, least, most): a power of two

# The words of a thread's seat.
_NEXT, _END, _STATUS, _NUMBER, _SLEEPING, _LOCK = range(6)

# The gate's word holds whether a loop is on, how many workers are in it, and how many loops there have been.
_OPEN, _ONE_INSIDE, _INSIDE, _LOOP_SHIFT = 1, 2, 0xFFFF_FFFE, 32

_PIECES_PER_THREAD = 32  # enough to even out iterations of unequal cost
_SPINS = 4096  # about 100 microseconds, which bridges the gap between the loops of a time step
_SPINS_PER_YIELD = 256
_NO_FAILURE = -1  # otherwise the lowest piece that failed, times MOST_THREADS, plus its thread


def build(module: Module) -> None:
    _piece_size(module)
    _run_piece(module)
    _share(module)
    _worker(module)
    _start(module)
    _run_together(module)
    _run(module)


class _Pool(Glue):
    def __init__(self, module: Module, name: str, return_type: Type, /, **parameters: Type) -> None:
        super().__init__(module, name, return_type, **parameters)
        self.pool = self.symbol(threads.POOL)

    def field(self, index: int, type: Type = I64) -> Value:
        return self.get(type, self.word(self.pool, index))

    def seat(self, number: Value) -> Value:
        return self.word(self.word(self.pool, threads.SEATS), self.op(ops.MUL, number, threads.LINE))

    def frame_of(self, number: Value) -> Value:
        return self.word(self.field(threads.FRAMES, PTR), self.op(ops.MUL, number, self.field(threads.FRAME_WORDS)))

    def read(self, base: Value, index: int) -> Value:
        return self.emit(ops.ATOMIC_LOAD, I64, (self.word(base, index),), (WORD, "seq_cst"))

    def change(self, operation: str, base: Value, index: int, operand: Operand) -> Value:
        """An atomic update, which gives the word's old value."""
        value = i64(operand) if isinstance(operand, int) else operand
        return self.emit(ops.ATOMIC_RMW, I64, (self.word(base, index), value), (WORD, "seq_cst", operation))

    def poll(self, frame: Value) -> Value:
        return self.invoke(I32, POLL, 0, frame)

    def relax(self, spins: Value) -> None:
        if host().triple.startswith("x86"):
            self.invoke(VOID, "llvm.x86.sse2.pause")
        with self.when(self.test("eq", self.op(ops.UREM, spins, _SPINS_PER_YIELD), _SPINS_PER_YIELD - 1)):
            self.invoke(I32, "sched_yield")  # whoever we wait for may need this core


def _piece_size(module: Module) -> None:
    code = _Pool(module, PIECE_SIZE, I64, trips=I64, lanes=I64, least=I64, most=I64)
    trips, lanes, least, most = code.arguments
    share = code.op(ops.UDIV, trips, code.field(threads.THREADS))
    # A piece should fill the vector loop, but not at the price of leaving a thread idle.
    size = code.op(ops.UMAX, code.op(ops.UDIV, share, _PIECES_PER_THREAD), code.op(ops.UMIN, lanes, share))
    size = code.op(ops.UMIN, code.op(ops.UMAX, size, least), most)
    code.ret(code.op(ops.LSHR, i64(1 << 63), code.apply(ops.CTLZ, size, FALSE)))


def _run_piece(module: Module) -> None:
    code = _Pool(module, "run_piece", I32, task=PTR, context=PTR, piece=I64, frame=PTR)
    task, context, piece, frame = code.arguments
    code.put(0, frame)
    with code.when(count_effort(code, frame)), code.when(code.test("ne", code.poll(frame), 0)):
        code.ret(const_int(I32, INTERRUPTED))
    status = code.call(I32, task, context, piece, frame)
    with code.when(code.test("ne", code.get(I64, frame), 0)):
        code.invoke(VOID, heap.RELEASE, frame)
    code.ret(status)


def _share(module: Module) -> None:
    """One thread's part in the current loop."""
    code = _Pool(module, "share", VOID, number=I64)
    (number,) = code.arguments
    count, frame = code.field(threads.THREADS), code.frame_of(number)
    with code.counting(count) as distance:
        stretch = code.seat(code.op(ops.UREM, code.op(ops.ADD, number, distance), count))
        with code.forever() as exhausted:
            piece = code.change("add", stretch, _NEXT, 1)
            code.require(code.test("ult", piece, code.get(I64, code.word(stretch, _END))), exhausted)
            rank = code.op(ops.ADD, code.op(ops.MUL, piece, threads.MOST_THREADS), number)
            code.require(code.test("eq", code.get(I64, frame, STOPPING), 0), exhausted)
            code.require(code.test("ult", rank, code.read(code.pool, threads.FAILED)), exhausted)
            task, context = code.field(threads.TASK, PTR), code.field(threads.CONTEXT, PTR)
            status = code.invoke(I32, "run_piece", task, context, piece, frame)
            with code.when(code.test("ne", status, 0), rarely=True):
                code.put(status, code.word(code.seat(number), _STATUS))
                code.change("umin", code.pool, threads.FAILED, rank)
    code.ret()


def _worker(module: Module) -> None:
    code = _Pool(module, "worker", VOID, seat=PTR)
    (seat,) = code.arguments
    seen = code.spill([0])

    def latest_loop() -> Value:
        return code.op(ops.LSHR, code.read(code.pool, threads.GATE), _LOOP_SHIFT)

    with code.forever():
        awake = code.block
        with code.counting(i64(_SPINS)) as spins:
            loop = latest_loop()
            with code.when(code.test("ne", loop, code.get(I64, seen))):
                code.put(loop, seen)
                gate = code.change("add", code.pool, threads.GATE, _ONE_INSIDE)
                with code.when(code.test("ne", code.op(ops.AND, gate, _OPEN), 0)):
                    code.invoke(VOID, "share", code.get(I64, code.word(seat, _NUMBER)))
                code.change("sub", code.pool, threads.GATE, _ONE_INSIDE)
                code.jump(awake)
            code.relax(spins)
        # Whoever clears this flag ends the sleep: a caller by releasing the lock, this thread by not taking it.
        code.change("xchg", seat, _SLEEPING, 1)
        with (
            code.when(code.test("ne", latest_loop(), code.get(I64, seen))),
            code.when(code.test("ne", code.change("xchg", seat, _SLEEPING, 0), 0)),
        ):
            code.jump(awake)
        code.invoke(I32, "PyThread_acquire_lock", code.get(PTR, code.word(seat, _LOCK)), const_int(I32, 1))
    code.unreachable()


def _start(module: Module) -> None:
    """CPython's thread functions need no GIL. If a worker can't be had, the others take its stretch."""
    code = _Pool(module, "start", VOID)
    with code.counting(code.field(threads.THREADS), start=1) as number:
        seat, lock = code.seat(number), code.invoke(PTR, "PyThread_allocate_lock")
        with code.when(code.test("ne", lock, 0)):
            code.invoke(I32, "PyThread_acquire_lock", lock, const_int(I32, 1))
            code.put(lock, code.word(seat, _LOCK))
            code.put(number, code.word(seat, _NUMBER))
            code.invoke(I64, "PyThread_start_new_thread", module.functions["worker"], seat)
    code.put(1, code.word(code.pool, threads.STARTED))
    code.ret()


def _run_together(module: Module) -> None:
    code = _Pool(module, "run_together", I32, task=PTR, context=PTR, pieces=I64, frame_words=I64, frame=PTR)
    task, context, pieces, frame_words, frame = code.arguments
    count, padded = code.field(threads.THREADS), code.op(ops.ADD, frame_words, threads.LINE)
    frames = code.emit(ops.ALLOCA, PTR, (code.op(ops.MUL, count, padded),), (I64, WORD))
    with code.when(code.test("eq", code.field(threads.STARTED), 0), rarely=True):
        code.invoke(VOID, "start")
    job = {threads.TASK: task, threads.CONTEXT: context, threads.FRAMES: frames, threads.FRAME_WORDS: padded}
    for index, value in (*job.items(), (threads.FAILED, i64(_NO_FAILURE))):
        code.put(value, code.word(code.pool, index))
    with code.counting(count) as number:
        code.clear(code.frame_of(number), VALUES_OFFSET)
        for index, edge in ((_NEXT, number), (_END, code.op(ops.ADD, number, 1))):
            code.put(code.op(ops.UDIV, code.op(ops.MUL, edge, pieces), count), code.word(code.seat(number), index))

    code.change("add", code.pool, threads.GATE, (1 << _LOOP_SHIFT) + _OPEN)
    with code.counting(code.op(ops.UMIN, count, pieces), start=1) as number:
        seat = code.seat(number)
        with (
            code.when(code.test("ne", code.read(seat, _SLEEPING), 0)),
            code.when(code.test("ne", code.change("xchg", seat, _SLEEPING, 0), 0)),
        ):
            code.invoke(VOID, "PyThread_release_lock", code.get(PTR, code.word(seat, _LOCK)))
    code.invoke(VOID, "share", 0)
    code.change("sub", code.pool, threads.GATE, _OPEN)
    everyone_left = code.new_block("everyone_left")

    def is_interrupted() -> Value:
        """Only the caller's thread can find that out. It then tells the others, through their frames."""
        return code.test("ne", code.get(I64, frames, STOPPING), 0)

    with code.counting(i64((1 << 63) - 1)) as spins:
        code.require(code.test("ne", code.op(ops.AND, code.read(code.pool, threads.GATE), _INSIDE), 0), everyone_left)
        code.relax(spins)
        with code.when(code.test("eq", code.op(ops.UREM, spins, _SPINS), _SPINS - 1)):
            with code.when(code.invert(is_interrupted())):
                code.poll(frames)
            with code.when(is_interrupted()), code.counting(count) as number:
                code.change("xchg", code.at(code.frame_of(number), STOPPING), 0, 1)
    code.continue_in(everyone_left)

    with code.when(is_interrupted()):
        code.ret(const_int(I32, INTERRUPTED))
    failed = code.field(threads.FAILED)
    with code.when(code.test("eq", failed, _NO_FAILURE)):
        code.ret(const_int(I32, 0))
    culprit = code.op(ops.UREM, failed, threads.MOST_THREADS)
    size = code.op(ops.SUB, code.op(ops.MUL, frame_words, WORD), VALUES_OFFSET)
    code.invoke(PTR, "memcpy", code.at(frame, VALUES_OFFSET), code.at(code.frame_of(culprit), VALUES_OFFSET), size)
    code.ret(code.get(I32, code.word(code.seat(culprit), _STATUS)))


def _run(module: Module) -> None:
    code = _Pool(module, RUN_PIECES, I32, task=PTR, context=PTR, pieces=I64, shared=I64, frame_words=I64, frame=PTR)
    task, context, pieces, shared, frame_words, frame = code.arguments
    several = code.test("ugt", code.op(ops.UMIN, pieces, code.field(threads.THREADS)), 1)
    with (
        code.when(code.op(ops.AND, several, code.test("ne", shared, 0))),
        code.when(code.test("eq", code.read(code.pool, threads.BUSY), 0)),
        code.when(code.test("eq", code.change("xchg", code.pool, threads.BUSY, 1), 0)),
    ):
        status = code.invoke(I32, "run_together", task, context, pieces, frame_words, frame)
        code.change("xchg", code.pool, threads.BUSY, 0)
        code.ret(status)

    allocations = code.get(PTR, frame)  # a piece starts a list of its own
    with code.counting(pieces) as piece:
        status = code.invoke(I32, "run_piece", task, context, piece, frame)
        with code.when(code.test("ne", status, 0), rarely=True):
            code.put(allocations, frame)
            code.ret(status)
    code.put(allocations, frame)
    code.ret(const_int(I32, 0))
