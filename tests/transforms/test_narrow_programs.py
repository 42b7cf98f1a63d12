"""Narrowing and dropped saturations never change what a random loop computes."""

import numpy as np
from support.narrow_programs import OUTPUTS, TRIPS, Program, inputs_for

from lanewise.fixed.lowering import lower_idioms
from lanewise.ir.verifier import verify
from lanewise.semantics.evaluation import UndefinedBehaviour
from lanewise.semantics.interpreter import interpret
from lanewise.transforms.accumulators import drop_saturations
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.narrow import narrow
from lanewise.transforms.widen import widen_feedback


def behaviour(function, inputs):
    outputs = np.zeros((OUTPUTS, TRIPS), np.int64)
    return interpret(function, inputs, outputs, TRIPS), outputs.tolist()


def ops_after_narrowing(seed):
    function, inputs = Program(seed).function, inputs_for(seed)
    eliminate_dead_code(function)
    try:
        expected = behaviour(function, inputs)
    except UndefinedBehaviour:  # the least integer over -1
        return set()
    seen = set()
    for step in (drop_saturations, narrow, lower_idioms, widen_feedback):
        if step(function):
            verify(function)
            assert behaviour(function, inputs) == expected, f"seed {seed}, after {step.__name__}"
            seen |= {instr.op.name for instr in function.instructions()}
    return seen


def test_random_loops_keep_their_results():
    seen = set().union(*map(ops_after_narrowing, range(100)))
    assert {"llvm.sadd.sat", "lw.trunc.ssat", "lw.trunc.usat", "lw.smul.round.sat", "lw.sabs.diff"} <= seen
