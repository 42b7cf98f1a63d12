"""LLVM's code generator, for one kind of processor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm


class Machine(NamedTuple):
    triple: str  # in its normal form of four parts, which llvmlite doesn't supply
    cpu: str
    features: str = ""  # as LLVM lists them: "+avx2,-avx512f"

    @property
    def data_layout(self) -> str:
        return str(_generator(self).target_data)

    def object_code(self, text: str) -> bytes:
        with self._parsed(text) as module:
            return bytes(_generator(self).emit_object(module))

    def assembly(self, text: str) -> str:
        with self._parsed(text) as module:
            return str(_generator(self).emit_assembly(module))

    @contextmanager
    def _parsed(self, text: str) -> Iterator[llvm.ModuleRef]:
        # A context never frees its types and constants, so each module gets its own.
        with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
            module.triple = self.triple
            module.data_layout = self.data_layout
            module.verify()  # the code generator would abort the process on malformed IR
            yield module


@cache
def host() -> Machine:
    return Machine(llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


def initialize_host() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()


@cache
def _generator(machine: Machine) -> llvm.TargetMachine:
    if machine.triple == host().triple:
        initialize_host()
    else:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(machine.triple)
    return target.create_target_machine(machine.cpu, machine.features, opt=2, reloc="pic", codemodel="small")
