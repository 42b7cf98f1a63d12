"""What the combiner does around its rules."""

import pytest

from lanewise.ir.parser import parse_module
from lanewise.ir.printer import print_function
from lanewise.ir.verifier import verify
from lanewise.transforms.combine.combiner import Combiner, RulesLoop, combine
from lanewise.transforms.combine.rulebook import Rulebook, expand, standard_rules


def parsed(signature, body, more=""):
    return parse_module(f"define {signature} {{\nentry:\n{body}\n}}\n{more}", "test.ll").functions["f"]


def lines_of(function):
    return [line.strip() for line in print_function(function).splitlines() if line.startswith(" ")]


def combined(signature, body, more=""):
    function = parsed(signature, body, more)
    combine(function, check=True)
    verify(function)
    return lines_of(function)


def stays(signature, body):
    return not combine(parsed(signature, body), check=True)


def test_alternatives_advance_together():
    assert expand("{and|or}(x, {-1|0}) -> x") == ["and(x, -1) -> x", "or(x, 0) -> x"]


def test_constants_go_to_the_right_with_flags_and_name():
    body = "%sum = add nuw nsw <2 x i8> <i8 1, i8 2>, %x\n ret <2 x i8> %sum"
    assert combined("<2 x i8> @f(<2 x i8> %x)", body)[0] == "%sum = add nuw nsw <2 x i8> %x, <i8 1, i8 2>"


def test_an_affine_index_stays_a_sum_that_does_not_wrap():
    body = """
        %twice = mul nsw i64 2, %i
        %next = add nsw i64 %twice, 3
        %index = sub nsw i64 %next, 2
        ret i64 %index"""
    assert combined("i64 @f(i64 %i)", body)[:2] == ["%twice = mul nsw i64 %i, 2", "%index = add nsw i64 %twice, 1"]


def test_c_arithmetic_on_bytes_stays_in_bytes():
    body = """
        %wide.a = zext i8 %a to i32
        %wide.b = sext i8 %b to i32
        %product = mul nsw i32 %wide.a, %wide.b
        %sum = add nsw i32 %product, 300
        %result = trunc i32 %sum to i8
        ret i8 %result"""
    assert combined("i8 @f(i8 %a, i8 %b)", body) == ["%0 = mul i8 %a, %b", "%result = add i8 %0, 44", "ret i8 %result"]


def test_a_clamp_becomes_minimum_and_maximum():
    body = """
        %high = icmp sge i32 %x, 255
        %capped = select i1 %high, i32 255, i32 %x
        %low = icmp slt i32 %x, 0
        %clamped = select i1 %low, i32 0, i32 %capped
        ret i32 %clamped"""
    assert combined("i32 @f(i32 %x)", body)[:2] == [
        "%0 = call i32 @llvm.smax.i32(i32 %x, i32 0)",
        "%clamped = call i32 @llvm.smin.i32(i32 %0, i32 255)",
    ]


def test_forms_that_the_vectorizer_looks_for_stay():
    assert stays(
        "float @f(float %a, float %b)",
        "%c = fcmp olt float %b, %a\n%m = select i1 %c, float %b, float %a\nret float %m",
    )
    assert stays("i32 @f(i1 %c, i32 %n)", "%more = add i32 %n, 1\n%m = select i1 %c, i32 %more, i32 %n\nret i32 %m")


def test_rules_leave_pointers_and_mixed_shapes_alone():
    assert stays("ptr @f(ptr %p, ptr %q)", "%c = icmp ult ptr %p, %q\n%m = select i1 %c, ptr %p, ptr %q\nret ptr %m")
    assert stays("ptr @f(ptr %p, ptr %q)", "%c = icmp eq ptr %p, %q\n%m = select i1 %c, ptr %p, ptr %q\nret ptr %m")
    assert stays(
        "<2 x i8> @f(i1 %c)", "%m = select i1 %c, <2 x i8> splat (i8 1), <2 x i8> zeroinitializer\nret <2 x i8> %m"
    )


def test_a_guard_must_hold_in_every_lane():
    assert stays("<2 x i8> @f(<2 x i8> %x)", "%r = urem <2 x i8> %x, <i8 4, i8 6>\nret <2 x i8> %r")
    body = "%r = urem <2 x i8> %x, <i8 4, i8 8>\nret <2 x i8> %r"
    assert combined("<2 x i8> @f(<2 x i8> %x)", body)[0] == "%r = and <2 x i8> %x, <i8 3, i8 7>"


