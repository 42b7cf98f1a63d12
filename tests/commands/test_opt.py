import re
import subprocess
import sys

import pytest

from lanewise.commands.main import main

X86 = "-mtriple=x86_64-unknown-linux-gnu"
SLOT = "define i32 @f(i32 %x) {\n  %p = alloca i32\n  store i32 %x, ptr %p\n  %v = load i32, ptr %p\n  ret i32 %v\n}\n"
PROMOTED = "define i32 @f(i32 %x) {\n  ret i32 %x\n}\n"


def loop(*hints, attributes="", access=""):
    properties = "".join(f', !{{!"llvm.loop.{name}", i32 {value}}}' for name, value in hints)
    return f"""
define float @f(ptr %a, i64 %n) {attributes} {{
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds float, ptr %a, i64 %i
  %x = load {access} float, ptr %p
  %y = fadd float %x, 1.0
  store float %y, ptr %p
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret float %y
}}
!0 = distinct !{{!0{properties}}}
"""


def lanes_loaded(outcome):
    assert outcome.status == 0, outcome.errors
    return [int(lanes) for lanes in re.findall(r"load <(\d+) x", outcome.output)]


def test_as_a_filter():
    command = [sys.executable, "-m", "lanewise", "opt", "-S"]
    latin_1 = b'@s = constant [1 x i8] c"\xe9"\n\n'
    done = subprocess.run(command, input=latin_1 + SLOT.replace("\n", "\r\n").encode(), capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, latin_1 + PROMOTED.encode(), b"")


@pytest.mark.parametrize(
    "flags",
    ["", "-O2", "-passes=default<O2>", "--passes=mem2reg,verify", "-p mem2reg", "-passes=function(loop(licm),mem2reg)"],
)
def test_spellings_of_a_pipeline(flags, opt):
    assert opt(SLOT, *flags.split()) == (0, PROMOTED, "")


@pytest.mark.parametrize(
    ("name", "body", "gone"),
    [
        ("instcombine", "%a = udiv i32 %x, 8 ret i32 %a", "udiv"),
        ("simplifycfg", "br label %b b: ret i32 %x", "br"),
        ("sccp", "%a = sub i32 7, 2 ret i32 %a", "sub"),
        ("gvn", "%a = mul i32 %x, %x %b = mul i32 %x, %x ret i32 %b", "%b"),
        ("dce", "%a = mul i32 %x, %x ret i32 %x", "mul"),
        ("licm", "br label %l l: %a = mul i32 %x, %x br i1 %c, label %l, label %e e: ret i32 %a", "l:\n  %a"),
    ],
)
def test_each_name_runs_its_pass(name, body, gone, opt):
    text = f"define i32 @f(i32 %x, i1 %c) {{ {body} }}"
    assert gone in opt(text, "-passes=verify").output
    status, output, _ = opt(text, f"-passes={name}")
    assert status == 0 and gone not in output


def test_reports_go_to_standard_error(opt):
    status, output, errors = opt(loop(), "-passes=print<branch-prob>,print<block-freq>", "-disable-output")
    assert (status, output) == (0, "")
    assert "edge %loop -> %done probability is 0x04000000 / 0x80000000 = 3.12%" in errors
    assert " - loop: float = 32.0" in errors


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("-passes=mem2reg,indvars", "unknown pass name 'indvars'"),
        ("-force-vector-width=3", "power of two"),
        ("-force-vector-interleave=-1", "not a whole number"),
        ("-fast", "unrecognized arguments: -fast"),
    ],
)
def test_bad_flags(flag, cause, opt):
    status, output, errors = opt(SLOT, flag)
    assert (status, output) == (1, "") and cause in errors


