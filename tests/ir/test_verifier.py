"""Faults that only a pass can make. Those that text can hold are among the parser's tests."""

import pytest
from support.filetests import parse_function

from lanewise.ir.builder import i64
from lanewise.ir.verifier import VerifyError, verify

DIAMOND = """
define i32 @f(i32 %x, i1 %c) {
entry:
  %a = add i32 %x, 1
  br i1 %c, label %then, label %join
then:
  %b = mul i32 %a, %a
  br label %join
join:
  %v = phi i32 [ %a, %entry ], [ %b, %then ]
  ret i32 %v
}"""


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda it: it["a"].erase(), "the operand <add %a> is not in this function"),
        (lambda it: it["b"].detach(), "is not in this function"),
        (lambda it: it["b"].operands.__setitem__(0, it["x"]), "the use list of %x is wrong"),
        (lambda it: it["then"].terminator.erase(), "%then has no terminator"),
        (lambda it: it["entry"].successors.__setitem__(0, it["join"]), "the predecessors of %then"),
        (lambda it: it["then"].function.blocks.remove(it["then"]), "<block then> is not in this function"),
        (lambda it: it["v"].remove_incoming(it["then"]), "no entry for the predecessor %then"),
        (lambda it: it["v"].add_incoming(it["a"], it["then"]), "2 entries for %then"),
        (lambda it: it["v"].add_incoming(it["a"], it["join"]), "%join, which is not a predecessor"),
        (lambda it: it["v"].set_operand(0, it["b"]), "%b doesn't dominate"),
        (lambda it: it["a"].set_operand(0, it["a"]), "%a doesn't dominate"),
        (lambda it: it["b"].set_operand(1, i64(1)), "`mul` has i64 where it needs i32"),
        (lambda it: setattr(it["entry"].terminator, "weights", (1, 2, 3)), "one weight for each way"),
    ],
)
def test_finds(damage, cause):
    function = parse_function(DIAMOND)
    damage({item.name: item for item in (*function.arguments, *function.blocks, *function.instructions())})
    with pytest.raises(VerifyError, match=cause):
        verify(function)


def test_dominance_is_not_asked_of_unreachable_code():
    function = parse_function("define void @f() { ret void dead: %a = add i8 %a, 1 br label %dead }")
    assert len(function.blocks) == 2
