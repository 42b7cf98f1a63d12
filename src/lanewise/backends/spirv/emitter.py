"""Writes functions as structured SPIR-V, from their region trees.

Every value stays in SSA form. One that is made inside an `If` and used after it gets an `OpPhi` in the merge block,
and so do a loop's results. A `check` whose condition is false returns its other operands, as the leading fields of the
function's result.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.analysis.branch_weights import LIKELY_WEIGHTS
from lanewise.analysis.probabilities import EdgeProbabilities
from lanewise.analysis.regions import If, Irreducible, Item, Repeat, Step, function_tree
from lanewise.backends.refusal import unsupported
from lanewise.backends.spirv.body import Body
from lanewise.backends.spirv.flavours import Flavour
from lanewise.backends.spirv.memory import lower_addresses, widen_truths_in_memory
from lanewise.backends.spirv.module import Id, Instruction, Module, Operand
from lanewise.backends.spirv.operations import Operations
from lanewise.backends.spirv.quotients import settle_zero_quotients
from lanewise.errors import CompileError
from lanewise.fixed.lowering import lower_idioms
from lanewise.ir import ops
from lanewise.ir.instructions import Function
from lanewise.ir.types import VOID, StructType
from lanewise.ir.values import Constant, Value, zero
from lanewise.targets.gpu import SHARED
from lanewise.transforms.legalize.driver import legalize
from lanewise.transforms.loop_form import simple_loops

_WEIGHT_TOTAL = 1 << 16


def emit(kernel: Function, flavour: Flavour) -> Module:
    """A module with `kernel` as its entry point. This changes the IR of it and of the functions that it calls."""
    finished: dict[Function, Id | None] = {}

    def write(function: Function) -> Id:
        if function not in finished:
            finished[function] = None
            finished[function] = _FunctionWriter(function, flavour, write).write(function is kernel)
        if (result := finished[function]) is None:
            raise CompileError(f"{function.name} is recursive, which a GPU doesn't allow")
        return result

    flavour.finish(write(kernel), kernel.name)
    return flavour.module


def _structured(function: Function) -> list[Item]:
    dominators, loops = simple_loops(function)
    probabilities = EdgeProbabilities(function, loops)
    try:
        return function_tree(function, loops, dominators, lambda *edge: float(probabilities.edge(*edge)))
    except Irreducible:
        raise CompileError(f"{function.name} has a cycle with two entries, which SPIR-V can't express") from None


def _weights(probability: float) -> tuple[int, int]:
    share = min(max(round(probability * _WEIGHT_TOTAL), 1), _WEIGHT_TOTAL - 1)
    return share, _WEIGHT_TOTAL - share


class _Escapes:
    """For each `If`, the steps in it whose values are used after it."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.of: dict[If, dict[Step, None]] = {}
        self.used: set[Value] = set()
        self._around: dict[Value, tuple[If, ...]] = {}
        self._visit(items, (), None)

    def _visit(self, items: Sequence[Item], around: tuple[If, ...], loop: Repeat | None) -> None:
        for item in items:
            if isinstance(item, If):
                self.of[item] = {}
                self._use([item.condition], around)
                self._visit(item.body, (*around, item), loop)
            elif isinstance(item, Repeat):
                self._use([phi.operands[0] for phi in item.phis], around)
                self._around |= dict.fromkeys((*item.phis, *item.results), around)
                self._visit(item.body, around, item)
                self._use([phi.operands[1] for phi in item.phis], around)
            else:
                self._use(item.operands, around)
                self._around[item] = around
                if loop and item.op is ops.BRANCH:
                    self._use([result.operands[loop.exits.index(item)] for result in loop.results], around)

    def _use(self, values: Sequence[Value], around: tuple[If, ...]) -> None:
        self.used.update(values)
        for value in values:
            for region in self._around.get(value, ()):
                if region not in around and isinstance(value, Step):
                    self.of[region][value] = None


