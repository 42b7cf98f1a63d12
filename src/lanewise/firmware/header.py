"""The header of an export, and the statuses that it declares."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from lanewise.backends.c.names import comment_text, status_name
from lanewise.firmware.data import Datum, Struct, at
from lanewise.firmware.interface import SHORT_EXTENT_LIMIT, Interface, Parameter, shape_note

# These have the same numbers in every export. Other exceptions follow them.
_USUAL = ("IndexError", "ValueError", "OverflowError", "ZeroDivisionError", "MemoryError", "AssertionError")
_WIDTH = 116


class Statuses:
    """One for each type of exception that the function, as it stands, can raise."""

    def __init__(self, interface: Interface, expected: Exception | None) -> None:
        self.prefix = interface.name.upper()
        self.lines: dict[str, dict[int, None]] = {} if expected is None else {type(expected).__name__: {}}
        for instr in interface.function.instructions():
            if instr.op.checks:
                self.lines.setdefault(instr.attr.exception, {}).update({instr.loc.line: None} if instr.loc else {})
        self.numbers = {name: number for number, name in enumerate(dict.fromkeys((*_USUAL, *sorted(self.lines))), 1)}

    def name(self, exception: str) -> str:
        return status_name(self.prefix, exception)

    def declaration(self) -> Iterator[str]:
        yield "enum {"
        yield f"    {self.name('')} = 0,"
        for exception in sorted(self.lines, key=self.numbers.__getitem__):
            lines = sorted(self.lines[exception])
            where = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:12]))}{', ...' * (len(lines) > 12)}"
            cause = "a buffer is too small: " if exception == "MemoryError" else ""
            yield f"    {self.name(exception)} = {self.numbers[exception]}, /* {cause}{where} */"
        yield "};"


def banner(interface: Interface, what: str) -> str:
    code = interface.example.definition.function.__code__
    origin = f"{code.co_qualname} in {PurePath(code.co_filename).name}"
    return f"/* {comment_text(f'{what} {origin}')}. Written by lanewise: change the Python, not this file. */"


def struct_name(interface: Interface, parameter: Parameter) -> str:
    return f"{interface.name}_{'state' if parameter.name == 'self' else parameter.name}_t"


def initial_name(interface: Interface, parameter: Parameter) -> str:
    return f"{struct_name(interface, parameter).removesuffix('_t').upper()}_INIT"


def prototype(interface: Interface, restrict: bool) -> str:
    listed = []
    for each in interface.parameters:
        type = each.ctype.name if each.ctype else struct_name(interface, each)
        if isinstance(each.subject, Datum | Struct) and each.role != "capacity":
            data = each.subject.data() if isinstance(each.subject, Struct) else [each.subject]
            constant = "" if any(datum.is_written for datum in data) else "const "
            listed.append(f"{constant}{type} *{'restrict ' * restrict}{each.name}")
        else:
            listed.append(f"{type} {each.name}")
    start = f"int {interface.name}("
    line = f"{start}{', '.join(listed) or 'void'})"
    return line if len(line) < _WIDTH else start + "\n    " + ",\n    ".join(listed) + ")"


def header(interface: Interface, statuses: Statuses) -> str:
    guard = f"LANEWISE_{statuses.prefix}_H"
    lines = [banner(interface, "The interface of"), "", f"#ifndef {guard}", f"#define {guard}", ""]
    lines += ["#include <stdbool.h>", "#include <stddef.h>", "#include <stdint.h>", ""]
    lines += ["#ifdef __cplusplus", 'extern "C" {', "#endif", "", *statuses.declaration(), ""]
    for each in interface.parameters:
        if isinstance(each.subject, Struct):
            lines += ["typedef struct {", *_members(each.subject, "    "), f"}} {struct_name(interface, each)};", ""]
            macro = (
                f"#define {initial_name(interface, each)} {_initializer(each.subject, interface.example.arguments, '')}"
            )
            lines += ["/* As the instance was when it was exported. */", macro.replace("\n", " \\\n"), ""]
    lines += ["/*", *(f" * {comment_text(line)}".rstrip() for line in _manual(interface, statuses)), " */"]
    lines += [f"{prototype(interface, restrict=False)};", "", "#ifdef __cplusplus", "}", "#endif", "", "#endif", ""]
    return "\n".join(lines)


def _members(struct: Struct, indent: str) -> Iterator[str]:
    for member in struct.members:
        if isinstance(member, Struct):
            yield f"{indent}struct {{"
            yield from _members(member, f"{indent}    ")
            yield f"{indent}}} {member.name};"
        else:
            shape = member.shape or ()
            note = shape_note(member, [*map(str, shape)]) if len(shape) > 1 else member.number.note
            yield f"{indent}{member.declaration()};{f' /* {comment_text(note)} */' if note else ''}"


def _initializer(struct: Struct, arguments: Sequence[object], indent: str) -> str:
    inner = f"{indent}    "
    values = [
        _initializer(each, arguments, inner)
        if isinstance(each, Struct)
        else each.initializer(at(each.path, arguments), inner)
        for each in struct.members
    ]
    return "\n".join(
        [
            "{",
            *(f"{inner}.{each.name} = {value}," for each, value in zip(struct.members, values, strict=True)),
            f"{indent}}}",
        ]
    )


def _manual(interface: Interface, statuses: Statuses) -> Iterator[str]:
    if summary := (interface.example.definition.function.__doc__ or "").strip().partition("\n\n")[0]:
        yield from (*textwrap.wrap(" ".join(summary.split()), _WIDTH), "")
    noted = [each for each in interface.parameters if each.note]
    width = max((len(each.name) for each in noted), default=0)
    yield from (f"{each.name:{width}}  {each.note}" for each in noted)
    rules = (
        f"Returns {statuses.name('')}, or the status for what Python would raise; earlier stores have then been made."
    )
    if not interface.example.overlaps:
        rules += " Nothing that it writes may overlap another argument."
    if interface.extent_limit == SHORT_EXTENT_LIMIT:
        rules += f" Lengths must be less than {SHORT_EXTENT_LIMIT}."
    yield from [""] * bool(noted) + textwrap.wrap(rules, _WIDTH)
