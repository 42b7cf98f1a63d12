"""Runs the functions of an LLVM module as machine code, before and after passes, on inputs that are made up for them.

LLVM compiles both versions. The interpreter only picks the inputs: those on which the original has no undefined
behaviour and leaves no poison.
"""

import ctypes
import random
import zlib
from typing import NamedTuple

import llvmlite.binding as llvm
import numpy as np

from lanewise.analysis.alias import underlying_objects
from lanewise.ir import flags, ops
from lanewise.ir.builder import Builder, i64
from lanewise.ir.layout import data_layout
from lanewise.ir.parser import parse_module
from lanewise.ir.printer import print_module
from lanewise.ir.types import DOUBLE, FLOAT, I1, I8, I32, I64, PTR, VOID, ArrayType, IntType
from lanewise.ir.values import FALSE, GlobalVariable, Undef, const_aggregate, const_float, const_int, zero
from lanewise.semantics.evaluation import UndefinedBehaviour
from lanewise.semantics.interpreter import Interpreter, Stuck
from lanewise.transforms.mem2reg import promote_slots

DTYPES = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64, "float": np.float32, "double": np.float64}
C_TYPES = {VOID: None, FLOAT: ctypes.c_float, DOUBLE: ctypes.c_double}
LENGTH = 24_000  # elements behind each pointer
MARGIN = 512  # of them, those that lie ahead of it
COUNTS = (0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 37, 64, 67)


class Pointer(NamedTuple):
    buffer: int
    offset: int


class Inputs(NamedTuple):
    arguments: list
    buffers: list

    def bind(self, buffers):
        return [buffers[each.buffer][each.offset :] if isinstance(each, Pointer) else each for each in self.arguments]


class Comparison:
    """`text` is the module to optimize: the original, with data in its global arrays."""

    def __init__(self, text, trials=3, step_limit=40_000):
        module = parse_module(text)
        self._random = random.Random(zlib.crc32(text.encode()))
        self._fill_globals(module)
        self.text = print_module(module)
        self._module = _with_stand_ins(self.text)
        self._elements = {}
        self.inputs = {}
        for name, function in module.functions.items():
            promote_slots(function)  # in this spare copy, to see what each pointer is used for
            self._elements[name] = _element_types(function)
            if _is_callable(function) and (found := self._valid_inputs(name, trials, step_limit)):
                self.inputs[name] = found
        self._before = _Compiled(self._module) if self.inputs else None

    def differences(self, optimized_text):
        """A line for each function that gives another result, or leaves other values in memory."""
        assert "@lw." not in optimized_text, "LLVM doesn't know our own ops"
        after = _Compiled(_with_stand_ins(optimized_text)) if self.inputs else None
        lines = []
        for name, cases in self.inputs.items():
            may_round = any(instr.flags & flags.FAST for instr in self._module.functions[name].instructions())
            for inputs in cases:
                buffers = [np.empty_like(buffer) for buffer in inputs.buffers]  # shared, so that addresses agree
                expected, actual = (version.run(name, inputs, buffers) for version in (self._before, after))
                if not all(_agree(*pair, may_round) for pair in zip(expected, actual, strict=True)):
                    lines.append(f"@{name}{tuple(inputs.arguments)}: gave {expected[0]}, then {actual[0]}")
                    break
        return lines

    def _data(self, type, length, is_multiplied=False):
        """Small values, so that sums are exact and stay in range. Runs of equal ones let searches go on a while."""
        generator = np.random.default_rng(self._random.getrandbits(32))
        low, high = self._random.choice([(-9, 10), (0, 60), (1, 4), (-1, 2)])
        data = generator.choice([-1, 1], length) if is_multiplied else generator.integers(low, high, length)
        if self._random.random() < 0.3:
            data[generator.random(length) < 0.95] = 1
        return data.astype(DTYPES.get(type.text, np.int32))

    def _fill_globals(self, module):
        for variable in module.variables.values():
            type = variable.content_type
            if not variable.is_constant and variable.type is PTR:
                variable.text, variable.linkage = "", "external"
                variable.initializer = variable.initializer or zero(type)
                if isinstance(type, ArrayType) and type.element.text in DTYPES and 0 < type.length <= LENGTH:
                    make = const_int if isinstance(type.element, IntType) else const_float
                    data = self._data(type.element, type.length).tolist()
                    variable.initializer = const_aggregate(type, tuple(make(type.element, each) for each in data))

    def _valid_inputs(self, name, trials, step_limit):
        function = self._module.functions[name]
        found = []
        for attempt in range(4 * trials if function.arguments else 1):
            inputs = self._made_up(function, is_long=not attempt, overlaps=attempt % 3 == 1)
            interpreter = Interpreter(function, step_limit=step_limit)
            try:
                result = interpreter.run(*inputs.bind([buffer.copy() for buffer in inputs.buffers]))
            except UndefinedBehaviour:
                continue
            except Stuck:
                if attempt:
                    break
                continue
            if (result is not None or function.return_type is VOID) and not interpreter.memory.holds_poison:
                found.append(inputs)
            if len(found) == trials:
                break
        return found

    def _made_up(self, function, is_long, overlaps):
        # A product that may be reordered could overflow in one order only.
        is_multiplied = any(_is_product(phi) for block in function.blocks for phi in block.phis)
        inputs = Inputs([], [])
        shared = {}  # the buffer that pointers to each type may all point into
        for argument, element in zip(function.arguments, self._elements[function.name], strict=True):
            if argument.type is PTR:
                if overlaps and not argument.noalias and element in shared:
                    inputs.arguments.append(Pointer(shared[element], MARGIN + self._random.randint(-5, 5)))
                    continue
                if not argument.noalias:
                    shared[element] = len(inputs.buffers)
                inputs.arguments.append(Pointer(len(inputs.buffers), MARGIN))
                inputs.buffers.append(self._data(element, LENGTH, is_multiplied))
            else:
                count = self._random.choice(COUNTS[-6:] if is_long else COUNTS)
                inputs.arguments.append(count % 2 if argument.type is I1 else count)
        return inputs


