"""Rewrites our own ops as the instructions that LLVM has."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lanewise.backends.llvm.frame import ALLOCATE, POLL, RUN_PIECES, VALUES_OFFSET, WORD, Failure, words_for
from lanewise.ir import ops
from lanewise.ir.annotations import PRINT
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Block, Function, Instr, Location, Module
from lanewise.ir.types import I1, I8, I32, I64, PTR, IntType, array, struct
from lanewise.ir.values import Argument, ConstInt, Value, const_int, null
from lanewise.targets.target import Target
from lanewise.transforms.widen import widen_feedback

LIKELY = (1 << 20, 1)

_FRAME = "call.frame"  # not a name that a user can give
_MANY_USERS = 200
_OVERFLOW = {ops.ADD_CHECKED: ops.SADD_OVERFLOW, ops.SUB_CHECKED: ops.SSUB_OVERFLOW, ops.MUL_CHECKED: ops.SMUL_OVERFLOW}
_MASKED = (ops.MASKED_LOAD, ops.MASKED_STORE, ops.GATHER, ops.SCATTER, ops.EXPAND_LOAD, ops.COMPRESS_STORE)
_ACCESSES = (ops.LOAD, ops.STORE, *_MASKED)


def lower(module: Module, kernels: Sequence[Function], target: Target) -> list[Failure]:
    """Leaves only what LLVM knows.

    `kernels` are the functions that may hold checks, or call others that do. They return void, and each comes ahead
    of its callers.
    """
    failures: list[Failure] = []
    if any(instr.op is ops.ALLOCATE for kernel in kernels for block in kernel.blocks for instr in block.body):
        from lanewise.backends.llvm.collection import collect_in_loops

        for kernel in kernels:
            collect_in_loops(module, kernel, frame_argument(kernel))
    for kernel in kernels:
        _lower_checks(module, kernel, kernels, failures)
    for function in [function for function in module.functions.values() if function.blocks]:
        _lower_addresses(function)
        _compare_extents_as_signed(function)
        _select_instructions(module, function, target)
        function.attributes["nounwind"] = None
    return failures


def _select_instructions(module: Module, function: Function, target: Target) -> None:
    """Where we know better than LLVM. The imports wait for a kernel that needs them."""
    calls = {instr.op for block in function.blocks for instr in block.body if instr.op.is_call}
    if any(op.name.startswith("lw.") or ".fix" in op.name for op in calls):
        from lanewise.fixed.lowering import lower_idioms

        lower_idioms(function, target)
    if target.architecture in ("x86", "aarch64"):
        widen_feedback(function)
    if target.vector_bits and not calls.isdisjoint(_MASKED):
        from lanewise.backends.llvm.masked import lower_masked_accesses

        lower_masked_accesses(module, function, target)


def _lower_addresses(function: Function) -> None:
    """Spells out each `element`, and drops the claim of alignment, which NumPy's arrays needn't honour."""
    for block in function.blocks:
        for instr in block.body:
            if instr.op is ops.ELEMENT:
                instr.replace_with(element_address(instr))
            elif instr.op in _ACCESSES:
                instr.attr = 1


def _compare_extents_as_signed(function: Function) -> None:
    """For each unsigned comparison, LLVM searches all users of its operand: thousands of `a[7]` would take minutes."""
    for extent in function.arguments:
        if len(extent.users) > _MANY_USERS and extent.range and extent.range[0] >= 0:
            for user in extent.users:
                other = user.operands[-1] if user.op is ops.ICMP and user.attr[0] == "u" else None
                if isinstance(other, ConstInt) and other.signed >= 0:
                    user.attr = "s" + user.attr[1:]


def element_address(element: Instr) -> Value:
    builder = Builder.ahead_of(element)
    address = element.operands[0]
    axes = zip(element.operands[1::3], element.operands[3::3], strict=True)
    # A gather instruction takes one base and a vector of indices, so what all lanes share comes first.
    for index, stride in sorted(axes, key=lambda axis: axis[0].type.lanes):
        if isinstance(stride, ConstInt) and stride.signed > 0 and (index.type.lanes or not stride.type.lanes):
            address = builder.gep(array(I8, stride.signed), address, index)
        else:
            lanes = max(index.type.lanes, stride.type.lanes)
            factors = [value if value.type.lanes == lanes else builder.splat(value, lanes) for value in (index, stride)]
            address = builder.gep(I8, address, builder.apply(ops.MUL, *factors))
    return address if address.type is element.type else builder.splat(address, element.type.lanes)


def _lower_checks(module: Module, function: Function, kernels: Sequence[Function], failures: list[Failure]) -> None:
    """Gives the function the convention of `frame`, and turns its checks into cold branches, listed in `failures`."""
    frame = frame_argument(function)
    function.return_type = I32
    for block in function.blocks:
        if block.terminator.op is ops.RET:
            block.terminator.set_operands([const_int(I32, 0)])

    def may_fail(instr: Instr) -> bool:
        callee = instr.callee
        return callee in kernels or callee.name in (POLL, PRINT, RUN_PIECES) if callee else instr.op.checks

    for block in list(function.blocks):
        if any(map(may_fail, block.body)):
            _Expander(module, frame, failures, block).expand(may_fail)


def frame_argument(function: Function) -> Argument:
    """The function's last argument, which is added on the first request."""
    if not function.arguments or function.arguments[-1].name != _FRAME:
        function.arguments.append(Argument(PTR, _FRAME))
    return function.arguments[-1]


