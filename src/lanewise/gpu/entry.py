"""Writes the function that a GPU launches: it runs iterations, combines what they leave, and reports a failure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from lanewise.gpu.pairwise import Pairwise
from lanewise.gpu.parts import from_parts, part_types, to_parts
from lanewise.gpu.routines import Routine
from lanewise.ir import ops
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Function, Location, Module
from lanewise.ir.ops import Op
from lanewise.ir.types import I8, I32, I64, VOID, Type, array, pointer
from lanewise.ir.values import Argument, GlobalVariable, Value, const_int, poison, zero
from lanewise.parallel.outliner import partial_at
from lanewise.runtime.glue import Glue
from lanewise.runtime.vulkan.program import CELLS_PER_FIELD, FIRST_GROUP, REPORT
from lanewise.targets import gpu
from lanewise.transforms.combine.combiner import combine
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.legalize.terms import cut, joined
from lanewise.transforms.mem2reg import promote_slots

MOST_STATE_BITS = 8 * gpu.SHARED_BYTES // (gpu.WORKGROUP_SIZE // 2)  # that a workgroup has room to combine

State = list[Value]  # a value for each output of the loop's variables


class Parameter(NamedTuple):
    name: str
    type: Type
    role: str  # one of those in `runtime.vulkan.program`
    value: Value | None  # in the serial code; None if the launcher supplies it


class Work(NamedTuple):
    """What the invocations of one launch do. Its values are the serial code's, and constants or parameters."""

    name: str
    origin: Location | None
    parameters: list[Parameter]
    iteration: Routine  # (slot, state..., inputs...) -> state
    inputs: list[Value]
    slots: Value
    slots_per_invocation: int = 1
    starts: Sequence[Value] = ()
    partials: Sequence[Value] = ()  # for each output, an array with a cell for each workgroup
    rounding: Mapping[int, Op] = {}  # the outputs that are float sums or products
    merge: Routine | None = None  # (earlier state..., later state...) -> state

    @property
    def failure_types(self) -> list[Type]:
        return max(self.iteration.failure_types, self.merge.failure_types if self.merge else [], key=len)


def parallel_entry(work: Work, subgroup_size: int | None) -> Function:
    """`subgroup_size` is None if only the device knows it."""
    code = _Entry(work)
    group = code.op(ops.ADD, code.roles[FIRST_GROUP], code.resize(code.ask(gpu.GROUP), I64, signed=False))
    member = code.ask(gpu.MEMBER)
    if work.merge:
        team = _Team(code, member, subgroup_size)
        member = team.member
    number = code.op(ops.ADD, code.op(ops.MUL, group, gpu.WORKGROUP_SIZE), code.resize(member, I64, signed=False))
    first = code.op(ops.MUL, number, work.slots_per_invocation)
    states = [code.iterate(code.op(ops.ADD, first, each), code.starts) for each in range(work.slots_per_invocation)]
    if work.merge:
        while len(states) > 1:
            states = [code.merge(*pair) for pair in zip(states[::2], states[1::2], strict=True)]
        total = team.reduce(states[0])
        with code.when(code.test("eq", member, 0)):
            code.leave(total, group)
    return code.finish(code.op(ops.ADD, code.op(ops.MUL, code.ask(gpu.GROUP), gpu.WORKGROUP_SIZE), member))


def ordered_entry(work: Work) -> Function:
    """The first invocation runs every slot, up to the first that fails."""
    code = _Entry(work)
    totals = {index: Pairwise(code.function, op, code.starts[index].type) for index, op in work.rounding.items()}
    with code.when(code.test("eq", code.op(ops.OR, code.ask(gpu.GROUP), code.ask(gpu.MEMBER)), 0)):
        state, slots, failed = _Variables(code, code.starts), code.own(work.slots), code.new_block("failed")
        with code.counting(slots) as slot:
            outputs = code.iterate(slot, state.get())
            for index, total in totals.items():
                total.add(code, slot, outputs[index])
                outputs[index] = code.starts[index]
            state.set(outputs)
            if work.failure_types:
                code.require(code.test("eq", code.failure.get()[0], 0), failed)
        outputs = state.get()
        for index, total in totals.items():
            outputs[index] = total.total(code, slots)
        code.leave(outputs, i64(0))
        code.continue_in(failed)
    return code.finish(const_int(I32, 0))


