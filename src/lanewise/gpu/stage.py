"""Moves a nest of `prange` loops to the GPU, and leaves a launch in its place."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from lanewise.analysis.alias import address_of, underlying_objects
from lanewise.analysis.ranges import Ranges
from lanewise.backends.llvm.frame import WORD, words_for
from lanewise.backends.refusal import unsupported
from lanewise.gpu.atomics import make_atomic
from lanewise.gpu.entry import MOST_STATE_BITS, Parameter, Work
from lanewise.gpu.grid import Grid
from lanewise.gpu.iteration import SLOT_RANGE, Iteration
from lanewise.gpu.overlap import iterations_stay_apart
from lanewise.gpu.pairwise import order_inner_reductions
from lanewise.gpu.parts import packed
from lanewise.gpu.residency import require_device
from lanewise.gpu.routines import Check, Routine
from lanewise.gpu.scratch import Scratch
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Instr, Location, Module
from lanewise.ir.types import I64, PTR, VOID, Type, struct
from lanewise.ir.values import FALSE, TRUE, Argument, GlobalVariable, Local, Value
from lanewise.optimizer import optimize
from lanewise.parallel.carried import Reduction
from lanewise.parallel.outliner import Outliner
from lanewise.runtime import pairwise
from lanewise.runtime.glue import Glue
from lanewise.runtime.unboxing import ArrayArgument
from lanewise.runtime.vulkan import program
from lanewise.targets.gpu import WORKGROUP_SIZE
from lanewise.transforms.dce import eliminate_dead_code

# An invocation of a reduction takes several slots, to spread the cost of combining: 16 if the loop has at most 40
# instructions, and so on.
_SLOTS_BY_SIZE = ((40, 16), (160, 4))


class Stage(Outliner):
    """`programs` has a variable to put the code in for each way that the stage may run: in order (True), or not."""

    def __init__(
        self, module: Module, grid: Grid, name: str, overlapping: Sequence[ArrayArgument], verifying: bool
    ) -> None:
        """`overlapping` lists the array arguments, if some may overlap."""
        super().__init__(module, grid.axes[0])
        self.grid, self.carried, self._verifying = grid, self._plan.carried, verifying
        self.checks: list[Check] = []
        self._device = Module()
        self._origins = [block.origin for block in self._plan.blocks]
        host, plan = self._kernel, self._plan
        self._outputs = [output for carried in plan.carried for output in carried.outputs]
        if sum(32 * -(-output.type.bits // 32) for output in self._outputs) > MOST_STATE_BITS:
            cause = f"on a GPU, the variables that a prange loop reduces can't take more than {MOST_STATE_BITS} bits"
            raise unsupported(plan.loop.header.terminator, cause, "share them between two loops")
        iteration = Iteration(grid, host, self._trips)
        is_parallel = FALSE if plan.in_order else iterations_stay_apart(host, plan.blocks, overlapping)
        for update in dict.fromkeys(update for axis in grid.axes for update in axis.atomic):
            make_atomic(update)
        groups = host.quotient_up(iteration.slots, WORKGROUP_SIZE * self._slots_per_invocation())
        self._pieces = host.select(is_parallel, groups, host.op(ops.UMIN, groups, 1))
        self._partials = {output: self._allocate(output) for output in self._outputs}
        self.programs = {
            in_order: GlobalVariable(f"{name}.{'ordered' if in_order else 'parallel'}", VOID, None, is_constant=True)
            for in_order in (False, True)
            if is_parallel is not (TRUE if in_order else FALSE)
        }
        self.work = self._make_work(name, iteration)
        self._launch(is_parallel)
        self._replace_loop()

    def verdict(self, origin: Location) -> tuple[bool, str] | None:
        """For a source loop that went into this stage: whether it runs in parallel, and how it runs."""
        if origin == self.origin and self._plan.in_order:
            return False, f"one invocation runs all of it, because {self._plan.in_order}"
        if any(axis.origin == origin for axis in self.grid.axes):
            count = len(self.grid.axes)
            return True, f"an axis of a {count}-D grid of invocations" if count > 1 else "shared among invocations"
        return (False, "each invocation runs it in order") if origin in self._origins else None

    def _slots_per_invocation(self) -> int:
        if not self._outputs or self.grid.axes[-1].loop.children:
            return 1
        size = len(self._plan.loop.instructions())
        return next((slots for limit, slots in _SLOTS_BY_SIZE if size <= limit), 1)

    def _starts(self) -> list[Value]:
        starts: list[Value] = []
        for carried in self._plan.carried:
            start, *others = (output.incoming(self._plan.preheader) for output in carried.outputs)
            if isinstance(carried, Reduction) and carried.rounds:
                starts.append(pairwise.identity(carried.op, start.type))
            else:
                starts += [carried.piece_start(start), *others]
        return starts

    def _make_work(self, name: str, iteration: Iteration) -> Work:
        code = self._define_on_device(f"{name}.iteration", [I64, *(output.type for output in self._outputs)])
        slot, *state = code.arguments
        slot.name, slot.range = "slot", SLOT_RANGE
        self._return(code, iteration.write(code, slot, dict(zip(self._outputs, state, strict=True))))
        self._pass_inputs(code.function)
        order_inner_reductions(code.function, self.grid.origins)
        optimize(code.function, check=self._verifying)
        _convert_directly(code.function)
        inputs = dict(zip(self._passed, code.function.arguments[1 + len(state) :], strict=True))
        scratch = Scratch(code.function, self._kernel, inputs)
        self._most_groups = scratch.provide(iteration.slots, WORKGROUP_SIZE * self._slots_per_invocation())
        inputs = {value: argument for value, argument in inputs.items() if argument.users}
        code.function.arguments = [slot, *state, *inputs.values()]
        written = _written(code.function)
        routine, starts = self._routine(code.function), self._starts()
        merge = self._make_merge(name) if self._outputs and False in self.programs else None

        roles = {value: program.WRITTEN if argument in written else program.VALUE for value, argument in inputs.items()}
        roles |= {value: program.READ for value, role in roles.items() if value.type is PTR and role == program.VALUE}
        others = [*starts, *([iteration.slots] if True in self.programs else [])]
        roles |= {value: program.VALUE for value in others if isinstance(value, Local) and value not in roles}
        roles |= dict.fromkeys(self._partials.values(), program.WRITTEN)
        parameters = [Parameter(getattr(value, "name", ""), value.type, role, value) for value, role in roles.items()]
        parameters.append(Parameter("first_group", I64, program.FIRST_GROUP, None))
        if self.checks:
            parameters.append(Parameter("report", PTR, program.REPORT, None))
        return Work(
            name,
            self.origin,
            parameters,
            routine,
            list(inputs),
            iteration.slots,
            self._slots_per_invocation(),
            starts,
            list(self._partials.values()),
            {self._outputs.index(each.phi): each.op for each in self._plan.rounded},
            merge,
        )

    def _make_merge(self, name: str) -> Routine:
        code = self._define_on_device(f"{name}.merge", [output.type for output in self._outputs] * 2)
        earlier = dict(zip(self._outputs, code.arguments, strict=False))
        later = dict(zip(self._outputs, code.arguments[len(self._outputs) :], strict=True))
        merged: list[Value] = []
        for carried in self._plan.carried:
            code.loc = next((instr.loc for instr in carried.chain if instr.op.checks), self.origin)
            merged += carried.merge(code, *([side[each] for each in carried.outputs] for side in (earlier, later)))
        self._return(code, merged)
        return self._routine(code.function)

    def _define_on_device(self, name: str, parameters: Sequence[Type]) -> Glue:
        results = tuple(output.type for output in self._outputs)
        code = Glue(self._device, name, struct(results, False) if results else VOID)
        code.loc, code.function.linkage, code.function.attributes = self.origin, "internal", {}
        code.arguments = [Argument(type) for type in parameters]
        code.function.arguments = list(code.arguments)
        return code

    def _return(self, code: Glue, state: Sequence[Value]) -> None:
        code.ret(packed(code, state) if state else None)

    def _routine(self, function: Function) -> Routine:
        return Routine(function, [output.type for output in self._outputs], self.checks)

    def _launch(self, is_parallel: Value) -> None:
        """The context holds the number of workgroups, in all and at one time, and then the parameters.

        The variables' first values follow. A failure's values come back in it.
        """
        host, parameters = self._kernel, self.work.parameters
        values = [self._pieces, self._most_groups, *(each.value or i64(0) for each in parameters)]
        values += [carried.phi.incoming(self._plan.preheader) for carried in self.carried]
        offsets = [0, *accumulate(words_for(value.type.bits) for value in values)]
        context = host.stack(max(offsets[-1], len(self.work.failure_types)))
        stores = [host.store(value, host.word(context, at), WORD) for value, at in zip(values, offsets, strict=False)]
        # These are kept since their operands follow what the optimizer makes of the values.
        self.sent, self.first_values = stores[: 2 + len(parameters)], stores[2 + len(parameters) :]
        first, *others = self.programs.values()
        chosen = host.select(is_parallel, first, others[0]) if others else first
        status = host.invoke(I64, program.LAUNCH, chosen, context)
        require_device(host, status)
        for number, check in enumerate(self.checks, start=1):
            values, offset = [], 0
            for type in check.value_types:
                values.append(host.get(type, context, offset))
                offset += WORD * words_for(type.bits)
            host.check(host.test("ne", status, number), check.site, *values).loc = check.place


def _convert_directly(function: Function) -> None:
    """NumPy makes a float32 of a Python int by way of a double, which GPUs are slow at or lack."""
    roundings = [instr for instr in function.instructions() if instr.op is ops.FPTRUNC]
    pairs = [
        (instr, wide) for instr in roundings if isinstance(wide := instr.operands[0], Instr) and wide.op is ops.SITOFP
    ]
    if pairs:
        ranges = Ranges(function)
        for instr, wide in [pair for pair in pairs if max(map(abs, ranges.of(pair[1].operands[0], pair[1]))) <= 2**53]:
            instr.replace_with(Builder.ahead_of(instr).cast(ops.SITOFP, wide.operands[0], instr.type))
        eliminate_dead_code(function)


def _written(function: Function) -> list[Value]:
    addresses = [address_of(instr) or instr.operands[0] for instr in function.instructions() if instr.writes]
    reached = [target for address in addresses for target in underlying_objects(address)]
    is_clear = all(not isinstance(target, Instr) or target.op is ops.ALLOCATE for target in reached)
    return reached if is_clear else [argument for argument in function.arguments if argument.type is PTR]
