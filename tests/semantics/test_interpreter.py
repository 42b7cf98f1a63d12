"""The interpreter: control flow and memory against machine code, and what it refuses to run."""

import math

import numpy as np
import pytest
from support.native import native

from lanewise.ir import ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.instructions import Function, Site
from lanewise.ir.parser import parse_module
from lanewise.ir.types import I16, I64, PTR
from lanewise.ir.values import Argument
from lanewise.semantics.evaluation import UndefinedBehaviour
from lanewise.semantics.interpreter import Interpreter, Raised, Stuck, interpret

CONTROL_AND_AGGREGATES = """
@table = constant [2 x { i8, i32 }] [{ i8, i32 } { i8 3, i32 70000 }, { i8, i32 } { i8 -5, i32 9 }]
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define internal i32 @field(ptr %rows, i32 %row) {
  %at = getelementptr { i8, i32 }, ptr %rows, i32 %row, i32 1
  %value = load i32, ptr %at
  ret i32 %value
}

define void @f(ptr %data, i8 %unused) {
entry:
  %copy = alloca [2 x { i8, i32 }]
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @table, i64 16, i1 false)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %a = phi i32 [ 0, %entry ], [ %b, %latch ]
  %b = phi i32 [ 1, %entry ], [ %a, %latch ]
  %at = getelementptr i32, ptr %data, i32 %i
  switch i32 %i, label %look [ i32 2, label %latch  i32 5, label %swap ]
look:
  %found = call i32 @field(ptr %copy, i32 %a)
  %old = atomicrmw add ptr %at, i32 %found seq_cst
  br label %latch
swap:
  %pair = cmpxchg ptr %at, i32 5, i32 -1 seq_cst seq_cst
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 8
  br i1 %more, label %loop, label %end
end:
  ret void
}
"""

MASKED = """
define void @f(ptr %data, i8 %bits) {
  %all = bitcast i8 %bits to <8 x i1>
  %mask = shufflevector <8 x i1> %all, <8 x i1> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %tail = getelementptr i32, ptr %data, i32 4
  %places = getelementptr i32, ptr %data, <4 x i32> <i32 7, i32 1, i32 1, i32 2>
  %a = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 4 %data, <4 x i1> %mask, <4 x i32> splat (i32 50))
  %b = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> align 4 %places, <4 x i1> %mask, <4 x i32> %a)
  %c = call <4 x i32> @llvm.masked.expandload.v4i32(ptr %tail, <4 x i1> %mask, <4 x i32> %b)
  %ab = mul <4 x i32> %a, %b
  %sum = add <4 x i32> %ab, %c
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %ab, ptr align 4 %data, <4 x i1> %mask)
  call void @llvm.masked.compressstore.v4i32(<4 x i32> %sum, ptr %tail, <4 x i1> %mask)
  call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> %c, <4 x ptr> align 4 %places, <4 x i1> %mask)
  ret void
}
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, <4 x i1>, <4 x i32>)
declare <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr>, <4 x i1>, <4 x i32>)
declare <4 x i32> @llvm.masked.expandload.v4i32(ptr, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>)
declare void @llvm.masked.compressstore.v4i32(<4 x i32>, ptr, <4 x i1>)
declare void @llvm.masked.scatter.v4i32.v4p0(<4 x i32>, <4 x ptr>, <4 x i1>)
"""


def function_of(text):
    return parse_module(text, "test.ll").functions["f"]


@pytest.mark.parametrize("text", [CONTROL_AND_AGGREGATES, MASKED], ids=["control", "masked"])
def test_memory_ends_as_machine_code_leaves_it(text):
    function, compiled = function_of(text), function_of(text)
    run = native(compiled.module, compiled)
    for mask in range(1, 16):
        interpreted, expected = np.arange(8, dtype=np.int32), np.arange(8, dtype=np.int32)
        interpret(function, interpreted, mask)
        run(expected, mask)
        assert interpreted.tolist() == expected.tolist()


def test_a_subscript_wraps_or_raises_with_its_values():
    data, index = Argument(PTR), Argument(I64)
    function = Function("f", I16, [data, index])
    builder = Builder(function.add_block())
    wrapped = builder.checked(ops.SUBSCRIPT, index, i64(3), Site("IndexError", "{} of {}"))
    builder.ret(builder.load(I16, builder.element(data, [(wrapped, i64(3), i64(-4))]), 2))

    view = np.arange(-6, 0, dtype=np.int16)[::-2]
    assert [interpret(function, view, index) for index in range(-3, 3)] == view.tolist() * 2
    with pytest.raises(Raised) as raised:
        interpret(function, view, -4)
    assert (raised.value.site.exception, raised.value.values) == ("IndexError", [-4, 3])


def test_views_of_one_array_overlap():
    function = function_of("define i8 @f(ptr %a, ptr %b) {\nstore i8 9, ptr %a\n%v = load i8, ptr %b\nret i8 %v\n}")
    whole = np.zeros(4, np.int8)
    assert interpret(function, whole[2:], whole[2:3]) == 9


def test_poison_passes_through_memory():
    text = "define i8 @f(ptr %p) {\nstore i16 poison, ptr %p\n%v = load i8, ptr %p\nret i8 %v\n}"
    assert interpret(function_of(text), np.zeros(1, np.int16)) is None


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%q = getelementptr i8, ptr %p, i64 4\nstore i8 0, ptr %q", "outside every object"),
        ("%q = getelementptr i8, ptr %p, i64 -1\n%v = load i8, ptr %q", "outside every object"),
        ("%v = load i8, ptr null", "outside every object"),
        ("%q = getelementptr i8, ptr %p, i64 1\n%v = load i16, ptr %q, align 2", "not aligned"),
        ("%v = udiv i8 1, 0", "udiv"),
        ("br i1 poison, label %next, label %next\nnext:", "br of poison"),
        ("unreachable\nnext:", "unreachable"),
    ],
)
def test_undefined_behaviour_raises(body, message):
    with pytest.raises(UndefinedBehaviour, match=message):
        interpret(function_of(f"define void @f(ptr %p) {{\n{body}\nret void\n}}"), np.zeros(4, np.int8))


def test_a_declared_function_needs_a_stand_in():
    text = "declare double @sin(double)\ndefine double @f() {\n%v = call double @sin(double 1.0)\nret double %v\n}"
    assert Interpreter(function_of(text), externals={"sin": math.sin}).run() == math.sin(1)
    with pytest.raises(Stuck, match="sin has no body"):
        interpret(function_of(text))


def test_an_endless_loop_stops_at_the_step_limit():
    with pytest.raises(Stuck, match="step limit"):
        Interpreter(function_of("define void @f() {\nbr label %again\nagain: br label %again\n}"), step_limit=50).run()
