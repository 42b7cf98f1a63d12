"""The passes that `lanewise opt` knows, under LLVM's names, and how a list of them is run."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lanewise.analysis.loops import Loop, Loops
from lanewise.analysis.probability_reports import block_frequency_report, branch_probability_report
from lanewise.ir.annotations import forget_moved_variables
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Function, Location, Module
from lanewise.ir.spelling import global_name
from lanewise.ir.verifier import verify
from lanewise.limits import DEEPEST_IR_LOOPS
from lanewise.optimizer import Pass, optimize
from lanewise.targets.target import Target
from lanewise.transforms.combine.combiner import combine
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.gvn import number_values
from lanewise.transforms.inlining import callees_first, inline_calls
from lanewise.transforms.licm import hoist_invariants
from lanewise.transforms.mem2reg import promote_slots
from lanewise.transforms.sccp import propagate_constants
from lanewise.transforms.simplifycfg import simplify_cfg
from lanewise.transforms.sroa import split_slots
from lanewise.vectorizer.driver import Options, vectorize

DEFAULT_PIPELINE = "default<O2>"
# In LLVM these say what a nested list of passes runs on. All of ours run on functions.
_NESTING = r"\b(?:module|cgscc|function|loop|loop-mssa)\(([^()]*)\)"


class Settings(NamedTuple):
    target_of: Callable[[Function], Target]
    lanes: int = 0  # 0 leaves it to hints and to the cost model
    interleave: int = 0
    verify_each: bool = False
    remarks: bool = False


class Pipeline:
    def __init__(self, text: str, settings: Settings) -> None:
        """Raises ValueError if `text` names a pass that we don't have."""
        self._settings = settings
        # These run on every function, even one that asks not to be optimized.
        self._observers: dict[str, Pass] = {
            "verify": _verify,
            "print<branch-prob>": _printing(branch_probability_report),
            "print<block-freq>": _printing(block_frequency_report),
        }
        self._passes = self._observers | {
            "mem2reg": promote_slots,
            "sroa": _promote_all,
            "instcombine": combine,
            "simplifycfg": simplify_cfg,
            "sccp": propagate_constants,
            "gvn": number_values,
            "licm": hoist_invariants,
            "dce": eliminate_dead_code,
            "loop-vectorize": self._vectorize,
            DEFAULT_PIPELINE: self._optimize,
        }
        self._names = _pass_names(text)
        for name in self._names:
            if name not in self._passes:
                raise ValueError(f"unknown pass name '{name}'; the passes are {', '.join(self._passes)}")

    def run(self, module: Module) -> None:
        functions: Sequence[Function] = [function for function in module.functions.values() if function.blocks]
        if DEFAULT_PIPELINE in self._names:  # it inlines
            functions = callees_first(functions)
        for function in functions:
            changed, may_change = False, self._may_change(function)
            for name in self._names:
                if name in self._observers or may_change:
                    changed |= self._passes[name](function)
                    if self._settings.verify_each:
                        verify(function)
            if changed:
                self._lower_own_ops(function)
                forget_moved_variables(function)
                verify(function)

    def _may_change(self, function: Function) -> bool:
        if self._settings.remarks and "optnone" in function.attributes:
            _remark(function, None, "left as it is, since it is optnone: give clang -Xclang -disable-O0-optnone")
        if len(function.blocks) > DEEPEST_IR_LOOPS and _loop_depth(function) > DEEPEST_IR_LOOPS:
            _remark(function, None, f"left as it is, since its loops are nested over {DEEPEST_IR_LOOPS} deep")
            return False
        return not {"optnone", "naked"} & function.attributes.keys()

    def _lower_own_ops(self, function: Function) -> None:
        """The vectorizer may use idioms that LLVM doesn't know. A module that names no target stays portable."""
        if not any(instr.op.name.startswith("lw.") for instr in function.instructions()):
            return
        from lanewise.fixed.lowering import lower_idioms  # with NumPy, it would double the command's start-up

        has_target = function.module and function.module.triple
        lower_idioms(function, self._settings.target_of(function) if has_target else None, own_only=True)

    def _optimize(self, function: Function) -> bool:
        _promote_all(function)
        if inline_calls(function):
            _promote_all(function)  # those whose addresses only the callees used
        optimize(function, self._vectorize, self._settings.verify_each)
        return True

    def _vectorize(self, function: Function) -> bool:
        settings = self._settings
        options = Options(lanes=settings.lanes, interleave=settings.interleave)
        verdicts = vectorize(function, settings.target_of(function), options)
        if settings.remarks:
            for verdict in verdicts:
                outcome = f"vectorized with {verdict.lanes} lanes" if verdict.vectorized else "not vectorized"
                _remark(function, verdict.origin, f"a loop is {outcome}: {verdict.reason}")
        return bool(verdicts)


def _pass_names(text: str) -> list[str]:
    nested = 1
    while nested:
        text, nested = re.subn(_NESTING, r"\1", text)
    # LLVM's tests turn off a check of its own with this parameter.
    return [name.strip().replace("instcombine<no-verify-fixpoint>", "instcombine") for name in text.split(",") if text]


def _loop_depth(function: Function) -> int:
    depths: dict[Loop | None, int] = {None: 0}
    for loop in Loops(Dominators(function)).all:
        depths[loop] = depths[loop.parent] + 1
    return max(depths.values())


def _promote_all(function: Function) -> bool:
    """The first round frees the structs whose addresses were kept in slots."""
    return any([promote_slots(function), split_slots(function) and promote_slots(function)])


def _remark(function: Function, place: Location | None, text: str) -> None:
    start = f"{place.file}:{place.line}: " if place and place.file else ""
    node = function.module.numbered.get(place.debug, "") if place and function.module else ""
    line = re.search(r"\bline: ([1-9]\d*)", node)
    source = f" (line {line[1]} of the source)" if line else ""
    print(f"{start}remark: {global_name(function.name)}{source}: {text}", file=sys.stderr)


def _verify(function: Function) -> bool:
    verify(function)
    return False


def _printing(report: Callable[[Function], str]) -> Pass:
    def run(function: Function) -> bool:
        sys.stderr.write(report(function))
        return False

    return run
