"""Where SPIR-V for Vulkan and for OpenCL differ: how a kernel is declared, gets its arguments and reaches memory."""

from __future__ import annotations

from lanewise.backends.spirv.body import Body
from lanewise.backends.spirv.module import Id, Instruction, Module, Operand
from lanewise.ir import ops
from lanewise.ir.instructions import Function
from lanewise.ir.ops import Op
from lanewise.ir.types import I8, I16, I32, I64, PTR, PointerType, Type
from lanewise.targets import gpu
from lanewise.targets.gpu import PUSHED_SLOTS

_VECTOR_INPUTS = {gpu.GROUP: "BuiltIn.WorkgroupId", gpu.MEMBER: "BuiltIn.LocalInvocationId"}
_SUBGROUP_INPUTS = {
    gpu.SUBGROUPS: "BuiltIn.NumSubgroups",
    gpu.SUBGROUP: "BuiltIn.SubgroupId",
    gpu.LANE: "BuiltIn.SubgroupLocalInvocationId",
}
INPUTS = _VECTOR_INPUTS | _SUBGROUP_INPUTS


class Flavour:
    """Writes one module, which has one entry point."""

    memory: str  # the storage class of arrays
    index_type: Type  # of an invocation's coordinates
    library: bytes
    functions: dict[Op, str]  # of the library

    def __init__(self, version: tuple[int, int]) -> None:
        self.module = Module(version)
        self._inputs: dict[str, Id] = {}

    def entry_parameters(self, function: Function, body: Body) -> tuple[list[Instruction], list[Id]]:
        """The entry point's formal parameters, and the value of each IR argument."""
        raise NotImplementedError

    def finish(self, entry: Id, name: str) -> None:
        raise NotImplementedError

    def keep_exact(self, result: Id) -> None:
        """Forbids fusing or reordering a float operation."""

    def address(self, body: Body, type: Type, address: Id) -> Id:
        pointer = self.module.pointer(self.module.type(type), self.memory)
        return body.value("OpConvertUToPtr", pointer, address)

    def call_library(self, body: Body, op: Op, type: Id, operands: list[Id]) -> Id:
        library = self.module.once(self.module.imports, "OpExtInstImport", self.library, hint="library")
        return body.value("OpExtInst", type, library, self.functions[op], *operands)

    def read_input(self, body: Body, name: str) -> Id:
        module, word = self.module, self.module.type(I32)
        index = module.type(self.index_type)
        type = module.define("OpTypeVector", index, 3, hint="coordinates") if name in _VECTOR_INPUTS else word
        if name not in self._inputs:
            self._inputs[name] = module.variable(type, "StorageClass.Input", INPUTS[name].partition(".")[2])
            module.decorate(self._inputs[name], "Decoration.BuiltIn", INPUTS[name])
        value = body.value("OpLoad", type, self._inputs[name])
        if name in _SUBGROUP_INPUTS:
            module.require("Capability.GroupNonUniform")
            return value
        value = body.value("OpCompositeExtract", index, value, 0)
        return value if index is word else body.value("OpUConvert", word, value)

    def _declare(self, models: list[Operand], stage: str, entry: Id, name: str, modes: list[list[Operand]]) -> None:
        self.module.header += [
            Instruction("OpMemoryModel", models),
            Instruction("OpEntryPoint", [stage, entry, name.encode(), *self._inputs.values()]),
            Instruction("OpExecutionMode", [entry, "ExecutionMode.LocalSize", gpu.WORKGROUP_SIZE, 1, 1]),
            *(Instruction("OpExecutionMode", [entry, *mode]) for mode in modes),
        ]