class _Variables:
    """Values that change along the way. They become phis when the function is finished."""

    def __init__(self, code: Glue, values: Sequence[Value]) -> None:
        self._code, entry = code, code.function.entry
        with code.inside(entry):
            self._cells = [(code.alloca(value.type, 1), value.type) for value in values]
        self.set(values)

    def get(self) -> list[Value]:
        return [self._code.load(type, cell, 1) for cell, type in self._cells]

    def set(self, values: Sequence[Value]) -> None:
        for (cell, _), value in zip(self._cells, values, strict=True):
            self._code.store(value, cell, 1)


class _Entry(Glue):
    def __init__(self, work: Work) -> None:
        super().__init__(Module(), work.name, VOID)
        self.work, self.loc = work, work.origin
        self.function.attributes = {}
        if source := work.iteration.function.module:
            self.module.data_layout, self.module.preamble = source.data_layout, source.preamble
        self._parts: dict[Value, list[Value]] = {}
        self.roles: dict[str, Value] = {}
        for parameter in work.parameters:
            parts = [Argument(type, parameter.name) for type in part_types(parameter.type)]
            self.function.arguments += parts
            self.roles[parameter.role] = parts[0]
            if parameter.value:
                self._parts[parameter.value] = [*parts]
        self.starts = [self.own(value) for value in work.starts]
        self.failure = _Variables(self, [zero(type) for type in work.failure_types])

    def own(self, value: Value) -> Value:
        """This function's version of a value of the serial code."""
        return from_parts(self, iter(self._parts[value]), value.type) if value in self._parts else value

    def ask(self, name: str) -> Value:
        return self.call(I32, self.module.declare(name, I32, (), pure=True))

    def iterate(self, slot: Value, state: State) -> State:
        inputs = [part for value in self.work.inputs for part in self._parts[value]]
        return self._run(self.work.iteration, [slot, *self._flattened(state), *inputs])

    def merge(self, earlier: State, later: State) -> State:
        assert self.work.merge is not None
        return self._run(self.work.merge, self._flattened([*earlier, *later]))

    def _flattened(self, state: State) -> list[Value]:
        return [part for value in state for part in to_parts(self, value)]

    def _run(self, routine: Routine, parts: list[Value]) -> State:
        """Keeps the first failure, and goes on: the rest of the workgroup may be waiting at a barrier."""
        fields, state = routine.call(self, parts)
        if fields:
            kept = self.failure.get()
            is_first = self.test("eq", kept[0], 0)
            replaced = [self.select(is_first, new, old) for new, old in zip(fields, kept, strict=False)]
            self.failure.set([*replaced, *kept[len(fields) :]])
        return state

    def leave(self, state: State, group: Value) -> None:
        for value, partials in zip(state, self.work.partials, strict=True):
            self.put(value, partial_at(self, self.own(partials), value.type, group))

    def finish(self, rank: Value) -> Function:
        """Each byte of a failure goes to a cell of its own, below the rank. So the least rank wins every cell."""
        if fields := self.failure.get():
            with self.when(self.test("ne", fields[0], 0), rarely=True), self.counting(i64(CELLS_PER_FIELD)) as cell:
                for index, field in enumerate(fields):
                    byte = self.op(ops.LSHR, self.resize(field, I64, signed=False), self.op(ops.MUL, cell, 8))
                    key = self.op(ops.AND, self.resize(byte, I32, signed=False), 0xFF)
                    key = self.op(ops.OR, self.op(ops.SHL, rank, 8), key)
                    address = self.gep(I32, self.roles[REPORT], self.op(ops.ADD, cell, CELLS_PER_FIELD * index))
                    self.emit(ops.ATOMIC_RMW, I32, (address, key), (4, "monotonic", "umin"))
        self.ret()
        for step in (promote_slots, combine, eliminate_dead_code):  # none of these moves a barrier
            step(self.function)
        return self.function


