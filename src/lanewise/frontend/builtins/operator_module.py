"""The `operator` module, whose functions are passed to kernels as comparisons and reductions."""

from __future__ import annotations

import operator
from functools import partial

from lanewise.frontend import indexing, operators
from lanewise.frontend.builtins.table import implements
from lanewise.frontend.emitter import Emitter
from lanewise.frontend.scalars import boolean, integer
from lanewise.frontend.values import Value
from lanewise.numeric.kinds import BOOL


def _binary(symbol: str, e: Emitter, a: Value, b: Value, /) -> Value:
    return operators.binary(e, symbol, a, b)


def _unary(symbol: str, e: Emitter, a: Value, /) -> Value:
    return operators.unary(e, symbol, a)


for _symbol, (_function, _) in operators.BINARY.items():
    implements(_function)(partial(_binary, _symbol))
for _symbol, (_function, _) in operators.UNARY.items():
    implements(operator.abs if _function is abs else _function)(partial(_unary, _symbol))
implements(operator.matmul)(partial(_binary, "@"))
implements(operator.getitem)(indexing.get_item)
implements(operator.index)(lambda e, a, /: integer(e, a, "the argument of operator.index()"))
implements(operator.not_)(lambda e, a, /: boolean(BOOL, e.negation(a.truth(e))))
