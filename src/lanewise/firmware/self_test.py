"""A C program that calls an export with the example's arguments, and compares all that comes of it."""

from __future__ import annotations

import math

import numpy as np

from lanewise.backends.c.names import Names
from lanewise.firmware.data import Datum, Number, Parts, Struct, at, braced, literal, parts_of
from lanewise.firmware.example import Outcome
from lanewise.firmware.header import Statuses, banner, initial_name, struct_name
from lanewise.firmware.interface import Parameter
from lanewise.firmware.results import Results, ReturnedArray

_REPORTING = """\
#if __STDC_HOSTED__
#include <stdio.h>
#define LW_SAY(...) printf(__VA_ARGS__)
#else
#define LW_SAY(...) (void)0
#endif

static int lw_fail(const char *what, size_t index)
{
    (void)what;
    (void)index;
    LW_SAY("FAILED: %s is wrong at %lu\\n", what, (unsigned long)index);
    return 1;
}"""

# The share of the largest value by which a float may be off, where the order of sums or a library decides its bits.
_TOLERANCES = {32: 1e-4, 64: 1e-12}


def self_test(results: Results, statuses: Statuses, outcome: Outcome, is_exact: bool) -> str:
    return _Writer(results, outcome, is_exact).program(statuses)


class _Writer:
    def __init__(self, results: Results, outcome: Outcome, is_exact: bool) -> None:
        self.results = results
        self.interface = results.interface
        self.outcome = outcome
        self.is_exact = is_exact
        self.names = Names(self.interface.names.taken)
        self.counter = self.names.claim("n")
        self.definitions: list[str] = []
        self.comparisons: list[str] = []

    def program(self, statuses: Statuses) -> str:
        interface, outcome = self.interface, self.outcome
        call = f"{interface.name}({', '.join(map(self._argument, interface.parameters))})"
        if outcome.exception is None:
            self._compare_results(self.results)
        status = statuses.name(type(outcome.exception).__name__ if outcome.exception else "")
        body = [*self.definitions, "", f'if ({call} != {status}) return lw_fail("the status", 0);', *self.comparisons]
        body += [f'LW_SAY("{interface.name}: passed\\n");', "return 0;"]
        lines = [f"    {line}".rstrip() for line in "\n".join(body).split("\n")]
        main = "\n".join(["/* Returns 0 if all is well. */", "int main(void)", "{", *lines, "}"])
        return (
            "\n\n".join([banner(interface, "The self-test of"), f'#include "{interface.name}.h"', _REPORTING, main])
            + "\n"
        )

    def _argument(self, parameter: Parameter) -> str:
        role, name, subject = parameter.role, parameter.name, parameter.subject
        if role == "value":
            value, number = subject
            return literal(parts_of(value, number)[0], number.ctype)
        if role in ("length", "capacity"):
            return str(subject if role == "length" else self._capacity(subject))
        if isinstance(subject, Struct):
            type, initial = struct_name(self.interface, parameter), initial_name(self.interface, parameter)
            self.definitions.append(f"static {type} {name} = {initial};")
            for datum in subject.data():
                self._compare_if_written(datum)
            return f"&{name}"
        if role == "pointer":
            initial = subject.initializer(at(subject.path, self.interface.example.arguments))
            self.definitions.append(f"static {'const ' * (not subject.is_written)}{subject.declaration()} = {initial};")
            self._compare_if_written(subject)
        else:
            subject.shape = (self._capacity(subject),) if role == "buffer" else subject.shape
            self.definitions.append(f"static {subject.declaration()};")
        return name if subject.is_array else f"&{name}"

    def _capacity(self, buffer: Datum) -> int:
        made = self.outcome.allocated.get(self.interface.allocated_at[buffer], 0) // buffer.number.size
        copied = [at(array.path, self.outcome.result) for array in self.results.arrays if array.home is buffer]
        return max([made, *(array.size for array in copied if array is not None)])

    def _compare_if_written(self, datum: Datum) -> None:
        if datum.is_written:
            self._compare(datum, parts_of(at(datum.path, self.outcome.arguments), datum.number, datum.order))

    def _compare_results(self, results: Results) -> None:
        result = self.outcome.result
        for flag in results.flags:
            self._compare(flag, np.array([at(flag.path, result) is not None]))
        for datum in results.scalars:
            if (value := at(datum.path, result)) is not None:
                self._compare(datum, parts_of(value, datum.number))
        for array in results.arrays:
            if (value := at(array.path, result)) is not None:
                if array.shape:
                    self._compare(array.shape, np.array(value.shape))
                self._compare(array.home, parts_of(value, array.number), self._index(array, value.shape), array.number)

    def _index(self, array: ReturnedArray, shape: tuple[int, ...]) -> str:
        """Where a returned array's parts lie in its home, in C's order."""
        n, count = self.counter, array.number.parts
        if not array.start and not array.strides:
            return n
        item = f"{n} / {count}" if count > 1 else n
        terms = [array.start.name] if array.start else []
        for axis, extent in enumerate(shape if array.strides else ()):
            assert array.strides is not None
            stride = f"{array.strides.name}[{axis}]" if array.strides.is_array else array.strides.name
            terms.append(f"{item} / {max(math.prod(shape[axis + 1 :]), 1)} % {max(extent, 1)} * (size_t){stride}")
        index = " + ".join(terms if array.strides else [*terms, item])
        return f"({index}) * {count} + {n} % {count}" if count > 1 else index

    def _compare(self, datum: Datum, expected: Parts, index: str = "", number: Number | None = None) -> None:
        if not expected.size:
            return
        ctype, n = (number or datum.number).ctype, self.counter
        label = datum.text.lstrip("*").replace("->", ".")
        actual = f"{label}[{index or n}]" if datum.is_array else label
        if ctype != datum.number.ctype:
            actual = f"({ctype.name}){actual}"
        table = self.names.claim(f"expected_{label}")
        self.definitions.append(f"static const {ctype.name} {table}[{expected.size}] = {braced(expected, ctype)};")
        wanted = f"{table}[{n}]"
        is_wrong = f"{actual} != {wanted}"
        if ctype.is_float and np.isnan(expected).any():
            is_wrong += f" && ({actual} == {actual} || {wanted} == {wanted})"
        if ctype.is_float and not self.is_exact:
            slack = literal(
                _TOLERANCES[ctype.bits] * float(np.abs(expected[np.isfinite(expected)]).max(initial=0)), ctype
            )
            is_wrong += f" && !({actual} - {wanted} <= {slack} && {wanted} - {actual} <= {slack})"
        self.comparisons.append(f"for (size_t {n} = 0; {n} < {expected.size}; {n}++) {{")
        self.comparisons += [f'    if ({is_wrong}) return lw_fail("{label}", {n});', "}"]
