"""Moves a `prange` loop into a function that runs one piece of it, and leaves a call of the thread pool in its place.

kernel   sizes the pieces, fills a context, calls the pool, and combines what the pieces left
task     called by the pool: unpacks the context, and works out where its piece starts and ends
piece    the loop itself, with its inputs as arguments, so that it is optimized and vectorized like any other
"""

from __future__ import annotations

from lanewise.analysis.alias import is_private, underlying_objects
from lanewise.analysis.inductions import Induction
from lanewise.backends.llvm.frame import RUN_PIECES, WORD, words_for
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.flags import INBOUNDS, NSW, NUW
from lanewise.ir.instructions import Block, Function, Instr, Module, Site
from lanewise.ir.types import I64, PTR, VOID, IntType, array
from lanewise.ir.values import FALSE, Argument, Local, Value, const_int
from lanewise.parallel.carried import Carried, Reduction
from lanewise.parallel.plan import Plan
from lanewise.runtime import pairwise
from lanewise.runtime.glue import Glue
from lanewise.runtime.pool import PIECE_SIZE
from lanewise.transforms.cloning import clone, clone_blocks
from lanewise.transforms.edges import jump_instead, remove_unreachable_blocks

_LEAST_PLAIN_TRIPS = 1024  # of a loop with none inside it: fewer aren't worth another thread's while
_MOST_TERMS = 2048  # that a piece collects for a float reduction, which then stay in the first-level cache

# The piece computes these again from their operands, so that the optimizer still sees how its inputs are related.
_REPEATED = (ops.ELEMENT, ops.GEP, ops.ADD, ops.SUB, ops.MUL, ops.SHL, ops.SEXT, ops.ZEXT)
_REPEAT_DEPTH = 4

_NO_MEMORY = Site("MemoryError", "can't allocate {0} bytes for the partial results of a prange loop")


