"""What a program must know to launch exported code: its parameters, how many workgroups, and what comes back.

A value is described by a Python expression over the kernel's arguments and the names under "setup".
"""

from __future__ import annotations

from collections.abc import Sequence

from lanewise.analysis.alias import underlying_objects
from lanewise.gpu.entry import Parameter, Work
from lanewise.gpu.formats import Format
from lanewise.gpu.parts import part_types
from lanewise.gpu.routines import Check
from lanewise.gpu.stage import Stage
from lanewise.ir import ops
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import DOUBLE, FLOAT, I1, PointerType, Type
from lanewise.ir.values import ConstFloat, ConstInt, Value
from lanewise.runtime.vulkan import program
from lanewise.targets.gpu import PUSHED_SLOTS, WORKGROUP_SIZE
from lanewise.transforms.dce import has_effect

Json = dict[str, object]

# Integers are signed. `unsigned(x, bits)` and `signed(x, bits)` wrap one.
_SPELLINGS = {
    ops.ADD: "{0} + {1}",
    ops.SUB: "{0} - {1}",
    ops.MUL: "{0} * {1}",
    ops.SHL: "{0} << {1}",
    ops.UDIV: "{u0} // {u1}",
    ops.UREM: "{u0} % {u1}",
    ops.FLOOR_DIV: "{0} // {1}",
    ops.FLOOR_MOD: "{0} % {1}",
    ops.LSHR: "{u0} >> {1}",
    ops.ASHR: "{0} >> {1}",
    ops.AND: "{0} & {1}",
    ops.OR: "{0} | {1}",
    ops.XOR: "{0} ^ {1}",
    ops.SMIN: "min({0}, {1})",
    ops.SMAX: "max({0}, {1})",
    ops.UMIN: "min({u0}, {u1})",
    ops.UMAX: "max({u0}, {u1})",
    ops.ABS: "abs({0})",
    ops.CTLZ: "{bits} - {u0}.bit_length()",
    ops.SELECT: "{1} if {0} else {2}",
    ops.SEXT: "signed({0}, {from_bits})",
    ops.ZEXT: "{u0}",
    ops.TRUNC: "signed({0}, {bits})",
    ops.FREEZE: "{0}",
    ops.FADD: "{0} + {1}",
    ops.FSUB: "{0} - {1}",
    ops.FMUL: "{0} * {1}",
    ops.FDIV: "{0} / {1}",
    ops.FNEG: "-{0}",
    ops.FPTRUNC: "{type}({0})",
    ops.FPEXT: "{type}({0})",
    ops.SITOFP: "{type}({0})",
    ops.UITOFP: "{type}({u0})",
    ops.USUB_SAT: "max({u0} - {u1}, 0)",
    ops.SUBSCRIPT: "{0} % {1}",
    ops.FABS: "abs({0})",
    ops.SQRT: "sqrt({0})",
    ops.ALLOCATE: "allocate({0}, zeroed={1})",
}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ACCESS = {program.READ: "read", program.WRITTEN: "read and write", program.REPORT: "read and write"}


