"""Random accesses to structs on the stack, run on the interpreter before and after the slots are split."""

import random

import pytest

from lanewise.ir import ops
from lanewise.ir.parser import parse_module
from lanewise.ir.verifier import verify
from lanewise.semantics.interpreter import interpret
from lanewise.transforms.mem2reg import promote_slots
from lanewise.transforms.sroa import split_slots

SLOTS = ("{ i8, i32, [2 x i16], i32 }", "[4 x i32]", "{ i64, { i32, i32 } }", "<{ i16, i16, i32, i64 }>")
DECLARATIONS = (
    "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1) declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)"
)
# Each type, and how %v of it is made from the i64 %x, and how that is made back into one.
WORDS = {
    "i64": ("%v = add i64 %x, 0", "%y = add i64 %w, 0"),
    "<2 x i32>": ("%v = bitcast i64 %x to <2 x i32>", "%y = bitcast <2 x i32> %w to i64"),
    "{ i64 }": ("%v = insertvalue { i64 } poison, i64 %x, 0", "%y = extractvalue { i64 } %w, 0"),
    "i32": ("%v = trunc i64 %x to i32", "%y = zext i32 %w to i64"),
}


def program(choose):
    lines = [f"%{slot} = alloca {choose.choice(SLOTS)}" for slot in "ab"]
    lines += [f"call void @llvm.memset.p0.i64(ptr %{slot}, i8 0, i64 16, i1 false)" for slot in "ab"]
    for step in range(6):
        (source, target), type = choose.sample("ab", 2), choose.choice(list(WORDS))
        places = [choose.choice((0, 8, 8, 0, 4)) for _ in range(2)]
        text = f"""
            %p = getelementptr i8, ptr %{source}, i64 {places[0]}
            %q = getelementptr i8, ptr %{target}, i64 {places[1]}
            %x = mul i64 %s{step}, 6364136223846793005
            {WORDS[type][0]}
            store {type} %v, ptr %p, align 1
            call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %{source}, i64 8, i1 false)
            %w = load {type}, ptr %{target}, align 1
            {WORDS[type][1]}
            %s{step + 1} = add i64 %y, %x"""
        for name in "pqxvwy":
            text = text.replace(f"%{name}", f"%{name}.{step}")
        lines.append(text)
    body = "\n".join(lines)
    return f"{DECLARATIONS} define i64 @f(i64 %s0) {{ {body} ret i64 %s6 }}"


def slots_in(function):
    return sum(instr.op is ops.ALLOCA for instr in function.instructions())


def test_split_slots_hold_the_same_bytes():
    left = 0
    for seed in range(40):
        function = parse_module(program(random.Random(seed))).functions["f"]
        expected = interpret(function, 0x0123456789ABCDEF)
        split_slots(function)
        promote_slots(function)
        verify(function)
        assert interpret(function, 0x0123456789ABCDEF) == expected, seed
        left += slots_in(function)
    assert left < 50  # of 80


@pytest.mark.parametrize(
    "use",
    [
        "store ptr %s, ptr %out",
        "store volatile i32 1, ptr %s",
        "store i16 1, ptr %s",
        "%p = getelementptr i32, ptr %s, i64 %i store i32 1, ptr %p",
        "%p = getelementptr i32, ptr %s, i64 2 store i32 1, ptr %p",
        "call void @llvm.memcpy.p0.p0.i64(ptr %s, ptr %out, i64 %i, i1 false)",
        "call void @llvm.memset.p0.i64(ptr %s, i8 1, i64 8, i1 false)",
    ],
)
def test_a_slot_that_is_used_otherwise_stays_whole(use):
    text = f"{DECLARATIONS} define void @f(ptr %out, i64 %i) {{ %s = alloca [2 x i32] {use} ret void }}"
    assert not split_slots(parse_module(text).functions["f"])
