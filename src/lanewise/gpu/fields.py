"""The fields that a kernel assigns lie in the host's memory, so the serial code reads them for a launch."""

from __future__ import annotations

from lanewise.analysis.alias import address_of
from lanewise.analysis.loops import Loop
from lanewise.backends.refusal import unsupported
from lanewise.parallel.effects import is_field
from lanewise.transforms.edges import move


def read_fields_ahead(loop: Loop) -> None:
    assert loop.preheader is not None
    for instr in loop.instructions():
        if is_field(address_of(instr) or instr):
            if instr.writes:
                fix = "use a local variable in the loop, and assign the field after it"
                raise unsupported(instr, "on a GPU, a prange loop can't assign to a field", fix)
            move(instr, loop.preheader)