class _FunctionWriter:
    def __init__(self, function: Function, flavour: Flavour, callee: Callable[[Function], Id]) -> None:
        for instr in function.instructions():
            if any(value.type.lanes for value in (instr, *instr.operands)):
                fix = "give clang -fno-vectorize and -fno-slp-vectorize"
                raise unsupported(instr, "the SPIR-V back end takes no vectors, since each invocation is a lane", fix)
        lower_idioms(function)
        widen_truths_in_memory(function)
        settle_zero_quotients(function)
        legalize(function)
        variables = lower_addresses(function)
        legalize(function)
        self._function, self._flavour, self._module = function, flavour, flavour.module
        self._items = _structured(function)
        self._escapes = _Escapes(self._items)
        self._body = Body(self._module)
        self._operations = Operations(flavour, self._body, variables, callee)
        self._ids: dict[Value, Id] = {}
        self._loops: list[tuple[Repeat, Id, list[list[Operand]]]] = []  # with the merge block and its phis' operands

    def write(self, is_entry: bool) -> Id:
        module, body, function = self._module, self._body, self._function
        if is_entry:
            for argument in function.arguments:
                if not argument.type.bits or getattr(argument.type, "address_space", 0) == SHARED:
                    raise CompileError(f"a SPIR-V kernel can't take a parameter of type {argument.type}")
            formals, values = self._flavour.entry_parameters(function, body)
        else:
            values = [Id(argument.name) for argument in function.arguments]
            types = [module.type(argument.type) for argument in function.arguments]
            formals = [Instruction("OpFunctionParameter", [], *pair) for pair in zip(values, types, strict=True)]
        self._ids |= zip(function.arguments, values, strict=True)
        if self._sequence(self._items):
            body.add("OpUnreachable")

        result, returned = Id(function.name), module.type(function.return_type)
        signature = module.define("OpTypeFunction", returned, *filter(None, (f.type for f in formals)), hint="function")
        module.code += [Instruction("OpFunction", ["FunctionControl.None", signature], result, returned), *formals]
        module.code += [Instruction("OpLabel", [], body.first), *body.variables, *body.instructions]
        module.code.append(Instruction("OpFunctionEnd", []))
        return result

    def _id(self, value: Value) -> Id:
        return self._module.constant(value) if isinstance(value, Constant) else self._ids[value]

    def _sequence(self, items: Sequence[Item]) -> bool:
        """Says whether control can reach the end."""
        for item in items:
            if isinstance(item, If):
                self._if(item)
            elif isinstance(item, Repeat):
                self._repeat(item)
            elif item.op in (ops.RET, ops.UNREACHABLE):
                self._leave([self._id(value) for value in item.operands])
                return False
            elif not item.op.pure or item in self._escapes.used:
                self._step(item)
        return True

    def _leave(self, values: list[Id]) -> None:
        """Even `unreachable` returns: drivers differ over what may follow an OpUnreachable."""
        type = self._function.return_type
        if type is VOID:
            self._body.add("OpReturn")
        else:
            self._body.add("OpReturnValue", *(values or [self._id(zero(type))]))

    def _step(self, step: Step) -> None:
        self._body.at(step.source.loc)
        if step.op is ops.BRANCH:
            self._exit(step)
        elif step.op is ops.CHECK:
            self._check(step)
        elif result := self._operations.emit(step, [self._id(value) for value in step.operands[step.op is ops.CALL :]]):
            self._ids[step] = result

    def _select(self, condition: Id, if_true: Id, if_false: Id, merge: Id, weights: tuple[int, int]) -> None:
        self._body.add("OpSelectionMerge", merge, "SelectionControl.None")
        self._body.add("OpBranchConditional", condition, if_true, if_false, *weights)

    def _if(self, region: If) -> None:
        body, inside, merge, skipping = self._body, Id("then"), Id("merge"), self._body.block
        if not region.body:
            return
        self._select(self._id(region.condition), inside, merge, merge, _weights(region.probability))
        body.start(inside)
        goes_on, last = self._sequence(region.body), body.block
        if goes_on:
            body.add("OpBranch", merge)
        body.start(merge)
        for step in self._escapes.of[region]:
            nothing = self._id(zero(step.type))
            if goes_on:
                nothing = body.value("OpPhi", self._module.type(step.type), self._ids[step], last, nothing, skipping)
            self._ids[step] = nothing

    def _check(self, step: Step) -> None:
        body, failed, passed, type = self._body, Id("failed"), Id("passed"), self._function.return_type
        assert isinstance(type, StructType)
        ok, *fields = step.operands
        self._select(self._id(ok), passed, failed, passed, LIKELY_WEIGHTS)
        body.start(failed)
        fields += map(zero, type.fields[len(fields) :])
        self._leave([body.value("OpCompositeConstruct", self._module.type(type), *map(self._id, fields))])
        body.start(passed)

    def _repeat(self, repeat: Repeat) -> None:
        body, module = self._body, self._module
        header, inside, latch, merge = Id("loop"), Id("body"), Id("continue"), Id("after")
        starts, before = [self._id(phi.operands[0]) for phi in repeat.phis], body.block
        body.add("OpBranch", header)
        body.start(header)
        phis = []
        for phi, start in zip(repeat.phis, starts, strict=True):
            self._ids[phi] = body.value("OpPhi", module.type(phi.type), start, before, hint=phi.source.name)
            phis.append(body.instructions[-1])
        body.add("OpLoopMerge", merge, latch, "LoopControl.None")
        body.add("OpBranch", inside)

        body.start(inside)
        arrivals: list[list[Operand]] = [[] for _ in repeat.results]
        self._loops.append((repeat, merge, arrivals))
        self._sequence(repeat.body)
        self._loops.pop()
        body.add("OpBranch", latch)
        body.start(latch)
        body.add("OpBranch", header)
        for phi, written in zip(repeat.phis, phis, strict=True):
            written.operands.extend((self._id(phi.operands[1]), latch))

        body.start(merge)
        for result, operands in zip(repeat.results, arrivals, strict=True):
            self._ids[result] = body.value("OpPhi", module.type(result.type), *operands, hint=result.source.name)

    def _exit(self, step: Step) -> None:
        (repeat, merge, arrivals), staying = self._loops[-1], Id("stay")
        for result, operands in zip(repeat.results, arrivals, strict=True):
            operands += [self._id(result.operands[repeat.exits.index(step)]), self._body.block]
        self._body.add("OpBranchConditional", self._id(step.operands[0]), merge, staying, *_weights(step.attr))
        self._body.start(staying)
