"""The instructions of one SPIR-V function, as they are written."""

from __future__ import annotations

from lanewise.backends.spirv.module import Id, Instruction, Module, Operand
from lanewise.ir.instructions import Location


class Body:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.variables: list[Instruction] = []  # these must open the first block
        self.instructions: list[Instruction] = []
        self.first = self.block = Id("entry")
        self._line: tuple[str, int] | None = None

    def value(self, op: str, type: Id, *operands: Operand, hint: str = "") -> Id:
        result = Id(hint)
        self.instructions.append(Instruction(op, list(operands), result, type))
        return result

    def add(self, op: str, *operands: Operand) -> None:
        self.instructions.append(Instruction(op, list(operands)))

    def start(self, label: Id) -> None:
        self.instructions.append(Instruction("OpLabel", [], label))
        self.block = label
        self._line = None  # an OpLine holds only to the end of its block

    def at(self, place: Location | None) -> None:
        if place and place.line and self._line != (place.file, place.line):
            self._line = (place.file, place.line)
            name = place.file.encode(errors="replace")
            self.add("OpLine", self.module.once(self.module.strings, "OpString", name, hint="file"), place.line, 0)
