"""Code for AMD's and NVIDIA's GPUs, through LLVM."""

from __future__ import annotations

from lanewise.analysis.alias import accessed_type, address_of
from lanewise.analysis.branch_weights import LIKELY_WEIGHTS
from lanewise.backends.llvm.clamps import lift_clamps
from lanewise.backends.llvm.lowering import element_address
from lanewise.backends.llvm.machine import Machine
from lanewise.backends.refusal import uncallable_on_gpu, unsupported
from lanewise.fixed.lowering import lower_idioms
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.instructions import Function, Instr, Module
from lanewise.ir.printer import print_module
from lanewise.ir.spelling import constant_text, global_name
from lanewise.ir.types import FLOAT, I32, PTR, VOID, PointerType, Type, pointer
from lanewise.ir.values import Argument, GlobalVariable, Value, const_int, zero
from lanewise.targets import gpu
from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.edges import hand_over
from lanewise.transforms.inlining import callees_first, inline_calls
from lanewise.transforms.legalize.routines import exact_remainder
from lanewise.transforms.legalize.terms import Terms

_GLOBAL = pointer(1)
_AMD_PRIVATE = pointer(5)
_PORTABLE_INTRINSICS = (
    *("llvm.mem", "llvm.expect", "llvm.bitreverse.", "llvm.scmp.", "llvm.ucmp."),
    *("llvm.uadd.with.overflow.", "llvm.usub.with.overflow.", "llvm.umul.with.overflow."),
)
_AMD_PROCESSORS = (
    *("gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90a", "gfx90c", "gfx942", "gfx950"),
    *("gfx1010", "gfx1011", "gfx1012", "gfx1013", "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035"),
    *("gfx1036", "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"),
    *("gfx1200", "gfx1201", "gfx801", "gfx802", "gfx803", "gfx810"),
)