class Vulkan(Flavour):
    """Arrays are reached by their device addresses, so the limits on the number and size of bindings don't apply."""

    memory = "StorageClass.PhysicalStorageBuffer"
    index_type = I32
    library = b"GLSL.std.450"

    def __init__(self) -> None:
        super().__init__((1, 3))
        self.functions = {
            ops.FABS: "GLSL.FAbs",
            ops.SQRT: "GLSL.Sqrt",
            ops.FMA: "GLSL.Fma",
            ops.FLOOR: "GLSL.Floor",
            ops.CEIL: "GLSL.Ceil",
            ops.FTRUNC: "GLSL.Trunc",
            ops.ROUNDEVEN: "GLSL.RoundEven",
        }
        self.module.require("Capability.Shader")
        self.module.require("Capability.PhysicalStorageBufferAddresses", b"SPV_KHR_physical_storage_buffer")

    def entry_parameters(self, function: Function, body: Body) -> tuple[list[Instruction], list[Id]]:
        types = [argument.type for argument in function.arguments]
        if len(types) <= PUSHED_SLOTS:
            return [], self._push_constants(body, types)
        module, word = self.module, self.module.type(I64)
        *values, others = self._push_constants(body, [*types[: PUSHED_SLOTS - 1], PTR])
        for slot, type in enumerate(types[PUSHED_SLOTS - 1 :]):
            address = body.value("OpIAdd", word, others, body.value("OpUConvert", word, module.word(8 * slot)))
            pointer = self.address(body, type, address)
            values.append(body.value("OpLoad", module.type(type), pointer, "MemoryAccess.Aligned", 8))
        return [], values

    def _push_constants(self, body: Body, types: list[Type]) -> list[Id]:
        if not types:
            return []
        module, block, storage = self.module, Id("Parameters"), "StorageClass.PushConstant"
        members = [module.type(type) for type in types]
        module.globals.append(Instruction("OpTypeStruct", [*members], block))
        module.decorate(block, "Decoration.Block")
        variable = module.variable(block, storage, "parameters")
        values = []
        for slot, member in enumerate(members):
            module.decorations.append(Instruction("OpMemberDecorate", [block, slot, "Decoration.Offset", 8 * slot]))
            pointer = body.value("OpAccessChain", module.pointer(member, storage), variable, module.word(slot))
            values.append(body.value("OpLoad", member, pointer))
        return values

    def keep_exact(self, result: Id) -> None:
        self.module.decorate(result, "Decoration.NoContraction")

    def address(self, body: Body, type: Type, address: Id) -> Id:
        if type is I8:
            self.module.require("Capability.StorageBuffer8BitAccess", b"SPV_KHR_8bit_storage")
        elif type is I16:
            self.module.require("Capability.StorageBuffer16BitAccess")
        return super().address(body, type, address)

    def finish(self, entry: Id, name: str) -> None:
        module = self.module
        widths = [each.operands[0] for each in module.globals if each.op == "OpTypeFloat"]
        if widths:  # otherwise a driver may take it that no value is a NaN or an infinity
            module.require("Capability.SignedZeroInfNanPreserve", b"SPV_KHR_float_controls")
        modes: list[list[Operand]] = [["ExecutionMode.SignedZeroInfNanPreserve", width] for width in widths]
        models: list[Operand] = ["AddressingModel.PhysicalStorageBuffer64", "MemoryModel.GLSL450"]
        self._declare(models, "ExecutionModel.GLCompute", entry, name, modes)


class OpenCL(Flavour):
    memory = "StorageClass.CrossWorkgroup"
    index_type = I64
    library = b"OpenCL.std"

    def __init__(self) -> None:
        super().__init__((1, 0))
        self.functions = {
            ops.FABS: "OpenCL.fabs",
            ops.SQRT: "OpenCL.sqrt",
            ops.FMA: "OpenCL.fma",
            ops.FLOOR: "OpenCL.floor",
            ops.CEIL: "OpenCL.ceil",
            ops.FTRUNC: "OpenCL.trunc",
            ops.ROUNDEVEN: "OpenCL.rint",
        }
        self.module.require("Capability.Addresses")
        self.module.require("Capability.Kernel")

    def entry_parameters(self, function: Function, body: Body) -> tuple[list[Instruction], list[Id]]:
        module, formals, values = self.module, [], []
        for argument in function.arguments:
            formal, type = Id(argument.name), module.type(argument.type)
            is_buffer = isinstance(argument.type, PointerType)
            declared = module.pointer(module.type(I32), self.memory) if is_buffer else type
            formals.append(Instruction("OpFunctionParameter", [], formal, declared))
            values.append(body.value("OpConvertPtrToU", type, formal) if is_buffer else formal)
        return formals, values

    def finish(self, entry: Id, name: str) -> None:
        models: list[Operand] = ["AddressingModel.Physical64", "MemoryModel.OpenCL"]
        self._declare(models, "ExecutionModel.Kernel", entry, name, [["ExecutionMode.ContractionOff"]])
