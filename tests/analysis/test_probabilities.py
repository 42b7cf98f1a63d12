"""Edge probabilities and block frequencies, against opt-22 and against worked examples."""

import random
import re
import subprocess

import pytest

from lanewise.analysis.branch_weights import is_unlikely
from lanewise.analysis.frequencies import block_frequencies
from lanewise.analysis.probabilities import EdgeProbabilities
from lanewise.analysis.probability_reports import block_frequency_report, branch_probability_report
from lanewise.ir import predicates
from lanewise.ir.parser import parse_module
from lanewise.numeric.probability import Probability

DECLARATIONS = """
declare void @cold() cold
declare void @plain()
declare void @abort() noreturn
declare i32 @strcmp(ptr, ptr)
"""


def defined_functions(text):
    return [function for function in parse_module(text, "test.ll").functions.values() if function.blocks]


def opt_reports(opt, analysis, text):
    """What opt prints for each function, by name."""
    command = [opt, f"-passes=print<{analysis}>", "-disable-output"]
    output = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stderr
    reports = re.split(r"(?m)^(?=Printing analysis)", output)[1:]
    return {re.search(r"for function '(.*)':", report)[1]: report for report in reports}


def check_probabilities(opt, text):
    expected = opt_reports(opt, "branch-prob", text)
    functions = defined_functions(text)
    for function in functions:
        assert branch_probability_report(function) == expected[function.name]
    return len(functions)


def check_frequencies(opt, text):
    expected = opt_reports(opt, "block-freq", text)
    functions = defined_functions(text)
    for function in functions:
        ours, theirs = (
            re.split(r"(?<= = )([\d.]+)", text) for text in (block_frequency_report(function), expected[function.name])
        )
        assert ours[::2] == theirs[::2]
        for our_number, their_number in zip(ours[1::2], theirs[1::2], strict=True):
            slack = 0 if "." in their_number else 1  # an integer may be cut off on the other side of a whole number
            assert float(our_number) == pytest.approx(float(their_number), rel=1e-3, abs=slack), function.name
    return len(functions)


def random_condition(rng, name):
    """Instructions that define the i1 `name`."""
    predicate, constant = rng.choice(predicates.INTEGER), rng.randint(-1, 2)
    return rng.choice(
        [
            f"{name} = icmp {predicate} i32 %n, {constant}",
            f"{name} = icmp {predicate} ptr %p, null",
            f"{name} = fcmp {rng.choice(predicates.FLOAT)} double %x, 1.0",
            f"{name}.0 = and i32 %n, {rng.randint(1, 4)}\n{name} = icmp {predicate} i32 {name}.0, {constant}",
            f"{name}.0 = call i32 @strcmp(ptr %p, ptr %p)\n{name} = icmp {predicate} i32 {name}.0, {constant}",
        ]
    )


def random_block(rng, index, count, weight_choices):
    """A block that can go on to the next, so that no loop is endless."""
    lines = [f"b{index}:"]
    if rng.random() < 0.15:
        lines.append(rng.choice(["call void @cold()", "call void @plain() cold"]))
    ways = rng.choice([0, 1, 1, 2, 2, 2, 2, 2, 2, 3, 4]) if index < count - 1 else 0
    if ways == 0:
        return [*lines, rng.choice(["ret void", "ret void", "unreachable", "call void @abort()\nunreachable"])]
    targets = [f"label %b{target}" for target in [index + 1] + [rng.randrange(count) for _ in range(ways - 1)]]
    rng.shuffle(targets)
    weights = ", ".join(f"i32 {rng.choice(weight_choices)}" for _ in targets)
    profile = f', !prof !{{!"branch_weights", {weights}}}' if rng.random() < 0.3 else ""
    if ways == 1:
        return [*lines, f"br {targets[0]}"]
    if ways == 2:
        return [*lines, random_condition(rng, f"%c{index}"), f"br i1 %c{index}, {', '.join(targets)}{profile}"]
    cases = " ".join(f"i32 {value}, {target}" for value, target in enumerate(targets[1:]))
    return [*lines, f"switch i32 %n, {targets[0]} [{cases}]{profile}"]


