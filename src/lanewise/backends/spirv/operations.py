"""One step of legalized IR as SPIR-V instructions."""

from __future__ import annotations

from collections.abc import Callable

from lanewise.analysis.regions import Step
from lanewise.backends.refusal import uncallable_on_gpu, unsupported
from lanewise.backends.spirv.body import Body
from lanewise.backends.spirv.flavours import INPUTS, Flavour
from lanewise.backends.spirv.memory import BY_FIELDS, Variable
from lanewise.backends.spirv.module import Id, Instruction, Operand
from lanewise.backends.spirv.numbers import ENUMERANTS
from lanewise.ir import ops
from lanewise.ir.flags import CONTRACT, REASSOC
from lanewise.ir.instructions import Function, Instr
from lanewise.ir.types import I1, I32, I64, Type
from lanewise.ir.values import FALSE, TRUE, const_int
from lanewise.targets import gpu

_PLAIN = {
    ops.ADD: "OpIAdd",
    ops.SUB: "OpISub",
    ops.MUL: "OpIMul",
    ops.UDIV: "OpUDiv",
    ops.SDIV: "OpSDiv",
    ops.UREM: "OpUMod",
    ops.AND: "OpBitwiseAnd",
    ops.OR: "OpBitwiseOr",
    ops.XOR: "OpBitwiseXor",
    ops.SHL: "OpShiftLeftLogical",
    ops.LSHR: "OpShiftRightLogical",
    ops.ASHR: "OpShiftRightArithmetic",
    ops.FNEG: "OpFNegate",
    ops.FADD: "OpFAdd",
    ops.FSUB: "OpFSub",
    ops.FMUL: "OpFMul",
    ops.FDIV: "OpFDiv",
    ops.TRUNC: "OpUConvert",
    ops.ZEXT: "OpUConvert",
    ops.SEXT: "OpSConvert",
    ops.BITCAST: "OpBitcast",
    ops.FPTRUNC: "OpFConvert",
    ops.FPEXT: "OpFConvert",
    ops.FPTOUI: "OpConvertFToU",
    ops.FPTOSI: "OpConvertFToS",
    ops.UITOFP: "OpConvertUToF",
    ops.SITOFP: "OpConvertSToF",
    ops.SELECT: "OpSelect",
    ops.PTRTOINT: "OpUConvert",
    ops.INTTOPTR: "OpUConvert",
    ops.ADDRSPACECAST: "OpUConvert",
}
# Conversions count too, or Mesa takes a round trip through a narrower type to change nothing.
_ROUNDING = (
    ops.FADD,
    ops.FSUB,
    ops.FMUL,
    ops.FDIV,
    ops.FPTRUNC,
    ops.FPEXT,
    ops.SITOFP,
    ops.UITOFP,
    ops.FPTOSI,
    ops.FPTOUI,
)
_LOGICAL = {ops.AND: "OpLogicalAnd", ops.OR: "OpLogicalOr", ops.XOR: "OpLogicalNotEqual"}
_INTEGER_TESTS = {
    "eq": "OpIEqual",
    "slt": "OpSLessThan",
    "sle": "OpSLessThanEqual",
    "sgt": "OpSGreaterThan",
    "sge": "OpSGreaterThanEqual",
    "ne": "OpINotEqual",
    "ult": "OpULessThan",
    "ule": "OpULessThanEqual",
    "ugt": "OpUGreaterThan",
    "uge": "OpUGreaterThanEqual",
}
_FLOAT_TESTS = {
    "oeq": "OpFOrdEqual",
    "olt": "OpFOrdLessThan",
    "ole": "OpFOrdLessThanEqual",
    "ogt": "OpFOrdGreaterThan",
    "oge": "OpFOrdGreaterThanEqual",
    "one": "OpFOrdNotEqual",
    "ueq": "OpFUnordEqual",
    "ult": "OpFUnordLessThan",
    "ule": "OpFUnordLessThanEqual",
    "ugt": "OpFUnordGreaterThan",
    "uge": "OpFUnordGreaterThanEqual",
    "une": "OpFUnordNotEqual",
}
_ATOMICS = {
    "add": "OpAtomicIAdd",
    "sub": "OpAtomicISub",
    "and": "OpAtomicAnd",
    "or": "OpAtomicOr",
    "xor": "OpAtomicXor",
    "min": "OpAtomicSMin",
    "max": "OpAtomicSMax",
    "umin": "OpAtomicUMin",
    "umax": "OpAtomicUMax",
    "xchg": "OpAtomicExchange",
}