class Gpu:
    machine: Machine
    convention: str
    own_intrinsics: str

    def prepare(self, module: Module) -> None:
        """Runs ahead of the optimizer."""

    def compile(self, kernel: Function) -> dict[str, bytes]:
        """The files, by suffix. The kernel must have its module to itself."""
        raise NotImplementedError

    def _builtin(self, code: Builder, name: str, operands: list[Value]) -> Value:
        """One of the functions of `targets.gpu`."""
        raise NotImplementedError

    def _adapt(self, function: Function) -> None:
        """What else the target needs of a function."""

    def _lowered(self, kernel: Function) -> str:
        module = kernel.module
        assert module is not None
        for function in callees_first([kernel]):
            _return_at_checks(function)
            function.attributes = {"nounwind": None}
            inline_calls(function)
        for instr in [
            instr for each in callees_first([kernel]) for instr in each.instructions() if instr.op is ops.FREM
        ]:
            instr.replace_with(exact_remainder(Terms.ahead_of(instr), instr))
        kept = callees_first([kernel])
        module.functions = {name: each for name, each in module.functions.items() if each in kept or not each.blocks}
        for function in kept:
            self._adapt(function)
            lower_idioms(function)
            self._lower_calls_and_addresses(function)
            eliminate_dead_code(function)
        _place_variables(module)
        _take_global_pointers(kernel)
        kernel.qualifiers, module.data_layout = self.convention, ""
        return print_module(module)

    def _lower_calls_and_addresses(self, function: Function) -> None:
        for instr in list(function.instructions()):
            callee = instr.callee
            if instr.op is ops.ELEMENT:
                instr.replace_with(element_address(instr))
            elif address_of(instr) and instr.attr == 1 and accessed_type(instr).bits in (16, 32, 64, 128):
                instr.attr = min(accessed_type(instr).bits // 8, 8)  # unlike NumPy's, a GPU's arrays are aligned
            elif callee and callee.name in (gpu.GROUP, gpu.MEMBER, gpu.SHUFFLE, gpu.BARRIER):
                instr.replace_with(self._builtin(Builder.ahead_of(instr), callee.name, instr.operands[1:]))
            elif instr.op is ops.CALL and not (callee and (callee.blocks or self._knows(callee.name))):
                raise uncallable_on_gpu(instr)

    def _knows(self, name: str) -> bool:
        """LLVM ends the process over an intrinsic that it has no code for, such as `llvm.sin`."""
        return name.startswith((self.own_intrinsics, *_PORTABLE_INTRINSICS))


class Amd(Gpu):
    convention = "amdgpu_kernel"
    own_intrinsics = "llvm.amdgcn."

    def __init__(self, processor: str) -> None:
        if processor not in _AMD_PROCESSORS:
            raise ValueError(f"{processor} is not an AMD GPU that we know: use one of {', '.join(_AMD_PROCESSORS)}")
        self.machine = Machine("amdgcn-amd-amdhsa", processor)
        self._is_ieee = True

    def prepare(self, module: Module) -> None:
        """Outside IEEE mode, `v_med3` is `lw.med3` even for a signalling NaN."""
        instructions = [instr for function in module.functions.values() for instr in function.instructions()]
        leaves_ieee = any(each.attributes.get('"amdgpu-ieee"') == '"false"' for each in module.functions.values())
        self._is_ieee = not leaves_ieee and any(instr.op is ops.FMED3 for instr in instructions)
        for instr in instructions:
            if instr.op is ops.MED3 and instr.type is FLOAT and not self._is_ieee:
                instr.op = ops.FMED3

    def compile(self, kernel: Function) -> dict[str, bytes]:
        text = self._lowered(kernel)
        return {".o": self.machine.object_code(text), ".s": self.machine.assembly(text).encode()}

    def _adapt(self, function: Function) -> None:
        function.attributes['"amdgpu-flat-work-group-size"'] = f'"1,{gpu.WORKGROUP_SIZE}"'
        if not self._is_ieee:
            function.attributes['"amdgpu-ieee"'] = '"false"'
            lift_clamps(function)
        for instr in list(function.instructions()):
            code, address = Builder.ahead_of(instr), address_of(instr)
            if instr.op is ops.ALLOCA and instr.type is PTR:
                private = code.emit(ops.ALLOCA, _AMD_PRIVATE, instr.operands, instr.attr)
                instr.replace_with(code.cast(ops.ADDRSPACECAST, private, PTR))
            elif instr.op is ops.FMED3 and instr.type.bits == 64:
                raise unsupported(instr, "AMD's GPUs have no fmed3 of doubles")
            elif address and address.type is pointer(gpu.SHARED) and accessed_type(instr) is I32:
                # The barrier instruction waits for no memory, but an atomic access waits for its own.
                if instr.op is ops.STORE:
                    instr.replace_with(code.emit(ops.ATOMIC_RMW, I32, instr.operands[::-1], (4, "seq_cst", "xchg")))
                else:
                    instr.replace_with(code.emit(ops.ATOMIC_LOAD, I32, instr.operands, (4, "seq_cst")))

    def _builtin(self, code: Builder, name: str, operands: list[Value]) -> Value:
        if name == gpu.BARRIER:
            return _intrinsic(code, VOID, "llvm.amdgcn.s.barrier")
        if name != gpu.SHUFFLE:
            return _intrinsic(code, I32, f"llvm.amdgcn.{'workgroup' if name == gpu.GROUP else 'workitem'}.id.x")
        (value, distance), everyone = operands, const_int(I32, -1)
        lane = _intrinsic(code, I32, "llvm.amdgcn.mbcnt.lo", everyone, zero(I32))
        lane = _intrinsic(code, I32, "llvm.amdgcn.mbcnt.hi", everyone, lane)
        offset = code.apply(ops.SHL, code.apply(ops.XOR, lane, distance), const_int(I32, 2))
        return _intrinsic(code, I32, "llvm.amdgcn.ds.bpermute", offset, value)


class Nvidia(Gpu):
    convention = "ptx_kernel"
    own_intrinsics = "llvm.nvvm."
    machine = Machine("nvptx64-nvidia-cuda", "sm_52", "+ptx63")  # the driver compiles this for any later GPU

    def prepare(self, module: Module) -> None:
        without_fmed3(module)

    def compile(self, kernel: Function) -> dict[str, bytes]:
        return {".ptx": self.machine.assembly(self._lowered(kernel)).encode()}

    def _builtin(self, code: Builder, name: str, operands: list[Value]) -> Value:
        if name == gpu.BARRIER:
            return _intrinsic(code, VOID, "llvm.nvvm.barrier.cta.sync.aligned.all", zero(I32))
        if name == gpu.SHUFFLE:
            everyone, last_lane = const_int(I32, -1), const_int(I32, 31)
            return _intrinsic(code, I32, "llvm.nvvm.shfl.sync.bfly.i32", everyone, *operands, last_lane)
        return _intrinsic(code, I32, f"llvm.nvvm.read.ptx.sreg.{'ctaid' if name == gpu.GROUP else 'tid'}.x")


def without_fmed3(module: Module) -> None:
    """For a target that lacks AMD's instruction. The combiner spells out `lw.med3`."""
    for instr in (instr for function in module.functions.values() for instr in function.instructions()):
        if instr.op is ops.FMED3:
            instr.op = ops.MED3


def _intrinsic(code: Builder, type: Type, name: str, *operands: Value) -> Instr:
    module = code.block.function.module
    assert module is not None
    return code.call(type, module.declare(name, type, [operand.type for operand in operands]), *operands)


def _return_at_checks(function: Function) -> None:
    """A failed check returns its other operands, as the leading fields of the function's result."""
    for check in reversed([instr for instr in function.instructions() if instr.op is ops.CHECK]):
        block, (ok, *fields) = check.block, check.operands
        passed, failed = function.add_block("passed"), Builder(function.add_block("failed"), loc=check.loc)
        hand_over(block.body[block.body.index(check) + 1 :], block, passed)
        result: Value = zero(function.return_type)
        for index, field in enumerate(fields):
            result = failed.emit(ops.INSERTVALUE, result.type, (result, field), (index,))
        failed.ret(result)
        check.erase()
        Builder(block).branch(ok, passed, failed.block, LIKELY_WEIGHTS)


def _place_variables(module: Module) -> None:
    """Each must name its address space. Code reaches one in the global space through a generic pointer."""
    for name, variable in module.variables.items():
        assert isinstance(variable.type, PointerType)
        placed = module.variables[name] = GlobalVariable(name, variable.content_type, variable.initializer, False)
        placed.type = _GLOBAL if variable.type is PTR else variable.type
        kind = "constant" if variable.is_constant else "global"
        content = constant_text(variable.initializer or zero(variable.content_type))
        space = placed.type.text.removeprefix("ptr ")
        placed.text = f"{global_name(name)} = internal {space} {kind} {variable.content_type} {content}, align 16"
        for function in [function for function in module.functions.values() if function.blocks]:
            users = [instr for instr in function.instructions() if variable in instr.operands]
            generic = _generic(function, placed) if users and variable.type is PTR else placed
            for user in users:
                user.replace_operand(variable, generic)


def _take_global_pointers(kernel: Function) -> None:
    for index, argument in enumerate(kernel.arguments):
        if argument.type is PTR:
            kernel.arguments[index] = Argument(_GLOBAL, argument.name)
            argument.replace_uses(_generic(kernel, kernel.arguments[index]))


def _generic(function: Function, address: Value) -> Value:
    return Builder(function.entry, function.entry.instructions[0]).cast(ops.ADDRSPACECAST, address, PTR)