def random_module(seed, functions, weight_choices):
    rng = random.Random(seed)
    lines = [DECLARATIONS]
    for number in range(functions):
        count = rng.randint(2, 12)
        lines += [f"define void @f{number}(i32 %n, ptr %p, double %x) {{", "entry:", "br label %b0"]
        for index in range(count):
            lines += random_block(rng, index, count, weight_choices)
        lines.append("}")
    return "\n".join(lines)


def test_probabilities_of_random_graphs_are_llvms(tool):
    assert check_probabilities(tool("opt-22"), random_module(1, 400, [0, 1, 3, 100, 2**31, 2**32 - 1])) == 400


def test_frequencies_of_random_graphs_are_llvms(tool):
    assert check_frequencies(tool("opt-22"), random_module(2, 300, [1, 3, 10, 100])) == 300


def test_probabilities_on_llvms_tests(tool, llvm_tests):
    paths = sorted((llvm_tests / "bpi").glob("*.ll"))
    assert sum(check_probabilities(tool("opt-22"), path.read_text()) for path in paths) >= 76


def test_frequencies_on_llvms_tests(tool, llvm_tests):
    paths = sorted((llvm_tests / "bfi").glob("*.ll"))
    assert sum(check_frequencies(tool("opt-22"), path.read_text()) for path in paths) >= 25


NEST = """
define void @nest(i1 %c) {
entry:
  br label %outer
outer:
  br i1 %c, label %inner, label %done, !prof !{!"branch_weights", i32 9, i32 1}
inner:
  br i1 %c, label %rare, label %latch, !prof !{!"branch_weights", i32 1, i32 1999}
rare:
  br label %latch
latch:
  br i1 %c, label %inner, label %outer
done:
  ret void
}
"""


def test_a_nest_multiplies_its_trip_counts():
    [function] = defined_functions(NEST)
    frequencies = block_frequencies(function, EdgeProbabilities(function))
    expected = {"entry": 1, "outer": 10, "inner": 9 * 32, "rare": 9 * 32 / 2000, "latch": 9 * 32, "done": 1}
    assert {block.name: frequency for block, frequency in frequencies.items()} == pytest.approx(expected)


def test_queries_by_edge():
    [function] = defined_functions(NEST)
    _, outer, inner, rare, latch, done = function.blocks
    probabilities = EdgeProbabilities(function)
    assert probabilities.of(latch) == (Probability(31, 32), Probability(1, 32))
    assert probabilities.of(done) == ()
    assert probabilities.edge(outer, done) == Probability(1, 10)
    assert probabilities.edge(outer, rare) == Probability(0)
    assert is_unlikely(inner, rare)
    assert not any([is_unlikely(inner, latch), is_unlikely(outer, done), is_unlikely(latch, outer)])


def test_a_branch_that_resets_its_own_counter_is_half_as_likely():
    [function] = defined_functions("""
    define void @wrap() {
    entry:
      br label %head
    head:
      %n = phi i32 [0, %entry], [%kept, %latch]
      %next = add i32 %n, 1
      %full = icmp sgt i32 %next, 100
      br i1 %full, label %reset, label %latch
    reset:
      br label %latch
    latch:
      %kept = phi i32 [0, %reset], [%next, %head]
      br label %head
    }""")
    _, head, reset, _ = function.blocks
    assert float(EdgeProbabilities(function).edge(head, reset)) == pytest.approx(1 / 3, rel=1e-5)


def test_a_deep_nest_of_near_endless_loops_stays_finite():
    depth = 40
    weights = '!prof !{!"branch_weights", i32 1, i32 0}'
    heads = [f"h{level}:\nbr label %h{level + 1}" for level in range(depth)]
    latches = [f"l{level + 1}:\nbr i1 %c, label %h{level}, label %l{level}, {weights}" for level in range(depth)]
    body = "\n".join(["entry:\nbr label %h0", *heads, f"h{depth}:\nbr label %l{depth}", *latches, "l0:\nret void"])
    [function] = defined_functions(f"define void @deep(i1 %c) {{\n{body}\n}}")
    assert "h40: float = 1000" in block_frequency_report(function)
