"""What a kernel may do and an export may not, as far as the front end's output shows it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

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

    def at_first_store(cell: Argument, cause: str, fix: str) -> CompileError:
        stores = [each for each in cell.users if each.op is ops.STORE and each.block is not function.entry]
        return unsupported(stores[0], cause, fix) if stores else at_definition(definition, cause, fix)

    def parts_of(name: object) -> list[Argument]:
        return [each for each in function.arguments if each.name.partition(".")[0] == name]

    named = zip(definition.function.__code__.co_varnames, kinds, strict=False)
    passed = [(str(capture.path[-1][1]), capture.kind) for capture in translation.captures if capture.kind]
    lists = [name for pair in (*named, *passed) for name in _lists_in(*pair)]
    if used := [argument for argument in function.arguments if argument.name in lists]:
        raise at_first_use(used, NO_LISTS, ARRAY_INSTEAD)
    for capture in translation.captures:
        if isinstance(capture.kind, RecordKind):
            cause = f"an export keeps no state of its own, and this {capture.kind.cls.__name__} is no argument"
            raise at_first_use(parts_of(str(capture.path[-1][1])), cause, "pass the instance as an argument")
    for cell in translation.cells:
        if isinstance(cell.kind, ArrayKind):
            cause = f"in an export, `.{cell.field}` is an array inside of a struct, so it can't be given another one"
            raise at_first_store(cell.address, cause, f"store to its elements, as in `.{cell.field}[:] = ...`")
        if isinstance(cell.kind, OptionalKind):
            cause = f"in an export, `.{cell.field}` can't be None at one time and a number at another"
            raise at_first_store(cell.address, cause, "start it as a number, and keep a bool beside it")
    calls = [instr for instr in function.instructions() if instr.op is ops.CALL]
    for call in [call for call in calls if call.callee in translation.callees]:
        raise unsupported(call, "an export can't be recursive, since nothing bounds its stack", "write it as a loop")
    for call in calls:
        _refuse_call(call)
    if any(_lists_in("result", translation.result)):
        raise at_first_use(function.arguments[-1:], NO_LISTS, ARRAY_INSTEAD)


def at_definition(definition: Definition, cause: str, fix: str) -> CompileError:
    code = definition.function.__code__
    return CompileError(cause, fix=fix, filename=code.co_filename, line=code.co_firstlineno)


def _age(instr: Instr) -> int:
    return instr.id


def _lists_in(name: str, kind: Kind) -> Iterator[str]:
    """By the names that the front end gives to their arguments."""
    if isinstance(kind, ListKind):
        yield name
    elif isinstance(kind, OptionalKind):
        yield from _lists_in(name, kind.present)
    elif isinstance(kind, TupleKind | RecordKind):
        for index, item in enumerate(kind.items):
            yield from _lists_in(f"{name}.{kind.names[index] if isinstance(kind, RecordKind) else index}", item)


def _refuse_call(call: Instr) -> None:
    callee = call.callee
    if callee and callee.name == "memcpy":
        raise unsupported(call, NO_LISTS, ARRAY_INSTEAD)
    if not (callee and isinstance(call.type, FloatType) and (callee.blocks or is_math_function(callee.name))):
        raise unsupported(call, "this needs Python or a library at run time, which an export doesn't have")
