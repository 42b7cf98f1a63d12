"""What the front end tells a profiler, which needs the source's own statements, conditions and quantizations."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from lanewise.fixed import emitter
    from lanewise.fixed.ir_domain import Bounded
    from lanewise.fixed.numbers import Ratio
    from lanewise.frontend.emitter import Emitter
    from lanewise.ir.values import Value
    from lanewise.numeric.fixed_format import Format


class Observer(Protocol):
    """Each call is about `e.block`, which may yet be thrown away, since a loop can be translated more than once."""

    def statement(self, e: Emitter, node: ast.stmt) -> None: ...

    def fork(self, e: Emitter, node: ast.expr | ast.stmt, condition: Value) -> None:
        """The block is about to branch, unless the condition is a constant."""

    def loop(self, e: Emitter, node: ast.stmt) -> None:
        """The block is the loop's header."""

    def loop_test(self, e: Emitter, node: ast.stmt, goes_on: Value) -> None:
        """As `fork`, for each of the tests at the top of a loop."""

    def fixed_emitter(self, e: Emitter) -> emitter.Emitter[Bounded, emitter.Scaled[Bounded]]:
        """The emitter to use, which sees each quantization of a fixed-point value or an integer."""

    def quantized_float(self, e: Emitter, value: Value, target: Format) -> None: ...

    def quantized_constant(self, e: Emitter, value: Ratio, target: Format) -> None: ...
