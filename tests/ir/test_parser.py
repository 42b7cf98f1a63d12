import random
import re
import subprocess
from pathlib import Path

import pytest
from support.filetests import body_text, parse_function

from lanewise.ir import ops
from lanewise.ir.annotations import hints_of
from lanewise.ir.parser import ParseError, parse_module
from lanewise.ir.printer import print_module

EVERYTHING = (Path(__file__).parent / "everything.ll").read_text()


def in_function(body):
    return f"define i32 @f(i32 %x, i1 %c, ptr %p) {{\n{body}\n}}\n"


def test_what_is_read_is_printed_as_it_was():
    printed = print_module(parse_module(EVERYTHING)).splitlines()
    # A loop gets a new node.
    assert [line for line in EVERYTHING.splitlines() if line not in printed and "!1" not in line] == []


def test_llvm_accepts_what_is_printed(tool):
    subprocess.run(
        [tool("opt-22"), "-disable-output"], input=print_module(parse_module(EVERYTHING)).encode(), check=True
    )


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " "),
        lambda text: text.replace("\n", ' ; "é %x = {\n'),
        lambda text: text.replace("\n", " /* define } */\n"),
        lambda text: "\n\n".join(reversed(text.split("\n\n", 2))),
    ],
)
def test_layout_of_the_text_does_not_matter(respell):
    assert print_module(parse_module(respell(EVERYTHING))) == print_module(parse_module(EVERYTHING))


def test_what_passes_need_is_understood():
    module = parse_module(EVERYTHING)
    shared, vectors, kernel = (module.functions[name] for name in ("shared", "vectors", "kernel"))
    assert shared.arguments[0].noalias and shared.arguments[1].range == (-3, 8)
    assert shared.entry.terminator.weights == (4_000_000_000, 1, 0)
    assert len(shared.blocks[-1].phis[0].operands) == 1
    assert hints_of(vectors.blocks[1]).width == 8
    assert vectors.blocks[1].body[0].op is ops.MASKED_LOAD and vectors.blocks[1].body[0].attr == 4
    assert kernel.entry.body[0].attr == ("IndexError", '"{0}" is é\n')
    assert bytes(byte.unsigned for byte in module.variables["0"].initializer.elements) == b'a"\\\0'


@pytest.mark.parametrize(
    ("attributes", "reads", "writes"),
    [
        ("", True, True),
        ("memory(none)", True, True),  # it may never return
        ("nounwind willreturn", True, True),
        ("nounwind willreturn memory(none)", False, False),
        ("nounwind willreturn readnone", False, False),
        ("nounwind willreturn memory(argmem: read)", True, False),
        ("nounwind willreturn memory(errnomem: write)", True, True),
    ],
)
def test_effects_come_from_attributes(attributes, reads, writes):
    function = parse_module(f"declare void @f() #7\nattributes #7 = {{ {attributes} }}").functions["f"]
    assert (function.reads, function.writes) == (reads, writes)


@pytest.mark.parametrize("prefix", ["weak", "linkonce", "externally_initialized"])
def test_a_constant_that_may_be_replaced_is_not_trusted(prefix):
    assert not parse_module(f"@g = {prefix} constant i32 1").variables["g"].is_constant


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("%v = load i32, i32* %p", "%v = load i32, ptr %p, align 4"),
        ("%v = add i32 %x, u0xFF", "%v = add i32 %x, 255"),
        ("add i32 %x, 1 %v = add i32 %1, 1", "%a = add i32 %x, 1 %v = add i32 %a, 1"),
        (
            "%v = load i32, ptr getelementptr (i8, ptr null, i64 4)",
            "%a = getelementptr i8, ptr null, i64 4 %v = load i32, ptr %a",
        ),
        (
            "%v = add i32 0, 0 call void @llvm.masked.store.v1i8.p0(<1 x i8> poison, ptr %p, i32 2, <1 x i1> poison)",
            "%v = add i32 0, 0 call void @llvm.masked.store(<1 x i8> poison, ptr align 2 %p, <1 x i1> poison)",
        ),
    ],
)
def test_other_spellings(old, new):
    old, new = (body_text(parse_function(in_function(f"{body} ret i32 %v"))) for body in (old, new))
    assert old == new


def test_integers_of_thousands_of_digits():
    text = f"define i20000 @f() {{\n  ret i20000 {'9' * 5000}\n}}"
    reread = parse_function(print_module(parse_module(text)))
    assert reread.entry.terminator.operands[0].unsigned == 10**5000 - 1