def test_files_that_cannot_be_used(opt, tmp_path, capsys):
    assert "No such file or directory" in opt(SLOT, "-o", str(tmp_path / "missing" / "out.ll")).errors
    (tmp_path / "code.bc").write_bytes(b"BC\xc0\xde\x35\x14")
    assert main(["opt", str(tmp_path / "code.bc")]) == main(["opt", str(tmp_path / "absent.ll")]) == 1
    assert re.search(r"code\.bc:1:1: error: this is bitcode.*\n.*absent\.ll: No such file", capsys.readouterr().err)


def test_malformed_text_leaves_the_output_file_alone(opt, tmp_path):
    output = tmp_path / "out.ll"
    assert opt(SLOT, "-o", str(output)) == (0, "", "")
    status, _, errors = opt(SLOT.replace("ret i32 %v", "ret i32 %w"), "-o", str(output))
    assert status == 1
    assert errors == f"{tmp_path / 'input.ll'}:5:11: error: %w is not defined\n  ret i32 %w\n          ^\n"
    assert output.read_text() == PROMOTED


def test_what_is_not_modelled_passes_through_with_one_line(opt):
    kept = 'define void @g() #3 {\n  %unused = add i8 1, 2 ; stays\n  call void asm "", ""(), !srcloc !5\n  ret void\n}'
    status, output, errors = opt(f"{SLOT}{kept}\nattributes #3 = {{ cold }}\n!5 = !{{i64 1}}\n!6 = !{{}}")
    assert status == 0
    assert output == f"{PROMOTED}\n{kept}\n\nattributes #3 = {{ cold }}\n\n!5 = !{{i64 1}}\n"
    assert re.fullmatch(r".*input\.ll:7: note: @g is passed through unchanged: it uses inline assembly\n", errors)


def test_optnone_is_left_alone(opt):
    assert "alloca" in opt(SLOT.replace(") {", ") noinline optnone {")).output


def test_the_flags_and_the_function_choose_the_processor(opt):
    def unit(text, *flags):
        return re.search(r"SSE2|SSE4|AVX2|NEON", opt(text, X86, "-remarks", *flags).errors)[0]

    assert unit(loop()) == "SSE2"
    assert unit(loop(), "-mcpu=haswell") == "AVX2"
    assert unit(loop(), "-mcpu=haswell", "-mattr=-avx2") == "SSE4"
    assert unit(loop(attributes='"target-cpu"="x86-64"'), "-mcpu=haswell") == "SSE2"
    assert unit(loop(), "-mtriple=aarch64") == "NEON"


@pytest.mark.parametrize(
    "text",
    [
        loop(("vectorize.enable", 0)),
        loop(("isvectorized", 1)),
        loop(attributes="strictfp"),
        loop(access="volatile"),
    ],
    ids=["disabled", "done already", "strictfp", "volatile"],
)
def test_loops_that_must_stay_scalar(text, opt):
    outcome = opt(text, "-passes=loop-vectorize", "-force-vector-width=4", "-remarks")
    assert lanes_loaded(outcome) == []
    assert "not vectorized" in outcome.errors


def test_hints_choose_the_width_and_are_then_spent(opt):
    outcome = opt(loop(("vectorize.width", 2), ("interleave.count", 1), ("unroll.count", 3)), X86)
    assert lanes_loaded(outcome) == [2]
    assert "vectorize.width" not in outcome.output and "unroll.count" in outcome.output
    assert lanes_loaded(opt(outcome.output, "-force-vector-width=8")) == [2]


def test_a_variable_that_left_memory_is_no_longer_described(clang, opt):
    text = clang("features.cpp", "-O0 -g")
    records = [opt(text, f"-passes={passes}").output.count("#dbg_declare") for passes in ("verify", "mem2reg")]
    assert text.count("#dbg_declare") == records[0] > records[1] > 0


def test_an_empty_endless_loop_with_a_forced_width(opt):
    assert opt("define void @f() {\nbr label %loop\nloop:\nbr label %loop\n}", "-force-vector-width=4").status == 0


def test_remarks_say_why_a_function_is_left_alone(opt):
    assert "-disable-O0-optnone" in opt(loop(attributes="noinline optnone"), "-remarks").errors
