"""The text of `print<branch-prob>` and `print<block-freq>`, as `opt` writes it."""

from __future__ import annotations

from decimal import ROUND_HALF_UP, Context, Decimal

from lanewise.analysis.frequencies import block_frequencies, header_weight, profile_count
from lanewise.analysis.probabilities import EdgeProbabilities
from lanewise.ir.instructions import Function
from lanewise.ir.printer import local_names
from lanewise.numeric.probability import Probability

_HOTTEST_AS_INTEGER = 2**54
_SIGNIFICANT_DIGITS = 5


def branch_probability_report(function: Function) -> str:
    probabilities = EdgeProbabilities(function)
    names = local_names(function)
    hot = Probability(4, 5)
    lines = [
        f"Printing analysis 'Branch Probability Analysis' for function '{function.name}':",
        "---- Branch Probabilities ----",
    ]
    for block in function.blocks:
        by_target = probabilities.by_target(block)
        for target in block.successors:
            remark = " [HOT edge]" if by_target[target] > hot else ""
            lines.append(f"  edge {names[block]} -> {names[target]} probability is {by_target[target]}{remark}")
    return "\n".join(lines) + "\n"


def block_frequency_report(function: Function) -> str:
    frequencies = block_frequencies(function, EdgeProbabilities(function))
    hottest = max(frequencies.values())
    calls = profile_count(function.metadata, "prof", "function_entry_count")
    lines = [
        f"Printing analysis results of BFI for function '{function.name}':",
        f"block-frequency-info: {function.name}",
    ]
    for block, frequency in frequencies.items():
        integer = max(int(frequency / hottest * _HOTTEST_AS_INTEGER), 1) if frequency else 0
        line = f" - {block.name}: float = {_decimal_text(frequency)}, int = {integer}"
        if calls is not None:
            line += f", count = {int(calls * frequency + 0.5)}"
        if (weight := header_weight(block)) is not None:
            line += f", irr_loop_header_weight = {weight}"
        lines.append(line)
    return "\n".join(lines) + "\n\n"


def _decimal_text(number: float) -> str:
    """Five significant digits, but always the whole integer part and one decimal."""
    exact = Decimal(number)
    digits = max(_SIGNIFICANT_DIGITS, exact.adjusted() + 2)
    text = f"{exact.normalize(Context(digits, ROUND_HALF_UP)):f}"
    return text if "." in text else text + ".0"
