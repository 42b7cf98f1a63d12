"""Recursive calls, which are the only ones that aren't inlined.

When a function is called from within itself, it becomes a function of the IR. Its parameters and its result are places
where paths meet, so its body is translated again until their forms no longer change. An argument that every call
passes on unchanged is no parameter: the body uses the caller's value, and `finish` then passes that along.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable

from lanewise.frontend import slots
from lanewise.frontend.emitter import Diverged, Emitter
from lanewise.frontend.joins import RESULT, Variables, form_of, meet, mismatch
from lanewise.frontend.scalars import Scalar
from lanewise.frontend.translation import RECURSION_LIMIT
from lanewise.frontend.values import Form, Known, KnownForm, Value
from lanewise.ir import ops
from lanewise.ir import values as ir
from lanewise.ir.annotations import RECURSIVE
from lanewise.ir.builder import i64
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I64, PTR, VOID

_STACK_FLOOR = "lanewise_stack_floor"
_DEFAULT_LIMIT = 1000
_MOST_ROUNDS = 24
_MOST_VERSIONS = 8  # of one function, for arguments that have no form in common


class _Routine:
    """A recursive function that is being translated."""

    function: Function
    depth_left: ir.Value
    stack_floor: ir.Value

    def __init__(self, identity: Hashable, first: Variables, level: int) -> None:
        self.identity = identity
        self.first = first  # the arguments of the outermost call
        self.level = level  # how many calls are being inlined at its start
        self.parameters: dict[str, Form] = {}
        self.result: Form | None = None  # None until some path returns

    def wider_parameters(self, e: Emitter, arguments: Variables) -> dict[str, Form] | None:
        """Those that must change to take these arguments. None if one can't."""
        wider = {}
        for name, value in arguments.items():
            if name in self.parameters or not _is_same(value, self.first[name]):
                met = meet(e, self.parameters.get(name) or form_of(e, self.first[name]), form_of(e, value))
                if met is None:
                    return None
                if met != self.parameters.get(name):
                    wider[name] = met
        return wider


class _ParametersChanged(Exception):
    def __init__(self, routine: _Routine) -> None:
        self.routine = routine


