"""`lanewise build` makes objects of LLVM text."""

import pytest
from support.firmware import BOARDS, instructions, run_natively, run_on_board

from lanewise.commands.main import main

# As clang writes it for x86-64. The place of a node's second field depends on the size of a pointer.
TEXT = """
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define i32 @dot(ptr %a, ptr %b, i32 %count) #0 {
entry:
  %n = sext i32 %count to i64
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %more, %body ]
  %goes_on = icmp slt i64 %i, %n
  br i1 %goes_on, label %body, label %done
body:
  %p = getelementptr i16, ptr %a, i64 %i
  %q = getelementptr i16, ptr %b, i64 %i
  %x = load i16, ptr %p
  %y = load i16, ptr %q
  %wide_x = sext i16 %x to i32
  %wide_y = sext i16 %y to i32
  %product = mul i32 %wide_x, %wide_y
  %more = add i32 %sum, %product
  %next = add nsw i64 %i, 1
  br label %test
done:
  ret i32 %sum
}

define i32 @second_value(ptr %nodes) #0 {
  %field = getelementptr { ptr, i32 }, ptr %nodes, i64 1, i32 1
  %value = load volatile i32, ptr %field, align 4
  ret i32 %value
}

attributes #0 = { "target-cpu"="x86-64" "target-features"="+sse2" }
"""
CALLER = """
struct node { void *next; int value; };
int dot(const short *, const short *, int), second_value(struct node *);
static short a[100];
static struct node nodes[2] = {{0, 1}, {0, 7}};
int main(void)
{
    for (short i = 0; i < 100; i++) a[i] = i;
    return dot(a, a + 1, 99) != 323400 || second_value(nodes) != 7;
}
"""


@pytest.mark.parametrize("target", ["host", "riscv64", "cortex-m4"])
def test_llvm_text(target, tmp_path, tool):
    (tmp_path / "code.ll").write_text(TEXT)
    (tmp_path / "caller.c").write_text(CALLER)
    assert main(["build", str(tmp_path / "code.ll"), "--target", target, "-o", str(tmp_path)]) == 0
    paths = [tmp_path / "code.o", tmp_path / "caller.c"]
    run_on_board(paths, target, tool) if target in BOARDS else run_natively(paths, tool("gcc"))
    assert not any(line.startswith("lbu") for line in instructions(paths[0], tool))  # RISC-V's load of one byte


@pytest.mark.parametrize(
    ("text", "target", "cause"),
    [
        (TEXT, "c", "from kernels only"),
        (TEXT, "readmemh", "no arguments"),
        ("", "aarch64", "no function"),
        (
            "declare void @llvm.x86.sse2.pause()\ndefine void @f() {\n call void @llvm.x86.sse2.pause()\n ret void\n}",
            "riscv64",
            "another processor",
        ),
    ],
    ids=range(4),
)
def test_what_llvm_text_cannot_become(text, target, cause, tmp_path, capsys):
    (tmp_path / "code.ll").write_text(text)
    assert main(["build", str(tmp_path / "code.ll"), "--target", target, "-o", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err
