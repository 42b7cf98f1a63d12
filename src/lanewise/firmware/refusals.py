"""What a kernel may do and an export may not, as far as the front end's output shows it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from lanewise.backends.c.names import is_math_function
from lanewise.backends.refusal import unsupported
from lanewise.errors import CompileError
from lanewise.frontend.source import Definition
from lanewise.frontend.translation import Translation
from lanewise.ir import ops
from lanewise.ir.instructions import Instr
from lanewise.ir.types import FloatType
from lanewise.ir.values import Argument
from lanewise.numeric.kinds import ArrayKind, Kind, ListKind, OptionalKind, RecordKind, TupleKind

NO_LISTS = "an export has no heap, so it can't have a list"
ARRAY_INSTEAD = "use an array or a tuple"


def refuse_the_unexportable(translation: Translation, definition: Definition, kinds: Sequence[Kind]) -> None:
    function = translation.function

    def at_first_use(arguments: Iterable[Argument], cause: str, fix: str) -> CompileError:
        users = [user for each in arguments for user in each.users if user.loc and user.block is not function.entry]
        return unsupported(min(users, key=_age), cause, fix) if users else at_definition(definition, cause, fix)

    def parts_of(name: object) -> list[Argument]:
        return [each for each in function.arguments if each.name.partition(".")[0] == name]

    for name, kind in zip(definition.function.__code__.co_varnames, kinds, strict=False):
        if _has_list(kind):
            raise at_first_use(parts_of(name), NO_LISTS, ARRAY_INSTEAD)
    for capture in translation.captures:
        if isinstance(capture.kind, ListKind):
            raise at_first_use(parts_of(str(capture.path[-1][1])), NO_LISTS, ARRAY_INSTEAD)
        if isinstance(capture.kind, RecordKind):
            cause = f"an export keeps no state of its own, and this {capture.kind.cls.__name__} is no argument"
            raise at_first_use(parts_of(str(capture.path[-1][1])), cause, "pass the instance as an argument")
    for cell in translation.cells:
        if isinstance(cell.kind, ArrayKind):
            cause = f"in an export, `.{cell.field}` is an array inside of a struct, so it can't be given another one"
            stores = [each for each in cell.address.users if each.op is ops.STORE and each.block is not function.entry]
            fix = f"store to its elements, as in `.{cell.field}[:] = ...`"
            raise unsupported(stores[0], cause, fix) if stores else at_definition(definition, cause, fix)
    calls = [instr for instr in function.instructions() if instr.op is ops.CALL]
    for call in [call for call in calls if call.callee in translation.callees]:
        raise unsupported(call, "an export can't be recursive, since nothing bounds its stack", "write it as a loop")
    for call in calls:
        _refuse_call(call)
    if _has_list(translation.result):
        raise at_first_use(function.arguments[-1:], NO_LISTS, ARRAY_INSTEAD)


def at_definition(definition: Definition, cause: str, fix: str) -> CompileError:
    code = definition.function.__code__
    return CompileError(cause, fix=fix, filename=code.co_filename, line=code.co_firstlineno)


def _age(instr: Instr) -> int:
    return instr.id


def _has_list(kind: Kind) -> bool:
    if isinstance(kind, TupleKind | RecordKind):
        return any(map(_has_list, kind.items))
    return _has_list(kind.present) if isinstance(kind, OptionalKind) else isinstance(kind, ListKind)


def _refuse_call(call: Instr) -> None:
    callee = call.callee
    if callee and callee.name == "memcpy":
        raise unsupported(call, NO_LISTS, ARRAY_INSTEAD)
    if not (callee and isinstance(call.type, FloatType) and (callee.blocks or is_math_function(callee.name))):
        raise unsupported(call, "this needs Python or a library at run time, which an export doesn't have")