def frame_words(failures: list[Failure]) -> int:
    """The size of a frame that can hold the values of any of the failures."""
    return VALUES_OFFSET // WORD + max((failure.words for failure in failures), default=0)


class _Expander:
    """Refills a block, going on in a new one after each check."""

    def __init__(self, module: Module, frame: Value, failures: list[Failure], block: Block) -> None:
        self.module = module
        self.frame = frame
        self.failures = failures
        self.builder = Builder(block)

    def expand(self, may_fail: Callable[[Instr], bool]) -> None:
        first = self.builder.block
        instructions = [*first.body, first.terminator]
        for instr in instructions:
            instr.detach()
        for instr in instructions:
            if may_fail(instr):
                self.builder.loc = instr.loc
                self._expand_check(instr)
                instr.set_operands(())
            else:
                self.builder.block.insert(instr)
        last = self.builder.block
        for successor in dict.fromkeys(last.successors):
            successor.rename_predecessor(first, last)

    def _expand_check(self, check: Instr) -> None:
        builder, operands = self.builder, check.operands
        if check.op is ops.CHECK:
            self._require(operands[0], check, operands[1:])
        elif check.op is ops.CALL:
            self._forward(check)
        elif check.op is ops.SUBSCRIPT:
            check.replace_uses(self._subscript(check))
        elif check.op is ops.ALLOCATE:
            allocate = self.module.declare(ALLOCATE, PTR, (PTR, I64, I64))
            memory = builder.call(PTR, allocate, self.frame, operands[0], builder.resize(operands[1], I64, False))
            self._require(builder.icmp("ne", memory, null()), check, operands[:1])
            check.replace_uses(memory)
        else:
            pair = builder.emit(_OVERFLOW[check.op], struct((check.type, I1), False), operands)
            check.replace_uses(builder.emit(ops.EXTRACTVALUE, check.type, (pair,), (0,)))
            overflowed = builder.emit(ops.EXTRACTVALUE, I1, (pair,), (1,))
            self._require(builder.invert(overflowed), check, operands)

    def _forward(self, call: Instr) -> None:
        """A callee shares the frame, so its failure only needs to be passed on."""
        builder, callee = self.builder, call.callee
        assert callee is not None
        operands = [*call.operands, *(() if callee.blocks else (i64(frame_words(self.failures)),)), self.frame]
        if not callee.blocks:
            callee.return_type, callee.arguments = I32, [Argument(operand.type) for operand in operands[1:]]
        status, failed, passed = builder.call(I32, *operands), builder.new_block("fail"), builder.new_block("checked")
        builder.branch(builder.icmp("eq", status, const_int(I32, 0)), passed, failed, LIKELY)
        Builder(failed).ret(status)
        builder.move_to(passed)

    def _subscript(self, check: Instr) -> Value:
        """One unsigned comparison passes the usual index. A negative one is wrapped out of line."""
        builder, (index, extent) = self.builder, check.operands
        tested, wrapping, done = builder.block, builder.new_block("wrap"), builder.new_block("indexed")
        builder.branch(builder.icmp("ult", index, extent), done, wrapping, LIKELY)
        builder.move_to(wrapping)
        wrapped = builder.apply(ops.ADD, index, extent)
        builder.branch(builder.icmp("ult", wrapped, extent), done, self._failure(check, [index, extent]), LIKELY)
        builder.move_to(done)
        return builder.phi(index.type, (index, tested), (wrapped, wrapping))

    def _require(self, ok: Value, check: Instr, values: list[Value]) -> None:
        passed = self.builder.new_block("checked")
        self.builder.branch(ok, passed, self._failure(check, values), LIKELY)
        self.builder.move_to(passed)

    def _failure(self, check: Instr, values: list[Value]) -> Block:
        builder = Builder(self.builder.new_block("fail"), loc=check.loc)
        offset = VALUES_OFFSET
        for value in values:
            builder.store(value, builder.gep(I8, self.frame, i64(offset)), WORD)
            offset += WORD * words_for(value.type.bits)
        location = check.loc or Location("", 0)
        types = tuple((isinstance(value.type, IntType), value.type.bits) for value in values)
        site = check.attr
        self.failures.append(
            Failure(site.exception, site.message, types, location.file, location.line, location.function)
        )
        builder.ret(const_int(I32, len(self.failures)))
        return builder.block
