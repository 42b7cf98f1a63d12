"""Replaces calls with the bodies of their callees."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.values import Value, poison
from lanewise.transforms.cloning import clone_blocks
from lanewise.transforms.edges import hand_over, merge_values, move

# In instructions.
_SMALL_CALLEE = 60
_LARGEST_LOCAL_CALLEE = 2_000
_LARGEST_CALLER = 20_000

_LOCAL_LINKAGES = ("internal", "private")
# With any other linkage, the linker may pick a different body.
_FIXED_LINKAGES = (*_LOCAL_LINKAGES, "external", "linkonce_odr", "weak_odr", "available_externally")
_REFUSALS = ("noinline", "optnone", "naked", "returns_twice", "presplitcoroutine", "convergent")
_MUST_AGREE = ("strictfp", "null_pointer_is_valid", '"target-cpu"', '"target-features"', '"amdgpu-ieee"')
_COPIED_BY_CALLS = ("byval", "inalloca", "preallocated", "swifterror")
_FRAME_INTRINSICS = ("llvm.returnaddress", "llvm.frameaddress", "llvm.localescape", "llvm.experimental.", "llvm.stack")
_SCOPED_METADATA = ("alias.scope", "noalias", "llvm.access.group", "DIAssignID")  # true of one call only


def callees_first(roots: Iterable[Function]) -> list[Function]:
    """`roots` and what they call, if defined, each after its callees, except around a recursion."""
    order = []
    seen = set()
    stack: list[tuple[Function | None, Iterator[Function]]] = [(None, iter(roots))]
    while stack:
        caller, callees = stack[-1]
        callee = next((function for function in callees if function.blocks and function not in seen), None)
        if callee:
            seen.add(callee)
            stack.append((callee, filter(None, [instr.callee for instr in callee.instructions()])))
        elif stack.pop() and caller:
            order.append(caller)
    return order


def inline_calls(function: Function) -> bool:
    """Inlines small callees, and local ones of any reasonable size. Calls that this brings in are left."""
    sizes: dict[Function, int | None] = {}
    budget = _LARGEST_CALLER
    for block in list(function.blocks):
        # From the last, so that each instruction moves to a new block only once.
        following: list[Instr] = []
        for instr in reversed(block.body):
            callee = instr.callee
            if callee and callee.blocks and callee not in sizes:
                sizes[callee] = _size_if_inlinable(callee, function)
            size = sizes.get(callee) if callee else None
            if callee and size and size <= budget and _is_plain_call(instr, callee):
                _inline(instr, callee, following[::-1])
                following = []
                budget -= size
            else:
                following.append(instr)
    return budget < _LARGEST_CALLER


def _size_if_inlinable(callee: Function, caller: Function) -> int | None:
    attributes = callee.attributes
    if callee is caller or callee.is_variadic or callee.linkage not in _FIXED_LINKAGES:
        return None
    if any(name in attributes for name in _REFUSALS):
        return None
    if any(attributes.get(name, "") != caller.attributes.get(name, "") for name in _MUST_AGREE if name in attributes):
        return None
    if "strictfp" in caller.attributes and "strictfp" not in attributes:
        return None
    if any(word.startswith(_COPIED_BY_CALLS) for argument in callee.arguments for word in argument.attributes):
        return None
    instructions = list(callee.instructions())
    if any(_needs_own_frame(instr, callee) for instr in instructions):
        return None
    is_wanted = callee.linkage in _LOCAL_LINKAGES or "alwaysinline" in attributes
    return len(instructions) if len(instructions) <= (_LARGEST_LOCAL_CALLEE if is_wanted else _SMALL_CALLEE) else None


def _needs_own_frame(instr: Instr, function: Function) -> bool:
    if instr.op is ops.ALLOCA:
        return bool(instr.operands) or instr.block is not function.entry
    callee = instr.callee
    if callee is None:
        return False
    return callee is function or "returns_twice" in callee.attributes or callee.name.startswith(_FRAME_INTRINSICS)


def _is_plain_call(call: Instr, callee: Function) -> bool:
    if call.attr and (call.attr.bundles or "noinline" in call.attr.attributes):
        return False
    types = [argument.type for argument in callee.arguments]
    return call.type is callee.return_type and [operand.type for operand in call.operands[1:]] == types


def _inline(call: Instr, callee: Function, following: list[Instr]) -> None:
    block = call.block
    function = block.function
    values: dict[Value, Value] = dict(zip(callee.arguments, call.operands[1:], strict=True))
    copies = clone_blocks(callee.blocks, function, values)
    after = function.add_block(f"after.{callee.name}")
    hand_over(following, block, after)
    Builder(block, loc=call.loc).jump(copies[callee.entry])
    results: list[tuple[Value, Block]] = []
    for copy in copies.values():
        for instr in copy.instructions:
            _adopt(instr, call)
        leaving = copy.terminator
        if leaving.op is ops.RET:
            results += [(value, copy) for value in leaving.operands]
            leaving.erase()
            Builder(copy, loc=leaving.loc).jump(after)
    call.replace_with(merge_values(after, results, call.name) if results else poison(call.type))


def _adopt(instr: Instr, call: Instr) -> None:
    """Fits a copied instruction to its new function."""
    if call.loc and (call.loc.debug or instr.loc is None):
        instr.loc = call.loc  # the callee's debug scopes don't belong to the caller
    if instr.metadata:
        instr.metadata = {kind: node for kind, node in instr.metadata.items() if kind not in _SCOPED_METADATA}
    if instr.op is ops.CALL and instr.attr and instr.attr.marker == "tail":
        instr.attr = instr.attr._replace(marker="")  # it may now be given the caller's stack
    if instr.op is ops.ALLOCA:
        entry = call.block.function.entry
        move(instr, entry, None if entry.is_empty else entry.body[0])
