import json
import subprocess

import pytest

from lanewise.commands.main import main

KERNELS = """
import lanewise as lw

@lw.jit
def scale(x, gain, shift):
    for i in lw.prange(len(x)):
        x[i, 0] = (x[i, 1] >> shift) * gain
"""
LLVM = """
@table = internal constant [2 x [2 x i16]] [[2 x i16] [i16 1, i16 2], [2 x i16] zeroinitializer]

define float @median(float %a, float %b, float %c) {
  %m = call float @llvm.amdgcn.fmed3.f32(float %a, float %b, float %c)
  ret float %m
}

define void @"../fill"(ptr %out, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %column = and i32 %i, 1
  %from = getelementptr [2 x [2 x i16]], ptr @table, i32 0, i32 0, i32 %column
  %value = load i16, ptr %from
  %to = getelementptr { i32, i16 }, ptr %out, i32 %i, i32 1
  store i16 %value, ptr %to
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
"""
IRREDUCIBLE = """
define void @f(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p
  br label %b
b:
  %v = atomicrmw add ptr %p, i32 1 monotonic
  %again = icmp eq i32 %v, 7
  br i1 %again, label %a, label %end
end:
  ret void
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "kernels.py").write_text(KERNELS)
    (tmp_path / "code.ll").write_text(LLVM)
    return tmp_path


def test_a_python_kernel_with_types_and_expressions(folder, capsys):
    assert (
        main(["build", "kernels.py:scale", "Q(1,15)[:,:]", "lw.Q(2,6)(1.5)", "int", "--target", "ptx", "-o", "out"])
        == 0
    )
    assert capsys.readouterr().out.split() == ["out/scale.ptx", "out/scale.json"]
    assert json.loads((folder / "out/scale.json").read_text())["arguments"]["x"] == "Q(1, 15)[:, ::1]"


@pytest.mark.parametrize("spelling", ["Q(1, 15)[:, ::1]", "Q(1, 15)[::1, :]"])
def test_a_type_may_be_spelled_as_it_is_printed(spelling, folder, capsys):
    assert main(["explain", "kernels.py:scale", spelling, "lw.Q(2,6)(1.5)", "int"]) == 0
    assert f"x: {spelling}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("target", "suffix", "command"),
    [
        ("spirv-vulkan", ".spv", ["spirv-val", "--target-env", "vulkan1.2"]),
        ("spirv-opencl", ".spv", ["spirv-val", "--target-env", "opencl2.2"]),
        ("amdgcn-gfx1100", ".o", ["ld.lld-22", "-shared", "--no-undefined"]),
        ("ptx", ".ptx", ["ptxas"]),
    ],
)
def test_llvm_text(target, suffix, command, folder, tool):
    assert main(["build", "code.ll", "--target", target]) == 0
    launches = json.loads((folder / "code.json").read_text())["launches"]
    assert [part["name"] for part in launches[0]["parameters"]] == ["a", "b", "c", "result"]
    for name in ("median", "kernel__fill"):
        subprocess.run([tool(command[0]), *command[1:], name + suffix], check=True)
    assert suffix != ".o" or "v_med3_f32" in (folder / "median.s").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (IRREDUCIBLE, "two entries"),
        ("declare void @g()\ndefine void @f() {\n call void @g()\n ret void\n}", "can't call g"),
        ("define void @f() {\n call void @f()\n ret void\n}", "recursive"),
        ("define <2 x i8> @f(<2 x i8> %v) {\n ret <2 x i8> %v\n}", "no vectors"),
        ("define void @f( {", "bad.ll:1"),
        ("", "no function"),
    ],
)
def test_llvm_text_that_a_gpu_cannot_run(text, cause, folder, capsys):
    (folder / "bad.ll").write_text(text)
    assert main(["build", "bad.ll", "--target", "spirv-vulkan"]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["kernels.py"], "name the kernel"),
        (["kernels.py:other"], "its kernels are: scale"),
        (["kernels.py:scale"], "missing a required argument: 'x'"),
        (["kernels.py:scale", "flaot32[:]"], "can't make an argument of 'flaot32[:]'"),
        (["absent.py:scale"], "absent.py"),
    ],
)
def test_a_wrong_command_line_is_explained(arguments, cause, capsys):
    assert main(["build", *arguments, "--target", "ptx"]) == 1
    assert cause in capsys.readouterr().err