@pytest.mark.parametrize(
    ("body", "place", "cause"),
    [
        ("  %a = ad i32 %x, 1", "2:8", "expected an instruction, but found `ad`"),
        ("  ret i32 %y", "2:11", "%y is not defined"),
        ("  br label %nowhere", "2:12", "%nowhere is not defined"),
        ("  ret i64 %x", "2:11", "%x has type i32, but is used as i64"),
        ("  br label %x", "2:12", "%x has type i32, but is used as a label"),
        ("  %x = add i32 1, 1", "2:3", "%x is defined twice"),
        ("  %0 = add i32 1, 1", "2:3", "%0 is defined twice"),
        ("  %5 = add i32 1, 1\n  %3 = add i32 1, 1", "3:3", "should be %6 or more"),
        ("  %a = add i32 %x, 1", "3:1", "a block ends with a terminator"),
        ("  %a = store i32 1, ptr %p", "2:3", "has no result"),
        ("  %a = fadd float 0.1, 1.0", "2:19", "a float can't hold 0.1 exactly"),
        ("  %a = add i32 %x, 1.5", "2:20", "expected a value of type i32"),
        ("  %a = add i0 0, 0", "2:12", "from 1 to"),
        ("  %a = load i32, ptr %p, align 3", "2:32", "power of two"),
        ("  %a = load i32, ptr @g", "2:22", "@g is not defined"),
        ("  %a = icmp less i32 1, 2", "2:13", "expected a predicate"),
        ("  %a = add <2 x i8> <i8 1>, poison", "2:26", "another i8"),
        ("  %a = extractvalue { i8 } poison, 1", "2:36", "member 1 of { i8 }"),
        ('  call void @"f(i32 1)', "2:13", "never closed"),
        ("  ret i32 0, !dbg !9", "2:19", "!9 is not defined"),
        ("  ret i64 0", "2:3", "`ret` has i64 where it needs i32"),
        ("  %a = fadd i32 %x, %x\n  ret i32 %a", "2:3", "needs a float type"),
        ("  %a = add exact i32 %x, %x\n  ret i32 %a", "2:3", "flag `exact`"),
        ("  %a = zext i32 %x to i8\n  ret i32 0", "2:3", "can't turn i32 into i8"),
        ("  %a = call i32 @llvm.smin.i32(i32 %x)\n  ret i32 %a", "2:3", "takes 2 operands, not 1"),
        ("  %a = add i32 %b, 1\n  %b = add i32 %x, 1\n  ret i32 %a", "2:3", "%b doesn't dominate"),
        ("  br i1 %c, label %a, label %b\na:\n  %v = add i32 1, 1\n  br label %b\nb:\n  ret i32 %v", "7:3", "dominate"),
        ("a:\n  br label %a", "3:3", "entry block"),
        ("  br label %b\nb:\n  %v = phi i32 [ 1, %b ]\n  br label %b", "4:3", "no entry for the predecessor %0"),
        ("  br i1 %c, label %b, label %b\nb:\n  %v = phi i32 [ 1, %0 ]\n  ret i32 %v", "4:3", "each edge"),
        ("  br i1 %c, label %b, label %b\nb:\n  %v = phi i32 [1, %0], [2, %0]\n  ret i32 %v", "4:3", "different"),
        ("  br label %b\nb:\n  %u = add i32 1, 1\n  %v = phi i32 [ 1, %0 ]", "5:3", "phis must come first"),
        ("  switch i1 %c, label %b [i1 1, label %b i1 1, label %b]\nb:\n  ret i32 0", "2:3", "cases that all differ"),
    ],
)
def test_a_malformed_body_gets_its_place_and_cause(body, place, cause):
    with pytest.raises(ParseError, match=rf"^bad\.ll:{place}: error: .*{re.escape(cause)}"):
        parse_module(in_function(body), "bad.ll")


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("int main() {}", "1:1", "expected a definition or declaration"),
        ("define void @f() {\n  ret void\n", "2:11", "the text ends"),
        ("declare void @f()\ndeclare void @f()", "2:1", "`f` is defined twice"),
        ("declare void @f() nounwnd", "1:19", "found `nounwnd`"),
        ("%t = type { i8, %t }", "1:17", "contains itself"),
        ('target datalayout = "e-i64:x"', "1:21", "malformed item 'i64:x'"),
        ('@g = global [2 x i8] c"abc"', "1:22", "has 3 bytes"),
        ("declare void @f(ptr dereferenceable(many))", "1:37", "expected a number"),
        ("declare void @f(label)", "1:17", "expected a type"),
        ("!0 = !DILocation(line: 1 column: 2)", "1:26", "expected `,` or `)`"),
        ("!0 = !DILocation(line: , column: 2)", "1:24", "expected a value"),
        ("!0 = !{i32 1x}", "1:12", "expected a value of type i32"),
        ("@g = global " + "[1 x " * 2000, r"1:\d+", "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_module_gets_its_place_and_cause(text, place, cause):
    with pytest.raises(ParseError, match=rf"^bad\.ll:{place}: error: .*{re.escape(cause)}"):
        parse_module(text, "bad.ll")


def mutated(text, generator):
    """The text with a token removed, doubled or replaced by another of its own, or cut short there."""
    parts = re.findall(r"\s+|[-\w.%@!#]+|.", text)
    solid = [index for index, part in enumerate(parts) if not part.isspace()]
    index, other = generator.choice(solid), parts[generator.choice(solid)]
    if generator.random() < 0.05:
        return "".join(parts[:index])
    parts[index] = generator.choice(["", other, other, f"{other} {parts[index]}", f"{parts[index]} {parts[index]}"])
    return "".join(parts)


def test_damaged_text_is_read_or_refused_but_never_crashes():
    generator = random.Random(1)
    refused = 0
    for _ in range(600):
        try:
            module = parse_module(mutated(EVERYTHING, generator))
        except ParseError as error:
            assert re.match(r"<text>:\d+:\d+: error: ", str(error))
            refused += 1
        else:
            parse_module(print_module(module))
    assert refused > 400