class Recursion:
    def __init__(self) -> None:
        self._open: list[_Routine] = []
        self._made: list[Function] = []
        self._passed: dict[Function, dict[ir.Value, ir.Argument]] = {}  # the argument for each outer value

    def call(self, e: Emitter, identity: Hashable, arguments: Variables, body: Callable[[Variables], Value]) -> Value:
        """`identity` tells functions apart, and `body` translates the callee in place."""
        versions = [routine for routine in self._open if routine.identity == identity]
        for routine in reversed(versions):
            wider = routine.wider_parameters(e, arguments)
            if wider:
                routine.parameters |= wider
                raise _ParametersChanged(routine)
            if wider is not None:
                return self._emit_call(e, routine, arguments)
        if len(versions) == _MOST_VERSIONS:
            raise e.error("the types of this function's arguments change at every level of its recursion")
        routine = _Routine(identity, arguments, len(e.callers))
        block = e.block
        self._open.append(routine)
        try:
            if not any(self._translate(e, routine, body) for _ in range(_MOST_ROUNDS)):
                raise e.error("the type of this function's result changes at every level of its recursion")
        finally:
            self._open.pop()
        e.move_to(block)
        return self._emit_call(e, routine, arguments)

    def _translate(self, e: Emitter, routine: _Routine, body: Callable[[Variables], Value]) -> bool:
        """Says whether the forms have settled."""
        parts = {name: [ir.Argument(type, name) for type in form.types()] for name, form in routine.parameters.items()}
        result = ir.Argument(PTR, "result", noalias=True)
        routine.depth_left, routine.stack_floor = ir.Argument(I64, "depth.left"), ir.Argument(I64, "stack.floor")
        hidden = [result, routine.depth_left, routine.stack_floor]
        function = Function(f"recursive.{len(self._made)}", VOID, [*hidden, *(x for xs in parts.values() for x in xs)])
        function.linkage = "internal"
        function.attributes |= {"noinline": None, RECURSIVE: None}
        routine.function = function
        self._made.append(function)
        e.move_to(function.add_block("entry"))
        _require_room(e, routine)
        received = {name: form.unpack(e, iter(parts[name])) for name, form in routine.parameters.items()}
        try:
            value = body(routine.first | received)
        except Diverged:
            return True
        except _ParametersChanged as changed:
            if changed.routine is not routine:
                raise
            return False
        form = form_of(e, value) if routine.result is None else meet(e, routine.result, form_of(e, value))
        if form is None:
            assert routine.result is not None
            raise mismatch(e, RESULT, routine.result.unpack(e, map(ir.Argument, routine.result.types())), value)
        if routine.result is None or form != routine.result:
            routine.result = form
            return False
        slots.store(e, routine.result.pack(e, value), slots.addresses(e, result, form.types()))
        e.ret()
        return True

    def _emit_call(self, e: Emitter, routine: _Routine, arguments: Variables) -> Value:
        parts = [part for name, form in routine.parameters.items() for part in form.pack(e, arguments[name])]
        if self._open:
            caller = self._open[-1]
            depth_left = e.apply(ops.SUB, caller.depth_left, i64(len(e.callers) - caller.level))
            stack_floor = caller.stack_floor
        else:
            limit = ir.GlobalVariable(RECURSION_LIMIT, I64, i64(_DEFAULT_LIMIT), is_constant=False)
            depth_left = e.load(I64, e.module.variables.setdefault(RECURSION_LIMIT, limit), slots.WORD)
            stack_floor = e.call(I64, e.module.declare(_STACK_FLOOR, I64, ()))
        types = routine.result.types() if routine.result else []
        result = slots.on_the_stack(e, types)
        e.call(VOID, routine.function, result, depth_left, stack_floor, *parts)
        e.note_store()
        if routine.result is None:
            e.unreachable()
            raise Diverged
        return routine.result.unpack(e, slots.load(e, types, slots.addresses(e, result, types)))

    def finish(self, e: Emitter, kernel: Function) -> list[Function]:
        """Gives the functions that the kernel needs, each with arguments for the outer values that it uses."""
        needed = [kernel]
        for function in needed:  # the list grows
            needed += {call.callee: None for call in self._calls(function) if call.callee and call.callee not in needed}
        for discarded in (function for function in self._made if function not in needed):
            for block in discarded.blocks:
                for instr in block.instructions if block.is_finished else (*block.phis, *block.body):
                    instr.set_operands(())
        while any([self._pass_outer_values(function, needed) for function in needed[1:]]):  # noqa: C419 (all must run)
            pass
        return [e.module.add(function) for function in needed[1:]]

    def _calls(self, function: Function) -> list[Instr]:
        return [instr for instr in function.instructions() if instr.callee in self._made]

    def _pass_outer_values(self, function: Function, functions: list[Function]) -> bool:
        """A caller that doesn't own the values either is dealt with in the next round."""
        own = {*function.arguments, *function.instructions()}
        used = (operand for instr in function.instructions() for operand in instr.operands)
        outer = list({value: None for value in used if isinstance(value, ir.Local) and value not in own})
        passed = self._passed.setdefault(function, {})
        for value in (value for value in outer if value not in passed):
            passed[value] = ir.Argument(value.type, value.name, range=getattr(value, "range", None))
            function.arguments.append(passed[value])
            for call in (call for caller in functions for call in self._calls(caller) if call.callee is function):
                call.set_operands([*call.operands, value])
        for instr in function.instructions():
            instr.set_operands([passed.get(operand, operand) for operand in instr.operands])
        return bool(outer)


def _is_same(first: Value, second: Value) -> bool:
    if isinstance(first, Known) and isinstance(second, Known):
        return KnownForm(first) == KnownForm(second)
    if isinstance(first, Scalar) and isinstance(second, Scalar) and first.constant is not None:
        return repr(first.constant) == repr(second.constant)
    return first is second


def _require_room(e: Emitter, routine: _Routine) -> None:
    """Python's limit on the depth holds, and so does the size of this thread's stack."""
    top = e.cast(ops.PTRTOINT, slots.on_the_stack(e, []), I64)
    e.require(e.icmp("sgt", routine.depth_left, i64(0)), RecursionError, "maximum recursion depth exceeded")
    e.require(e.icmp("ugt", top, routine.stack_floor), RecursionError, "recursion is too deep for this thread's stack")