class Description:
    def __init__(self, names: dict[Value, str], format: Format) -> None:
        self._names, self._format = dict(names), format
        self._setup: dict[str, str | None] = {}
        self._launches: list[Json] = []
        self._serial: Json = {}

    def content(self) -> Json:
        return {"setup": self._setup, "launches": self._launches, **self._serial}

    def add_stage(self, stage: Stage, name: str, files: list[str]) -> None:
        groups, at_once, *values = (store.operands[0] for store in stage.sent)
        spelled = [
            self._name(value) if each.value else None for each, value in zip(stage.work.parameters, values, strict=True)
        ]
        by_value = {each.value: text for each, text in zip(stage.work.parameters, spelled, strict=True)}
        partials = (by_value[value] for value in stage.work.partials)
        reductions = [
            {
                "variable": carried.phi.name,
                "types": [_type_name(output.type) for output in carried.outputs],
                "partials": [next(partials) for _ in carried.outputs],
                "combine": carried.rule,
                "start": self._name(start.operands[0]),
            }
            for carried, start in zip(stage.carried, stage.first_values, strict=True)
        ]
        launch = self._launch(name, files, self._name(groups), stage.work, spelled, stage.checks)
        launch["most_workgroups_at_once"] = self._name(at_once)
        self._launches.append({"line": stage.origin.line, **launch, "reductions": reductions})

    def add_whole(self, work: Work, checks: Sequence[Check], files: list[str], is_parallel: bool) -> None:
        spelled = [self._names.get(each.value, each.name) if each.value else None for each in work.parameters]
        self._launches.append(self._launch(work.name, files, None if is_parallel else "1", work, spelled, checks))

    def add_serial_code(self, function: Function, stages: Sequence[Stage]) -> None:
        """Lists the lines that the launches leave out, and spells what the kernel returns."""
        own = [place for stage in stages for place in (stage.origin, *(check.place for check in stage.checks))]
        results, lines = [], set()
        for instr in function.instructions():
            if instr.op is ops.STORE and underlying_objects(instr.operands[1]) == [function.arguments[-1]]:
                results.append(self._name(instr.operands[0]))
            elif has_effect(instr) and instr.op not in (ops.JUMP, ops.RET, ops.ALLOCATE):
                lines |= {instr.loc.line} if instr.loc and instr.loc not in own else set()
        self._serial = {"result": results, "serial_lines": sorted(lines)}

    def _launch(
        self,
        name: str,
        files: list[str],
        groups: str | None,
        work: Work,
        values: Sequence[str | None],
        checks: Sequence[Check],
    ) -> Json:
        pairs = zip(work.parameters, values, strict=True)
        parameters = [part for parameter, value in pairs for part in _parts(parameter, value)]
        if self._format.pushes_constants:
            pushed = len(parameters) if len(parameters) <= PUSHED_SLOTS else PUSHED_SLOTS - 1
            for slot, part in enumerate(parameters):
                part |= {"push_offset": 8 * slot} if slot < pushed else {"spill_offset": 8 * (slot - pushed)}
        return {
            "entry_point": name,
            "files": files,
            "workgroup_size": WORKGROUP_SIZE,
            "workgroups": groups,
            "most_workgroups_at_once": str(program.MOST_GROUPS),
            "parameters": parameters,
            "report_cells": program.CELLS_PER_FIELD * len(work.failure_types),
            "failures": [_failure(number, check) for number, check in enumerate(checks, start=1)],
        }

    def _name(self, value: Value) -> str:
        """An expression that needs no parentheses."""
        if isinstance(value, ConstInt):
            number = bool(value.unsigned) if value.type is I1 else value.signed
            return f"{number}" if number >= 0 else f"({number})"
        if isinstance(value, ConstFloat):
            return f"{_type_name(value.type)}('{value.value!r}')"
        if value not in self._names:
            text = self._spell(value) if isinstance(value, Instr) else None
            self._names[value] = name = (
                f"{'buffer' if isinstance(value.type, PointerType) else 'value'}_{len(self._setup)}"
            )
            self._setup[name] = text
        return self._names[value]

    def _spell(self, instr: Instr) -> str | None:
        """None for what only the serial code can tell."""
        op = ops.UNCHECKED.get(instr.op, instr.op)
        template = _SPELLINGS.get(op)
        if op is ops.ICMP:
            template = ("{u0} %s {u1}" if instr.attr[0] == "u" else "{0} %s {1}") % _RELATIONS[instr.attr[-2:]]
        if template is None:
            return None
        operands = [self._name(value) for value in instr.operands]
        if any(self._setup.get(name, name) is None for name in operands):
            return None
        unsigned = {
            f"u{index}": text if text.isdecimal() or ".shape[" in text else f"unsigned({text}, {value.type.bits})"
            for index, (text, value) in enumerate(zip(operands, instr.operands, strict=True))
        }
        widths = {"bits": instr.type.bits, "from_bits": instr.operands[0].type.bits}
        return template.format(*operands, **unsigned, **widths, type=_type_name(instr.type))


def _parts(parameter: Parameter, value: str | None) -> list[Json]:
    types = part_types(parameter.type)
    parts: list[Json] = []
    for index, type in enumerate(types):
        name = value if value and not value.startswith("(") else parameter.name
        part: Json = {"name": name, "type": _type_name(type), "value": f"{value} >> {64 * index}" if index else value}
        parts.append(part | ({"access": _ACCESS[parameter.role]} if parameter.role in _ACCESS else {}))
    return parts


def _failure(number: int, check: Check) -> Json:
    return {
        "number": number,
        "exception": check.site.exception,
        "message": check.site.message,
        "values": [_type_name(type) for type in check.value_types],
        "line": check.place.line if check.place else None,
    }


def _type_name(type: Type) -> str:
    if isinstance(type, PointerType):
        return "pointer"
    if type is FLOAT or type is DOUBLE:
        return f"float{type.bits}"
    return "bool" if type is I1 else f"int{type.bits}" if type.text[0] == "i" else type.text
