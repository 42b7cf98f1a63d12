"""The C file of an export."""

from __future__ import annotations

import re

import numpy as np

from lanewise.backends.c.emitter import Context, function_body
from lanewise.backends.c.expressions import CType, c_type
from lanewise.backends.c.helpers import Support
from lanewise.backends.c.memory import Place
from lanewise.backends.c.names import Names, routine_name
from lanewise.backends.c.preparation import prepare
from lanewise.firmware.data import Datum, Number
from lanewise.firmware.header import Statuses, banner, prototype
from lanewise.firmware.interface import Interface
from lanewise.ir.instructions import Function
from lanewise.ir.types import ArrayType, FloatType
from lanewise.ir.values import ConstAggregate, ConstFloat, ConstInt, Value
from lanewise.transforms.inlining import callees_first

_INTEGER_RULES = """\
/* The only things that this file takes for granted, of those that C leaves to the compiler. */
_Static_assert(sizeof(int) == sizeof(int32_t), "an int must have 32 bits");
_Static_assert(-5 >> 1 == -3 && (int8_t)200 == -56, "signed integers must shift and narrow as in two's complement");"""

_FLOAT_RULES = """\
_Static_assert(FLT_EVAL_METHOD == 0 || FLT_EVAL_METHOD == 16, "each float operation must round to its own type");

/* A fused multiply-add would change the results. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif"""


def prepare_source(interface: Interface) -> None:
    _adopt_tables(interface)
    for function in callees_first([interface.function]):
        prepare(function, _places(interface))


def source(interface: Interface, statuses: Statuses) -> str:
    support, functions = Support(), callees_first([interface.function])
    definitions = [_routine(function, interface, support) for function in functions[:-1]]
    definitions.append(_kernel(interface, statuses, support))
    used = _identifiers("\n".join(definitions))
    values = [value for function in functions for each in function.instructions() for value in (each, *each.operands)]
    has_floats = any(isinstance(value.type, FloatType) for value in values)
    headers = ["float.h"] * has_floats + ["math.h"] * (not used.isdisjoint(support.math_names))
    tables = [(datum, value) for datum, value in interface.tables if datum.name in used]
    sections = [
        banner(interface, "The C form of"),
        "\n".join([f'#include "{interface.name}.h"', *(f"#include <{name}>" for name in headers)]),
        _INTEGER_RULES + f"\n{_FLOAT_RULES}" * has_floats,
        *(f"static const {datum.declaration()} = {datum.initializer(value)};" for datum, value in tables),
        *support.definitions(used),
        *definitions,
    ]
    return "\n\n".join(sections) + "\n"


def _kernel(interface: Interface, statuses: Statuses, support: Support) -> str:
    scalars: dict[Value, tuple[str, CType]] = {
        each.argument: (each.name, each.ctype)
        for each in interface.parameters
        if each.ctype and each.role in ("value", "length", "capacity")
    }
    returns = {exception: statuses.name(exception) for exception in ("", *statuses.lines)}
    context = Context(scalars, _places(interface), returns, interface.names)
    body = "\n".join(function_body(interface.function, context, support))
    used = _identifiers(body)
    opening = [f"    (void){each.name};" for each in interface.parameters if each.name not in used]
    for datum in [datum for datum in interface.locals if datum.name in used]:
        opening.append(f"    {datum.declaration()} = {{0}};")
        opening += [f"    (void){datum.name};"] * (not _is_read(datum.name, _without_comments(body)))
    return "\n".join([prototype(interface, restrict=not interface.example.overlaps), "{", *opening, body, "}"])


def _routine(function: Function, interface: Interface, support: Support) -> str:
    """One of the math library's."""
    names = Names(datum.name for datum, _ in interface.tables)
    parameters: dict[Value, tuple[str, CType]] = {
        each: (names.claim("x"), c_type(each.type)) for each in function.arguments
    }
    for instr in function.instructions():
        instr.loc = instr.block.origin = None  # they are all that of the first call
    body = function_body(function, Context(parameters, _places(interface), {}, names), support)
    listed = ", ".join(f"{ctype.name} {name}" for name, ctype in parameters.values())
    return "\n".join(
        [f"static {c_type(function.return_type).name} {routine_name(function.name)}({listed})", "{", *body, "}"]
    )


def _without_comments(code: str) -> str:
    return re.sub(r"/\*.*?\*/", "", code)


def _identifiers(code: str) -> set[str]:
    """But for the members of structs."""
    return set(re.findall(r"(?<![.>\w])[A-Za-z]\w*", _without_comments(code)))


def _is_read(name: str, code: str) -> bool:
    """Compilers warn of an array that is only stored to."""
    return bool(re.search(rf"[^\s\w][ ]*{name}\b", code))


def _places(interface: Interface) -> dict[Value, Place]:
    return {datum.root: datum.place for datum in interface.data}


def _adopt_tables(interface: Interface) -> None:
    """Those that the front end has made, for a tuple or a math function."""
    for variable in interface.example.translation.module.variables.values():
        if isinstance(variable.initializer, ConstAggregate) and isinstance(variable.content_type, ArrayType):
            number, items = Number(c_type(variable.content_type.element)), variable.initializer.elements
            values = [
                item.value if isinstance(item, ConstFloat) else item.signed
                for item in items
                if isinstance(item, ConstInt | ConstFloat)
            ]
            datum = Datum(interface.names.claim("table"), number, (len(values),), variable)
            interface.data.append(datum)
            interface.tables.append((datum, np.array(values, number.dtype)))
