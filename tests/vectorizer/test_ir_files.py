"""Loops in LLVM text keep their results on the interpreter, which also refuses poison and stray accesses."""

from pathlib import Path

import pytest
from support.filetests import check_runs

from lanewise.ir.parser import parse_module
from lanewise.ir.verifier import verify
from lanewise.targets.cpu import target_for
from lanewise.vectorizer.driver import Options, vectorize

PATHS = sorted(Path(__file__).with_name("loops").glob("*.ll"))


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
@pytest.mark.parametrize(("lanes", "interleave"), [(2, 1), (4, 1), (4, 2), (1, 4)])
def test_same_results_when_vectorized(path, lanes, interleave):
    text = path.read_text()
    module = parse_module(text)
    check_runs(text, module)
    for function in module.functions.values():
        blocks = len(function.blocks)
        (verdict,) = vectorize(function, target_for("x86_64", "haswell"), Options(lanes=lanes, interleave=interleave))
        verify(function)
        assert verdict.lanes == lanes and len(function.blocks) > blocks + 2, verdict.reason
    check_runs(text, module)