class Operations:
    def __init__(
        self, flavour: Flavour, body: Body, variables: dict[Instr, Variable], callee: Callable[[Function], Id]
    ) -> None:
        self._flavour, self._module, self._body = flavour, flavour.module, body
        self._variables, self._callee = variables, callee
        self._declared: dict[Variable, Id] = {}

    def emit(self, step: Step, operands: list[Id]) -> Id | None:
        """A call's `operands` leave out the callee."""
        op, body, type = step.op, self._body, self._module.type(step.type)
        if op.is_cast and self._module.type(step.operands[0].type) is type:
            return operands[0]
        if step.type is I1 and op is ops.XOR and step.operands[1] is TRUE:
            return body.value("OpLogicalNot", type, operands[0])
        if op in _PLAIN:
            name = _LOGICAL[op] if step.type is I1 and op in _LOGICAL else _PLAIN[op]
            result = body.value(name, type, *operands, hint=step.source.name if step.is_copy else "")
            if op in _ROUNDING and not step.flags & (CONTRACT | REASSOC):
                self._flavour.keep_exact(result)
            return result
        if op in self._flavour.functions:
            return self._flavour.call_library(body, op, type, operands)
        match op:
            case ops.ICMP:
                return body.value(_INTEGER_TESTS[step.attr], type, *operands)
            case ops.FCMP:
                return self._compare_floats(step.attr, operands)
            case ops.EXTRACTVALUE:
                return body.value("OpCompositeExtract", type, *operands, *step.attr)
            case ops.INSERTVALUE:
                return body.value("OpCompositeInsert", type, *operands[::-1], *step.attr)
            case ops.ALLOCA:
                return self._module.constant(const_int(I64, 0))
            case ops.LOAD | ops.STORE:
                return self._access(step, operands)
            case ops.ATOMIC_RMW if step.type is I32 and step.attr[1] == "monotonic" and step.attr[2] in _ATOMICS:
                pointer = self._flavour.address(body, I32, operands[0])
                scope, relaxed = self._module.word("Scope.Device"), self._module.word("MemorySemantics.Relaxed")
                return body.value(_ATOMICS[step.attr[2]], type, pointer, scope, relaxed, operands[1])
            case ops.CALL:
                return self._call(step, operands)
        fix = "use a relaxed, 32-bit integer update" if op is ops.ATOMIC_RMW else None
        raise unsupported(step.source, f"the SPIR-V back end can't compile this `{op.name}`", fix)

    def _compare_floats(self, predicate: str, operands: list[Id]) -> Id:
        body, truth = self._body, self._module.type(I1)
        if predicate in _FLOAT_TESTS:
            return body.value(_FLOAT_TESTS[predicate], truth, *operands)
        if predicate in ("true", "false"):
            return self._module.constant(TRUE if predicate == "true" else FALSE)
        unordered = body.value("OpLogicalOr", truth, *(body.value("OpIsNan", truth, each) for each in operands))
        return unordered if predicate == "uno" else body.value("OpLogicalNot", truth, unordered)

    def _access(self, step: Step, operands: list[Id]) -> Id | None:
        module, body = self._module, self._body
        type = step.type if step.op is ops.LOAD else step.operands[0].type
        variable = self._variables.get(step.source)
        if not type.bits:
            raise unsupported(step.source, f"the SPIR-V back end can't load or store a whole {type}", BY_FIELDS)
        held = variable.type.element if variable else type
        pointer = self._item(variable, operands[-1]) if variable else self._flavour.address(body, type, operands[-1])
        alignment: list[Operand] = [] if variable else ["MemoryAccess.Aligned", type.bits // 8]
        if step.op is ops.LOAD:
            return self._reinterpret(body.value("OpLoad", module.type(held), pointer, *alignment), held, type)
        body.add("OpStore", pointer, self._reinterpret(operands[0], type, held), *alignment)
        return None

    def _reinterpret(self, value: Id, given: Type, wanted: Type) -> Id:
        type = self._module.type(wanted)
        return value if self._module.type(given) is type else self._body.value("OpBitcast", type, value)

    def _item(self, variable: Variable, offset: Id) -> Id:
        module, body, element = self._module, self._body, variable.type.element
        storage = "StorageClass.Workgroup" if variable.is_shared else "StorageClass.Function"
        if variable not in self._declared:
            self._declared[variable] = self._declare(variable, storage)
        word = module.type(I32)
        index = body.value("OpUDiv", word, body.value("OpUConvert", word, offset), module.word(element.bits // 8))
        pointer = module.pointer(module.type(element), storage)
        return body.value("OpAccessChain", pointer, self._declared[variable], index)

    def _declare(self, variable: Variable, storage: str) -> Id:
        module, name = self._module, getattr(variable.source, "name", "") or "local"
        type = module.type(variable.type)
        if variable.is_shared:
            return module.variable(type, storage, name)
        result, initializer = Id(name), [module.constant(variable.initializer)] if variable.initializer else []
        declaration = Instruction("OpVariable", [storage, *initializer], result, module.pointer(type, storage))
        self._body.variables.append(declaration)
        return result

    def _call(self, step: Step, operands: list[Id]) -> Id | None:
        module, body, callee = self._module, self._body, step.source.callee
        if callee and callee.blocks:
            return body.value("OpFunctionCall", module.type(step.type), self._callee(callee), *operands)
        name = callee.name if callee else ""
        if name in INPUTS:
            return self._flavour.read_input(body, name)
        if name == gpu.SHUFFLE:
            module.require("Capability.GroupNonUniformShuffle")
            return body.value("OpGroupNonUniformShuffleXor", module.type(I32), module.word("Scope.Subgroup"), *operands)
        if name == gpu.BARRIER:
            semantics = ENUMERANTS["MemorySemantics.AcquireRelease"] | ENUMERANTS["MemorySemantics.WorkgroupMemory"]
            body.add("OpControlBarrier", *[module.word("Scope.Workgroup")] * 2, module.word(semantics))
            return None
        raise uncallable_on_gpu(step.source)
