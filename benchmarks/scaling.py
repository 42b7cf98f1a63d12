"""Shows that `lanewise opt` takes time in proportion to its input: each stage, at one size and at ten times that.

Run it as `python benchmarks/scaling.py [SHAPE...]`. A ratio near 10 is linear, and one near 100 quadratic.
"""

import gc
import sys
import time

from rich.console import Console
from rich.table import Table

from lanewise.commands.opt_passes import DEFAULT_PIPELINE, Pipeline, Settings
from lanewise.ir.parser import parse_module
from lanewise.ir.printer import print_module
from lanewise.targets.cpu import target_for

REPEATS = 3


def arithmetic(this, last):
    return f"""
  %a{this} = mul i32 %v{last}, {2 * this + 3}
  %b{this} = lshr i32 %a{this}, 7
  %c{this} = xor i32 %a{this}, %b{this}
  %v{this} = add i32 %c{this}, %x"""


def memory(this, last):
    return f"""
  %p{this} = getelementptr inbounds i32, ptr %in, i64 {this}
  %q{this} = getelementptr inbounds i32, ptr %out, i64 {this}
  %a{this} = load i32, ptr %p{this}
  %v{this} = add i32 %a{this}, %v{last}
  store i32 %v{this}, ptr %q{this}"""


def branches(this, last):
    return f"""
  %c{this} = icmp slt i32 %v{last}, {this}
  br i1 %c{this}, label %then{this}, label %else{this}
then{this}:
  %a{this} = load i32, ptr %in
  br label %join{this}
else{this}:
  %b{this} = mul i32 %v{last}, %x
  store i32 %b{this}, ptr %out
  br label %join{this}
join{this}:
  %v{this} = phi i32 [ %a{this}, %then{this} ], [ %b{this}, %else{this} ]"""


def stack_slots(this, last):
    """As clang writes without optimization."""
    return f"""
  %s{this} = alloca i32
  store i32 %v{last}, ptr %s{this}
  %c{this} = icmp ugt i32 %v{last}, {this}
  br i1 %c{this}, label %then{this}, label %join{this}
then{this}:
  %a{this} = load i32, ptr %s{this}
  %b{this} = xor i32 %a{this}, %x
  store i32 %b{this}, ptr %s{this}
  br label %join{this}
join{this}:
  %v{this} = load i32, ptr %s{this}"""


def loops(this, last):
    return f"""
  br label %ahead{this}
ahead{this}:
  br label %loop{this}
loop{this}:
  %i{this} = phi i64 [ 0, %ahead{this} ], [ %next{this}, %loop{this} ]
  %sum{this} = phi i32 [ %v{last}, %ahead{this} ], [ %v{this}, %loop{this} ]
  %p{this} = getelementptr inbounds i32, ptr %in, i64 %i{this}
  %a{this} = load i32, ptr %p{this}
  %k{this} = add i32 %x, {this}
  %b{this} = mul i32 %a{this}, %k{this}
  %v{this} = add i32 %sum{this}, %b{this}
  %next{this} = add nsw i64 %i{this}, 1
  %more{this} = icmp slt i64 %next{this}, %n
  br i1 %more{this}, label %loop{this}, label %after{this}
after{this}:"""


def function(name, pieces):
    body = "".join(piece(index + 1, index) for index, piece in enumerate(pieces))
    return f"define i32 @{name}(i32 %v0, i32 %x, i64 %n, ptr %in, ptr %out) {{{body}\n  ret i32 %v{len(pieces)}\n}}\n"


def one_function(piece):
    per_piece = piece(1, 0).count("\n  ")
    return lambda instructions: function("f", [piece] * (instructions // per_piece))


def one_loop(instructions):
    pieces = instructions // 4
    body = "".join(arithmetic(index + 1, index) for index in range(pieces))
    return f"""define void @f(i32 %x, i64 %n, ptr %array) {{
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %array, i64 %i
  %v0 = load i32, ptr %p{body}
  store i32 %v{pieces}, ptr %p
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""


def early_exits(instructions):
    """One phi with an entry for each of many tests."""
    tests = range(instructions // 4)
    body = "".join(
        f"""
test{index}:
  %p{index} = getelementptr inbounds i32, ptr %in, i64 {index}
  %a{index} = load i32, ptr %p{index}
  %c{index} = icmp sgt i32 %a{index}, %x
  br i1 %c{index}, label %done, label %test{index + 1}"""
        for index in tests
    )
    entries = "".join(f", [ %a{index}, %test{index} ]" for index in tests)
    return f"""define i32 @f(i32 %x, ptr %in) {{{body}
test{len(tests)}:
  br label %done
done:
  %v = phi i32 [ 0, %test{len(tests)} ]{entries}
  ret i32 %v
}}
"""


def long_lived_slots(instructions):
    """Every variable is declared first, set under a condition, and read last."""
    slots = range(instructions // 8)
    return "\n".join(
        [
            "define void @f(i32 %x, ptr %out) {",
            *(f"%s{i} = alloca i32 store i32 0, ptr %s{i}" for i in slots),
            *(
                f"%c{i} = icmp eq i32 %x, {i} br i1 %c{i}, label %then{i}, label %join{i} "
                f"then{i}: store i32 %x, ptr %s{i} br label %join{i} join{i}:"
                for i in slots
            ),
            *(f"%v{i} = load i32, ptr %s{i} store volatile i32 %v{i}, ptr %out" for i in slots),
            "ret void }",
        ]
    )


def many_functions(lines):
    pieces = [arithmetic, memory, branches, stack_slots, loops, arithmetic, memory, branches]
    return "".join(function(f"f{index}", pieces) for index in range(lines // function("f", pieces).count("\n")))


# What makes the text, and the smaller size: in lines for the module, and in instructions for the rest.
SHAPES = {
    "module": (many_functions, 10_000),
    **{piece.__name__: (one_function(piece), 1_000) for piece in (arithmetic, memory, branches, stack_slots, loops)},
    **{make.__name__: (make, 1_000) for make in (one_loop, early_exits, long_lived_slots)},
}


def stage_times(text):
    pipeline = Pipeline(DEFAULT_PIPELINE, Settings(lambda _: target_for("x86_64", "haswell")))
    gc.collect()
    start = time.thread_time()
    module = parse_module(text)
    parsed = time.thread_time()
    pipeline.run(module)
    optimized = time.thread_time()
    print_module(module)
    return parsed - start, optimized - parsed, time.thread_time() - optimized


def best_times(text):
    return [min(times) for times in zip(*(stage_times(text) for _ in range(REPEATS)), strict=True)]


def main():
    table = Table("Shape", "Size", "Parse, s", "Optimize, s", "Print, s", "Ratio of totals")
    for name in sys.argv[1:] or SHAPES:
        make, size = SHAPES[name]
        small, large = best_times(make(size)), best_times(make(10 * size))
        table.add_row(name, f"{size:,}", *(f"{seconds:.3f}" for seconds in small), "")
        table.add_row("", f"{10 * size:,}", *(f"{seconds:.3f}" for seconds in large), f"{sum(large) / sum(small):.1f}")
    Console().print(table)


if __name__ == "__main__":
    main()
