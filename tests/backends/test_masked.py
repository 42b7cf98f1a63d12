"""Masked and packed accesses do what NumPy's boolean indexing does, at every width, on each kind of processor."""

import numpy as np
import pytest
from support.native import native

from lanewise.backends.llvm.machine import Machine, host
from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Module
from lanewise.ir.types import I8, PTR, VOID, integer, vector
from lanewise.ir.values import Argument, zero
from lanewise.runtime.processor import runnable

LANE_COUNTS = (2, 4, 8, 16, 32, 64)


def each_access(bits):
    """A function that, for each lane count, does each of the four accesses on its own rows of `memory`."""
    module, arguments = Module(), [Argument(PTR, name) for name in ("values", "flags", "memory", "loaded")]
    function = module.add(Function("accesses", VOID, arguments))
    builder, (values, flags, memory, loaded) = Builder(function.add_block()), arguments
    for number, lanes in enumerate(LANE_COUNTS):
        type, flag_type = vector(integer(bits), lanes), vector(I8, lanes)
        mask = builder.icmp("ne", builder.load(flag_type, flags, 1), zero(flag_type))
        for row, (store, load) in enumerate(
            [(ops.MASKED_STORE, ops.MASKED_LOAD), (ops.COMPRESS_STORE, ops.EXPAND_LOAD)]
        ):
            offset = i64((2 * number + row) * 64)
            builder.emit(
                store, VOID, (builder.load(type, values, 1), builder.gep(type.scalar, memory, offset), mask), 1
            )
            value = builder.emit(load, type, (values, mask, zero(type)), 1)
            builder.store(value, builder.gep(type.scalar, loaded, offset), 1)
    builder.ret()
    return module, function


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
@pytest.mark.parametrize("cpu", ["native", "haswell", "znver3", "x86-64"])
def test_only_the_lanes_that_are_on_take_part(bits, cpu):
    run = native(*each_access(bits), host() if cpu == "native" else runnable(Machine(host().triple, cpu)))
    values, random = np.arange(1, 65, dtype=f"u{bits // 8}"), np.random.default_rng(bits)
    for share in (0, 0.1, 0.5, 0.9, 1):
        flags = random.random(64) < share
        memory, loaded = np.full((2, len(LANE_COUNTS), 2, 64), 200, values.dtype)
        run(values, flags, memory, loaded)
        for lanes, (masked, packed), (picked, expanded) in zip(LANE_COUNTS, memory, loaded, strict=True):
            on = flags & (np.arange(64) < lanes)
            assert masked.tolist() == np.where(on, values, 200).tolist()
            assert packed.tolist() == [*values[on], *[200] * (64 - on.sum())]
            assert picked[:lanes].tolist() == np.where(on, values, 0)[:lanes].tolist()
            assert expanded[:lanes].tolist() == np.where(on, np.cumsum(on), 0)[:lanes].tolist()
