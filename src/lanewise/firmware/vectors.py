"""Test vectors for HDL: what one call of a kernel takes and gives, as `$readmemh` files."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.backends.c.names import Names
from lanewise.export import Files, Request
from lanewise.firmware.data import Struct, at
from lanewise.firmware.example import Example
from lanewise.firmware.exporter import c_name
from lanewise.firmware.interface import Interface, item_names
from lanewise.firmware.memh import memh_text
from lanewise.ir.instructions import Module
from lanewise.numeric.kinds import TupleKind, kind_of


def export_kernel(request: Request, target: str) -> Files:
    name, example = c_name(request), Example(request)
    interface, outcome = Interface(name, example, 64), example.run()
    if outcome.exception:
        raise ValueError(
            f"there are no vectors, since these arguments give {outcome.exception!r}"
        ) from outcome.exception
    values = list(_results("result", outcome.result))
    for parameter in interface.parameters:
        subject = parameter.subject
        if parameter.role == "value":
            values.append((parameter.name, subject[0]))
        elif parameter.role != "length":
            for datum in subject.data() if isinstance(subject, Struct) else [subject]:
                values.append((datum.text, at(datum.path, example.arguments)))
                if datum.is_written:
                    values.append((f"{datum.text}_after", at(datum.path, outcome.arguments)))
    names = Names()
    return {f"{names.claim(f'{name}_{label}')}.hex": memh_text(value).encode() for label, value in values}


def export_module(module: Module, name: str, target: str) -> Files:
    raise ValueError("test vectors come from a call of a kernel, and LLVM text has no arguments to call it with")


def _results(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, tuple) and isinstance(kind := kind_of(value), TupleKind):
        for pair in zip(item_names(name, kind), value, strict=True):
            yield from _results(*pair)
    elif value is not None and not isinstance(value, str):
        yield name, value