def test_a_strict_function_keeps_its_float_work():
    body = "%once = fneg float %x\n%twice = fneg float %once\nret float %twice"
    assert combined("float @f(float %x)", body) == ["ret float %x"]
    assert stays("float @f(float %x) strictfp", body)


def test_undef_is_settled_and_poison_spreads():
    assert combined("i8 @f(i8 %x)", "%r = or i8 %x, undef\nret i8 %r") == ["ret i8 %x"]
    assert combined("i8 @f(i8 %x)", "%r = mul i8 %x, poison\nret i8 %r") == ["ret i8 poison"]


def test_weights_follow_exchanged_arms_and_targets():
    body = """
        %not = xor i1 %c, true
        %m = select i1 %not, i8 %a, i8 %b, !prof !0
        br i1 %not, label %yes, label %no, !prof !0
        yes: ret i8 %m
        no: ret i8 0"""
    function = parsed("i8 @f(i1 %c, i8 %a, i8 %b)", body, '!0 = !{!"branch_weights", i32 1, i32 99}')
    combine(function)
    select, branch = function.entry.instructions
    assert [value.name for value in select.operands] == ["c", "b", "a"]
    assert [block.name for block in branch.targets] == ["no", "yes"]
    assert select.weights == branch.weights == (99, 1)


def test_lanes_fields_addresses_and_phis_are_looked_through():
    body = """
        %one = insertelement <2 x ptr> poison, ptr %p, i32 0
        %all = shufflevector <2 x ptr> %one, <2 x ptr> poison, <2 x i32> zeroinitializer
        %same = shufflevector <2 x ptr> %all, <2 x ptr> poison, <2 x i32> <i32 0, i32 1>
        %lane = extractelement <2 x ptr> %same, i32 1
        %half = insertvalue { ptr, i8 } poison, ptr %lane, 0
        %pair = insertvalue { ptr, i8 } %half, i8 1, 1
        %field = extractvalue { ptr, i8 } %pair, 0
        %first = getelementptr [4 x i8], ptr %field, i64 0, i64 0
        br label %loop
        loop:
        %kept = phi ptr [ %first, %entry ], [ %kept, %loop ]
        br i1 %c, label %loop, label %end
        end: ret ptr %kept"""
    assert combined("ptr @f(ptr %p, i1 %c)", body) == [
        "br label %loop",
        "br i1 %c, label %loop, label %end",
        "ret ptr %p",
    ]


@pytest.mark.parametrize(("start", "is_settled"), [("0.0", True), ("-1.0", False), ("%x", False)])
def test_a_sum_of_squares_is_not_negative(start, is_settled):
    body = f"""
        br label %loop
        loop:
        %sum = phi float [ {start}, %entry ], [ %more, %loop ]
        %square = fmul float %x, %x
        %more = fadd float %sum, %square
        br i1 %c, label %loop, label %end
        end:
        %ok = fcmp uge float %more, 0.0
        ret i1 %ok"""
    assert (combined("i1 @f(float %x, i1 %c)", body)[-1] == "ret i1 true") == is_settled


def test_unreachable_code_that_uses_itself_is_left_alone():
    assert stays("i8 @f()", "ret i8 0\ndead:\n%x = add i8 %x, 1\n%y = add i8 %x, 1\nret i8 %y")


def test_rules_that_loop_are_named_in_check_mode_and_cut_off_otherwise():
    rules = Rulebook(["mul(x, 2) -> shl(x, 1)", "shl(x, 1) -> mul(x, 2)"])
    function = parsed("i8 @f(i8 %x)", "%r = mul i8 %x, 2\nret i8 %r")
    with pytest.raises(RulesLoop, match=r"shl\(x, 1\) -> mul\(x, 2\)"):
        Combiner(function, rules).run(check=True)
    assert Combiner(function, rules).run()
    verify(function)


def test_a_long_chain_takes_a_few_rewrites_for_each_link_and_no_recursion():
    links = 1500
    steps = "\n".join(
        f"%v{i + 1} = mul i32 %v{i}, {2 * i + 3}\n" if i % 2 else f"%v{i + 1} = add i32 %v{i}, 1" for i in range(links)
    )
    body = f"%v0 = sext i8 %x to i32\n{steps}\n%r = trunc i32 %v{links} to i8\nret i8 %r"
    function = parsed("i8 @f(i8 %x)", body)
    combiner = Combiner(function, standard_rules())
    combiner.run(check=True)
    assert links <= len(combiner.fired) <= 3 * links
    assert "i32" not in print_function(function)
