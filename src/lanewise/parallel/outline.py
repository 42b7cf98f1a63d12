"""Moves a `prange` loop into a function that runs one piece of it, and leaves a call of the thread pool in its place.

kernel   sizes the pieces, fills a context, calls the pool, and combines what the pieces left
task     called by the pool: unpacks the context, and works out where its piece starts and ends
piece    the loop itself, with its inputs as arguments, so that it is optimized and vectorized like any other
"""

from __future__ import annotations

from lanewise.backends.llvm.frame import RUN_PIECES, WORD, words_for
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.flags import INBOUNDS, NSW, NUW
from lanewise.ir.instructions import Block, Function, Instr, Module
from lanewise.ir.types import I64, PTR, VOID, array
from lanewise.ir.values import Argument, Local, Value
from lanewise.parallel.carried import Reduction
from lanewise.parallel.outliner import Outliner, partial_at, value_after
from lanewise.parallel.tallies import ADDING_UP, TallyingPlan
from lanewise.runtime import pairwise
from lanewise.runtime.glue import Glue
from lanewise.runtime.pool import PIECE_SIZE
from lanewise.transforms.cloning import clone_blocks

_LEAST_PLAIN_TRIPS = 1024  # of a loop with none inside it: fewer aren't worth another thread's while
_INTERLEAVE = 4  # the most vectors that one trip of a vector loop handles
_MOST_TERMS = 2048  # that a piece collects for a float reduction, which then stay in the first-level cache


class Outlined(Outliner):
    def __init__(self, module: Module, plan: TallyingPlan, shared: bool) -> None:
        super().__init__(module, plan)
        is_plain, tallies = not plan.loop.children, plan.tallies if shared else []
        leasts = [i64(1), *(tally.least_trips(self._kernel, self._trips, is_plain) for tally in tallies)]
        least = self._least = self._kernel.apply(
            ops.UMAX, i64(_LEAST_PLAIN_TRIPS if is_plain else 1), self._kernel.fold(ops.UMAX, leasts)
        )
        most = _MOST_TERMS if plan.rounded else 1 << 62
        self._size = self._kernel.invoke(I64, PIECE_SIZE, self._trips, 1, least, most)
        self._pieces = self._kernel.quotient_up(self._trips, self._size)
        self._partials = {output: self._allocate(output) for carried in plan.carried for output in carried.outputs}
        self._copies = {tally: tally.allocate(self._kernel, self._pieces) for tally in tallies}
        self.piece = self._make_piece()
        task, context = self._make_task()
        self._kernel.invoke(VOID, RUN_PIECES, task, context, self._pieces, int(shared))
        for tally, copies in self._copies.items():
            code = self._define(f"add_up.{len(self.functions)}", **ADDING_UP)
            code.generate_with_care()
            tally.write_adding_up(code)
            self._kernel.call(VOID, code.function, tally.array, copies, tally.size, self._pieces)
        self._replace_loop()

    def expect_lanes(self, lanes: int) -> None:
        """Makes the pieces long enough for the vector loop."""
        self._size.set_operand(2, i64(_INTERLEAVE * lanes))
        if not self._plan.loop.children:
            self._least.set_operand(0, i64(_LEAST_PLAIN_TRIPS * max(lanes // 8, 1)))

    def _make_piece(self) -> Function:
        plan = self._plan
        code = self._define("piece", number=I64, count=I64, stop=plan.test.bound.type)
        code.generate_with_care()
        number, count, piece_stop = code.arguments
        starts: dict[Instr, Value] = {}
        for induction in plan.inductions:
            starts[induction.phi] = first = Argument(induction.phi.type, induction.phi.name)
            code.function.arguments.append(first)
        counter = plan.test.induction
        starts[counter.phi], stop = self._clamped(code, starts[counter.phi], piece_stop)
        starts |= {each.phi: each.piece_start(each.phi.incoming(plan.preheader)) for each in plan.carried}

        twins: dict[Value, Value] = {
            each.array: each.own(code, copies, number) for each, copies in self._copies.items()
        }
        latch = self._copy_loop(code, starts, stop, twins)
        for output, partials in self._partials.items():
            reduction = next((each for each in plan.rounded if each.phi is output), None)
            result = _sum_terms(code, reduction, _twin(twins, output), latch, count) if reduction else twins[output]
            code.put(result, partial_at(code, partials, output.type, number))
        code.ret()
        self._pass_inputs(code.function)
        return code.function

    def _copy_loop(self, code: Glue, starts: dict[Instr, Value], stop: Value, twins: dict[Value, Value]) -> Block:
        """Leaves `code` after the copy, and gives its latch."""
        plan, entry, finish = self._plan, code.block, code.new_block("finish")
        copies = clone_blocks(plan.blocks, code.function, twins)
        top, latch = copies[plan.loop.header], copies[plan.latch]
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
        return latch

    def _clamped(self, code: Glue, first: Value, stop: Value) -> tuple[Value, Value]:
        """Changes no iteration, but shows the optimizer that the piece's lie within the loop's."""
        test = self._plan.test
        if test.predicate not in ("slt", "sgt"):
            return first, stop
        later, earlier = (ops.SMAX, ops.SMIN) if self._plan.counts_up else (ops.SMIN, ops.SMAX)
        return code.op(later, first, test.induction.start), code.op(earlier, stop, test.bound)

    def _make_task(self) -> tuple[Function, Value]:
        """Also fills the context, in the kernel."""
        inductions = self._plan.inductions
        code = self._define("task", context=PTR, number=I64)
        steps = [value for induction in inductions for value in (induction.start, induction.step)]
        needed = dict.fromkeys((self._trips, self._size, *steps, *self._passed))
        sent = [value for value in needed if isinstance(value, Local)]
        context, offset = self._kernel.stack(sum(words_for(value.type.bits) for value in sent)), 0
        received: dict[Value, Value] = {}
        for value in sent:
            self._kernel.put(value, context, offset)
            received[value] = code.get(value.type, code.arguments[0], offset)
            offset += WORD * words_for(value.type.bits)

        number, size = code.arguments[1], received[self._size]
        first = code.op(ops.MUL, number, size)
        count = code.op(ops.UMIN, size, code.op(ops.SUB, received[self._trips], first))
        stop = value_after(code, self._plan.test.induction, code.op(ops.ADD, first, count), received)
        starts = [value_after(code, induction, first, received) for induction in inductions]
        code.call(VOID, self.piece, number, count, stop, *starts, *(received[value] for value in self._passed))
        code.ret()
        return code.function, context


def _twin(twins: dict[Value, Value], instr: Instr) -> Instr:
    twin = twins[instr]
    assert isinstance(twin, Instr)
    return twin


def _sum_terms(code: Glue, reduction: Reduction, phi: Instr, latch: Block, count: Value) -> Value:
    """Starts each iteration from the identity, and stores what it comes to. That leaves a loop with no float order."""
    type, entry = phi.type, code.function.entry
    terms = Builder(entry).alloca(array(type, _MOST_TERMS + pairwise.SPARE), 64)
    position = Builder(phi.block).phi(I64, (i64(0), entry))
    end = Builder(latch, loc=code.loc)
    address = end.element(terms, [(position, i64(_MOST_TERMS), i64(type.bits // 8))], INBOUNDS)
    end.store(phi.incoming(latch), address, type.bits // 8)
    position.add_incoming(end.apply(ops.ADD, position, i64(1), flags=NSW | NUW), latch)
    phi.replace_with(pairwise.identity(reduction.op, type))
    return code.invoke(type, pairwise.symbol(reduction.op, type), terms, count)