class Outlined:
    """`functions` lists the new functions that may raise, each ahead of its callers."""

    def __init__(self, module: Module, plan: Plan, shared: bool) -> None:
        self._module, self._plan, self.origin = module, plan, plan.origin
        self._name = f"{plan.loop.header.function.name}.prange.{len(module.functions)}"
        for carried in plan.carried:
            carried.detach(plan.preheader, plan.latch)
        self.functions: list[Function] = []

        self._kernel = Glue.inside_of(module, plan.preheader, plan.origin)
        self._trips = self._count_trips()
        least = 1 if plan.loop.children else _LEAST_PLAIN_TRIPS
        most = _MOST_TERMS if plan.rounded else 1 << 62
        self._size = self._kernel.invoke(I64, PIECE_SIZE, self._trips, 1, least, most)
        self._pieces = self._kernel.quotient_up(self._trips, self._size)
        self._partials = {output: self._allocate(output) for carried in plan.carried for output in carried.outputs}

        self._inputs: dict[Value, Value] = {}  # the piece's own version of each value from outside
        self._passed: list[Value] = []
        self.piece = self._make_piece()
        task, context = self._make_task()
        self._kernel.invoke(VOID, RUN_PIECES, task, context, self._pieces, int(shared))
        self._replace_loop()

    def expect_lanes(self, lanes: int) -> None:
        """Makes the pieces long enough for the vector loop."""
        self._size.set_operand(2, i64(lanes))

    def _count_trips(self) -> Value:
        code, test = self._kernel, self._plan.test
        start, step = test.induction.start, test.induction.step
        low, high = (start, test.bound) if self._plan.counts_up else (test.bound, start)
        is_inclusive = test.predicate.endswith(("le", "ge"))
        distance = code.op(ops.SUB, code.op(ops.SUB, high, low), int(not is_inclusive))
        stride = code.op(ops.UMAX, code.apply(ops.ABS, step, FALSE), 1)
        trips = code.op(ops.ADD, code.resize(code.op(ops.UDIV, distance, stride), I64, signed=False), 1)
        return code.select(code.icmp(test.predicate, start, test.bound), trips, i64(0))

    def _allocate(self, output: Instr) -> Value:
        code = self._kernel
        size = code.op(ops.MUL, code.op(ops.ADD, self._pieces, pairwise.SPARE), 2 * WORD * words_for(output.type.bits))
        return code.emit(ops.ALLOCATE, PTR, (size, FALSE), _NO_MEMORY)

    # The piece

    def _make_piece(self) -> Function:
        plan, header = self._plan, self._plan.loop.header
        code = Glue(self._module, f"{self._name}.piece", VOID, number=I64, count=I64, stop=plan.test.bound.type)
        code.loc = plan.origin
        code.function.linkage = "internal"
        self.functions.append(code.function)
        code.generate_with_care()
        number, count, piece_stop = code.arguments
        starts: dict[Instr, Value] = {}
        for induction in plan.inductions:
            starts[induction.phi] = first = Argument(induction.phi.type, induction.phi.name)
            code.function.arguments.append(first)
        counter = plan.test.induction
        starts[counter.phi], stop = self._clamped(code, starts[counter.phi], piece_stop)
        starts |= {each.phi: each.piece_start(each.phi.incoming(plan.preheader)) for each in plan.carried}

        entry, finish, twins = code.block, code.new_block("finish"), dict[Value, Value]()
        copies = clone_blocks(plan.blocks, code.function, twins)
        top, latch = copies[header], copies[plan.latch]
        top.rename_predecessor(plan.preheader, entry)
        for phi, start in starts.items():
            _twin(twins, phi).set_operand(phi.targets.index(plan.preheader), start)
        for copy in copies.values():  # a block that raises may also be reached from outside the loop
            for phi in copy.phis:
                for source in [source for source in phi.targets if source.function is not code.function]:
                    phi.remove_incoming(source)
        (body,) = (target for target in top.successors if target is not plan.test.exit)
        top.terminator.erase()
        test = Builder(top, loc=plan.origin)
        predicate = ("u" if plan.test.predicate[0] == "u" else "s") + ("lt" if plan.counts_up else "gt")
        test.branch(test.icmp(predicate, twins[plan.test.induction.phi], stop), body, finish)
        code.jump(top)

        code.move_to(finish)
        for output, partials in self._partials.items():
            reduction = next((each for each in plan.rounded if each.phi is output), None)
            result = _sum_terms(code, reduction, _twin(twins, output), latch, count) if reduction else twins[output]
            code.put(result, code.gep(output.type, partials, number))
        code.ret()
        self._pass_inputs(code.function)
        return code.function

    def _clamped(self, code: Glue, first: Value, stop: Value) -> tuple[Value, Value]:
        """Changes no iteration, but shows the optimizer that the piece's lie within the loop's."""
        test = self._plan.test
        if test.predicate not in ("slt", "sgt"):
            return first, stop
        later, earlier = (ops.SMAX, ops.SMIN) if self._plan.counts_up else (ops.SMIN, ops.SMAX)
        return code.op(later, first, test.induction.start), code.op(earlier, stop, test.bound)

    def _pass_inputs(self, piece: Function) -> None:
        own, entry = set(piece.arguments), piece.entry
        ahead = Builder(entry, before=entry.instructions[0])
        for instr in list(piece.instructions()):
            for index, operand in enumerate(instr.operands):
                is_inside = operand in own or (isinstance(operand, Instr) and operand.block.function is piece)
                if not is_inside:
                    instr.set_operand(index, self._input(operand, ahead, _REPEAT_DEPTH))
        pointers = {value: underlying_objects(value) for value in self._passed if value.type is PTR}
        reached = [target for targets in pointers.values() for target in targets]
        all_known = all(map(is_private, reached))
        for value, argument in zip(self._passed, piece.arguments[len(own) :], strict=True):
            if value in pointers:
                is_alone = all(reached.count(target) == 1 for target in pointers[value])
                argument.noalias = is_alone and (all_known or is_private(value))

    def _input(self, value: Value, ahead: Builder, depth: int) -> Value:
        if not isinstance(value, Local):
            return value
        if value not in self._inputs:
            if isinstance(value, Instr) and value.op in _REPEATED and depth:
                operands = {operand: self._input(operand, ahead, depth - 1) for operand in value.operands}
                self._inputs[value] = ahead.block.insert(clone(value, operands), ahead.before)
            else:
                is_integer = isinstance(value.type, IntType) and value.type.bits > 1
                known = self._plan.range_at_start(value) if is_integer else None
                self._inputs[value] = argument = Argument(value.type, value.name, range=known)
                ahead.block.function.arguments.append(argument)
                self._passed.append(value)
        return self._inputs[value]

    # The task

    def _make_task(self) -> tuple[Function, Value]:
        """Also fills the context, in the kernel."""
        inductions = self._plan.inductions
        code = Glue(self._module, f"{self._name}.task", VOID, context=PTR, number=I64)
        code.loc = self._plan.origin
        code.function.linkage = "internal"
        self.functions.append(code.function)
        steps = [value for induction in inductions for value in (induction.start, induction.step)]
        sent = [
            value
            for value in dict.fromkeys((self._trips, self._size, *steps, *self._passed))
            if isinstance(value, Local)
        ]
        context, offset = self._kernel.stack(sum(words_for(value.type.bits) for value in sent)), 0
        received: dict[Value, Value] = {}
        for value in sent:
            self._kernel.put(value, context, offset)
            received[value] = code.get(value.type, code.arguments[0], offset)
            offset += WORD * words_for(value.type.bits)

        number, size = code.arguments[1], received[self._size]
        first = code.op(ops.MUL, number, size)
        count = code.op(ops.UMIN, size, code.op(ops.SUB, received[self._trips], first))
        stop = _after(code, self._plan.test.induction, code.op(ops.ADD, first, count), received)
        starts = [_after(code, induction, first, received) for induction in inductions]
        code.call(VOID, self.piece, number, count, stop, *starts, *(received[value] for value in self._passed))
        code.ret()
        return code.function, context

    # The kernel

    def _replace_loop(self) -> None:
        """The header stays and runs once with the final values, as it did when the loop ended."""
        plan, header = self._plan, self._plan.loop.header
        finals = {induction.phi: _after(self._kernel, induction, self._trips, {}) for induction in plan.inductions}
        finals |= {carried.phi: self._combined(carried) for carried in plan.carried}
        for phi, final in finals.items():
            phi.set_operand(phi.targets.index(plan.preheader), final)
        header.origin = None
        jump_instead(header, plan.test.exit)
        remove_unreachable_blocks(header.function)

    def _combined(self, carried: Carried) -> Value:
        kernel, type = self._kernel, carried.phi.type
        start, partials = carried.phi.incoming(self._plan.preheader), [self._partials[each] for each in carried.outputs]
        if isinstance(carried, Reduction) and carried.rounds:
            return kernel.apply(
                carried.op, start, kernel.invoke(type, pairwise.symbol(carried.op, type), *partials, self._pieces)
            )
        # In a function of its own, this short loop stays out of the vectorizer's way.
        arrays = {f"outputs{index}": PTR for index in range(len(partials))}
        code = Glue(self._module, f"{self._name}.combine.{len(self.functions)}", VOID, total=PTR, pieces=I64, **arrays)
        code.loc = next((instr.loc for instr in carried.chain if instr.op.checks), self._plan.origin)
        code.function.linkage = "internal"
        self.functions.append(code.function)
        total, pieces, *columns = code.arguments
        with code.counting(pieces) as number:
            cells = zip(carried.outputs, columns, strict=True)
            outputs = [code.get(output.type, code.gep(output.type, column, number)) for output, column in cells]
            code.put(carried.combine(code, code.get(type, total), *outputs), total)
        code.ret()
        cell = kernel.stack(words_for(type.bits))
        kernel.put(start, cell)
        kernel.call(VOID, code.function, cell, self._pieces, *partials)
        return kernel.get(type, cell)