class _Team:
    """Combines the states of a workgroup in order: neighbours, then neighbouring pairs, and so on."""

    def __init__(self, code: _Entry, member: Value, subgroup_size: int | None) -> None:
        self._code, self._shuffles, everyone = code, subgroup_size != 1, const_int(I32, gpu.WORKGROUP_SIZE)
        if subgroup_size:
            self._lanes: Value = const_int(I32, subgroup_size)
            self._subgroups: Value = const_int(I32, gpu.WORKGROUP_SIZE // subgroup_size)
            self._subgroup, self._lane = code.op(ops.UDIV, member, self._lanes), code.op(ops.UREM, member, self._lanes)
            self.member = member
        else:  # Vulkan doesn't say which invocations form a subgroup, so they take their numbers from it
            self._subgroups, self._subgroup, self._lane = map(code.ask, (gpu.SUBGROUPS, gpu.SUBGROUP, gpu.LANE))
            self._lanes = code.op(ops.UDIV, everyone, self._subgroups)
            self.member = code.op(ops.ADD, code.op(ops.MUL, self._subgroup, self._lanes), self._lane)

    def reduce(self, own: State) -> State:
        """The result is right in the first invocation."""
        code, state = self._code, _Variables(self._code, own)
        if self._shuffles:
            with self._doubling(self._lanes) as distance:
                cells: list[Value] = [
                    code.invoke(I32, gpu.SHUFFLE, cell, distance) for cell in self._cells(state.get())
                ]
                state.set(code.merge(state.get(), self._state(cells, own)))

        count, is_leader = len(self._cells(own)), code.test("eq", self._lane, 0)
        type = array(I8, 4 * count * gpu.WORKGROUP_SIZE // 2)
        shared = code.module.variables["shared"] = GlobalVariable("shared", type, poison(type), False, 4)
        shared.type = pointer(gpu.SHARED)

        def row(subgroup: Value) -> list[Value]:
            """Two share one: the odd subgroup's state is taken from it before the even one's is put there."""
            first = code.resize(code.op(ops.MUL, code.op(ops.LSHR, subgroup, 1), count), I64, signed=False)
            return [code.gep(I32, shared, code.op(ops.ADD, first, index)) for index in range(count)]

        with self._doubling(self._subgroups) as distance:
            # A subgroup hands its state down when `distance` is the lowest bit of its number, and is then done.
            position = code.op(ops.AND, self._subgroup, code.op(ops.SUB, code.op(ops.SHL, distance, 1), 1))
            with code.when(code.op(ops.AND, is_leader, code.test("eq", position, distance))):
                for cell, address in zip(self._cells(state.get()), row(self._subgroup), strict=True):
                    code.put(cell, address)
            code.invoke(VOID, gpu.BARRIER)
            with code.when(code.op(ops.AND, is_leader, code.test("eq", position, 0))):
                cells = [code.get(I32, address) for address in row(code.op(ops.ADD, self._subgroup, distance))]
                state.set(code.merge(state.get(), self._state(cells, own)))
        return state.get()

    def _cells(self, state: State) -> list[Value]:
        return [cell for value in state for cell in cut(self._code, value, I32)]

    def _state(self, cells: Sequence[Value], like: State) -> State:
        remaining = iter(cells)
        return [
            joined(self._code, [next(remaining) for _ in range(0, value.type.bits, 32)], value.type) for value in like
        ]

    @contextmanager
    def _doubling(self, limit: Value) -> Iterator[Value]:
        code, before = self._code, self._code.block
        with code.forever() as done:
            distance = code.phi(I32, (const_int(I32, 1), before))
            code.require(code.test("ult", distance, limit), done)
            yield distance
            distance.add_incoming(code.op(ops.SHL, distance, 1), code.block)
