import llvmlite.binding as llvm
import pytest

from lanewise.ir.layout import data_layout
from lanewise.ir.parser import parse_module

TYPES = [
    *("i1", "i24", "i64", "i65", "i200", "half", "double", "ptr", "ptr addrspace(3)"),
    *("<3 x i8>", "<3 x float>", "<9 x i1>", "<2 x ptr>", "<8 x double>", "[3 x i24]", "[0 x i64]", "{}"),
    *("{ i8 }", "{ i8, i64, i8 }", "<{ i8, i64 }>", "{ i8, { i8 }, [3 x <2 x i32>], ptr }", "{ i8, double }"),
]
LAYOUTS = [
    "",
    "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
    "E-p:16:8-p3:64:64:64:32-i16:8-f64:32:64-a:32",
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_sizes_and_alignments_are_llvms(text):
    source = "".join(f"@v{index} = external global {type}\n" for index, type in enumerate(TYPES))
    ours, theirs = data_layout(text), llvm.create_target_data(text)
    for variable, twin in zip(
        parse_module(source).variables.values(), llvm.parse_assembly(source).global_variables, strict=True
    ):
        type, same = variable.content_type, twin.global_value_type
        assert (ours.size(type), ours.alignment(type)) == (theirs.get_abi_size(same), theirs.get_abi_alignment(same)), (
            type
        )