def _is_callable(function):
    types = [function.return_type, *(argument.type for argument in function.arguments)]
    fit = all(type in (*C_TYPES, PTR) or (isinstance(type, IntType) and type.bits <= 64) for type in types)
    layout = data_layout(function.module.data_layout)
    like_host = not layout.is_big_endian and layout.scalar_bits(PTR) == 64
    is_determined = not any(isinstance(each, Undef) for instr in function.instructions() for each in instr.operands)
    return bool(function.blocks) and function.linkage == "external" and fit and like_host and is_determined


def _is_product(phi):
    return any(user.op is ops.FMUL and user.flags & flags.REASSOC for user in phi.users)


def _element_types(function):
    types = {}
    for instr in function.instructions():
        if instr.op is ops.LOAD or instr.op is ops.STORE:
            type = instr.type if instr.op is ops.LOAD else instr.operands[0].type
            for base in underlying_objects(instr.operands[-1]):
                types.setdefault(base, type.scalar)
    return [types.get(argument, I32) for argument in function.arguments]


def _with_stand_ins(text):
    """The module, with a body for each function that it only declares, and its target left to the host."""
    module = parse_module(text)
    module.triple = ""
    calls = module.variables["stand_in.calls"] = GlobalVariable("stand_in.calls", I64, i64(0), False)
    calls.linkage = "external"
    used = {
        each for function in module.functions.values() for instr in function.instructions() for each in instr.operands
    }
    for function in list(module.functions.values()):
        function.attributes.pop('"target-cpu"', None)
        function.attributes.pop('"target-features"', None)
        if function.blocks or function.verbatim or function not in used or function.name.startswith("llvm."):
            continue
        function.metadata = {}
        code = Builder(function.add_block())
        if function.writes:  # then calls that are lost or repeated show
            count = code.apply(ops.ADD, code.load(I64, calls, 8), i64(1))
            code.store(count, calls, 8)
            if [argument.type for argument in function.arguments] == [PTR, I64]:
                _fill_buffer(code, module, *function.arguments, count)
        same = [argument for argument in function.arguments if argument.type is function.return_type]
        code.ret(None if function.return_type is VOID else same[0] if same else zero(function.return_type))
    return module


def _fill_buffer(code, module, address, size, count):
    """LLVM's tests pass their stack arrays to such a function. This one clears them but for one byte."""
    memset = module.declare("llvm.memset.p0.i64", VOID, [PTR, I8, I64, I1])
    code.call(VOID, memset, address, const_int(I8, 0), size, FALSE)
    position = code.apply(ops.UREM, code.apply(ops.MUL, count, i64(29)), size)
    code.store(const_int(I8, 3), code.gep(I8, address, position), 1)


class _Compiled:
    def __init__(self, module):
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        features = llvm.get_host_cpu_features().flatten()
        machine = llvm.Target.from_default_triple().create_target_machine(features=features, opt=0)
        compiled = llvm.parse_assembly(print_module(module))
        compiled.triple, compiled.data_layout = machine.triple, str(machine.target_data)
        compiled.verify()
        self._module = module
        self._engine = llvm.create_mcjit_compiler(compiled, machine)
        self._engine.finalize_object()
        self._globals = [self._view(each) for each in module.variables.values() if not each.is_constant]
        self._initial = [view.copy() for view in self._globals]

    def _view(self, variable):
        type = variable.content_type
        memory = ctypes.c_uint8 * data_layout(self._module.data_layout).size(type)
        data = memory.from_address(self._engine.get_global_value_address(variable.name))
        return np.frombuffer(data, DTYPES.get((type.element if isinstance(type, ArrayType) else type).text, np.uint8))

    def run(self, name, inputs, buffers):
        """The result, and then all the memory that the function can reach."""
        for view, initial in zip(buffers + self._globals, inputs.buffers + self._initial, strict=True):
            view[:] = initial
        function = self._module.functions[name]
        types = [function.return_type, *(argument.type for argument in function.arguments)]
        signature = ctypes.CFUNCTYPE(*(C_TYPES.get(type, ctypes.c_uint64) for type in types))
        arguments = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in inputs.bind(buffers)]
        result = signature(self._engine.get_function_address(name))(*arguments)
        if isinstance(result, int):
            result %= 1 << function.return_type.bits
        return [np.array(0 if result is None else result), *(view.copy() for view in buffers + self._globals)]


def _agree(expected, actual, may_round):
    if expected.dtype.kind != "f":
        return np.array_equal(expected, actual)
    if may_round:
        return np.allclose(expected, actual, rtol=1e-4, atol=1e-4, equal_nan=True)
    same_sign = np.isnan(expected) | (np.signbit(expected) == np.signbit(actual))
    return np.array_equal(expected, actual, equal_nan=True) and same_sign.all()