def _twin(twins: dict[Value, Value], instr: Instr) -> Instr:
    twin = twins[instr]
    assert isinstance(twin, Instr)
    return twin


def _after(code: Glue, induction: Induction, trips: Value, values: dict[Value, Value]) -> Value:
    """An induction's value after some trips."""
    start, step = (values.get(value, value) for value in (induction.start, induction.step))
    trips = code.resize(trips, start.type, signed=False)
    if induction.update.op.checks:
        site = induction.update.attr
        return code.checked(ops.ADD_CHECKED, start, code.checked(ops.MUL_CHECKED, trips, step, site), site)
    return code.op(ops.ADD, start, code.op(ops.MUL, trips, step))


def _sum_terms(code: Glue, reduction: Reduction, phi: Instr, latch: Block, count: Value) -> Value:
    """Starts each iteration from the identity, and stores what it comes to. That leaves a loop with no float order."""
    type, entry = phi.type, code.function.entry
    terms = Builder(entry).alloca(array(type, _MOST_TERMS + pairwise.SPARE), 64)
    position = Builder(phi.block).phi(I64, (i64(0), entry))
    end = Builder(latch, loc=code.loc)
    address = end.element(terms, [(position, i64(_MOST_TERMS), i64(type.bits // 8))], INBOUNDS)
    end.store(phi.incoming(latch), address, type.bits // 8)
    position.add_incoming(end.apply(ops.ADD, position, const_int(I64, 1), flags=NSW | NUW), latch)
    phi.replace_with(pairwise.identity(reduction.op, type))
    return code.invoke(type, pairwise.symbol(reduction.op, type), terms, count)
