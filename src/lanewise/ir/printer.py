"""Writes IR as LLVM text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from lanewise.ir import flags, ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr, Module
from lanewise.ir.intrinsics import ADDRESS_OPERAND, intrinsic_name
from lanewise.ir.numbering import Numbering
from lanewise.ir.spelling import attribute_group, constant_text, flag_words, global_name, identifier, quote
from lanewise.ir.types import VOID, FloatType, PointerType, Type
from lanewise.ir.values import Argument, Constant, GlobalVariable, Local, Value

if TYPE_CHECKING:
    from lanewise.ir.annotations import CallSite

_LONGEST_NAME = 1000  # LLVM refuses a local name of more than 1024 bytes


def print_module(module: Module) -> str:
    """The module, with a declaration for each function and op that it calls."""
    numbering = Numbering(module.numbered)
    declarations: dict[str, str] = {}
    functions = [_FunctionPrinter(each, numbering, declarations).text() for each in module.functions.values()]
    target = {"datalayout": module.data_layout, "triple": module.triple}
    sections = [
        [f"target {key} = {quote(value)}" for key, value in target.items() if value] + module.preamble,
        [*map(_variable_text, module.variables.values()), *module.other_globals],
        *([function] for function in functions),
        [text for name, text in declarations.items() if name not in module.functions],
        module.named_metadata,
    ]
    text = "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"
    return text + numbering.definitions(text)


def print_function(function: Function) -> str:
    """The function alone, with its attributes and weights written in place."""
    return _FunctionPrinter(function, None, {}).text() + "\n"


def print_instruction(instr: Instr) -> str:
    """One placed instruction, for a message. It takes as long as naming the whole function."""
    return _FunctionPrinter(instr.block.function, None, {}).line(instr)


def local_names(function: Function) -> dict[Local | Block, str]:
    """The text of each argument, block and result: its own name made unique, or else LLVM's number for it."""
    names: dict[Local | Block, str] = {}
    taken: dict[str, int] = {}  # with the last suffix that was tried on each
    number = 0
    items: list[Local | Block] = [*function.arguments]
    for block in function.blocks:
        items.append(block)
        items += [instr for instr in _instructions(block) if instr.type is not VOID]
    for item in items:
        name = stem = item.name[:_LONGEST_NAME]
        if not name:
            names[item] = f"%{number}"
            number += 1
            continue
        while name in taken:
            taken[stem] += 1
            name = f"{stem}.{taken[stem]}"
        taken[name] = 0
        names[item] = "%" + identifier(name)
    return names


def _instructions(block: Block) -> list[Instr]:
    """A block may be unfinished when it is dumped."""
    return block.instructions if block.is_finished else block.phis + block.body


def _words(*words: str) -> str:
    return " ".join(filter(None, words))


def _variable_text(variable: GlobalVariable) -> str:
    if variable.text:
        return variable.text
    initializer = constant_text(variable.initializer) if variable.initializer else ""
    linkage = "" if initializer and variable.linkage == "external" else variable.linkage
    kind = "constant" if variable.is_constant else "global"
    text = _words(global_name(variable.name), "=", linkage, kind, variable.content_type.text, initializer)
    return f"{text}, align {variable.alignment}" if variable.alignment else text


def _parameter_text(argument: Argument) -> str:
    type = argument.type
    words = [type.text, "noalias" if argument.noalias else "", *argument.attributes]
    if argument.range and argument.range[1] - argument.range[0] + 1 < 1 << type.bits:
        low, high = argument.range
        stop = high + 1 if high + 1 < 1 << (type.bits - 1) else -(high + 1)
        words.append(f"range({type.scalar.text} {low}, {stop})")
    return _words(*words)


def _function_attributes(function: Function) -> list[str]:
    words = [key if value is None else f"{key}={value}" for key, value in function.attributes.items()]
    says_effects = any(word.startswith(("memory(", "readnone", "readonly")) for word in words)
    if not function.writes and not says_effects and not function.name.startswith("llvm."):
        promises = ("nounwind", "willreturn", "memory(read)" if function.reads else "memory(none)")
        words += [word for word in promises if word not in words]
    return words


def _weights_text(weights: Sequence[int]) -> str:
    shift = max(max(weights).bit_length() - 32, 0)
    scaled = (max(weight >> shift, 1) if weight else 0 for weight in weights)
    return '!{!"branch_weights", ' + ", ".join(f"i32 {weight}" for weight in scaled) + "}"


class _FunctionPrinter:
    def __init__(self, function: Function, numbering: Numbering | None, declarations: dict[str, str]) -> None:
        self.function = function
        self.numbering = numbering
        self.declarations = declarations
        self.names: dict[Value | Block, str] = {}
        if function.blocks:
            self.names.update(local_names(function).items())
        self.loop_nodes: dict[Block, str] = {}  # by latch

    def text(self) -> str:
        function = self.function
        if function.verbatim:
            return function.verbatim.text
        if not function.blocks:
            return self._header(False)
        self._find_hinted_latches()
        lines = [self._header(True) + " {"]
        for block in function.blocks:
            if block is not function.entry:
                lines.append("")
            if block.name or block is not function.entry:
                lines.append(self.names[block][1:] + ":")
            for instr in _instructions(block):
                if instr in function.debug_records:
                    lines += self._debug_records(instr)
                lines.append("  " + self.line(instr))
        lines.append("}")
        return "\n".join(lines)

    def line(self, instr: Instr) -> str:
        result = "" if instr.type is VOID else self.names[instr] + " = "
        return result + self._instruction(instr) + self._attachments(instr)

    def _header(self, is_definition: bool) -> str:
        function = self.function
        parameters = [_words(_parameter_text(each), self.names.get(each, "")) for each in function.arguments]
        if function.is_variadic:
            parameters.append("...")
        signature = _words(
            "" if function.linkage == "external" else function.linkage,
            function.qualifiers,
            function.return_type.text,
            f"{global_name(function.name)}({', '.join(parameters)})",
            function.placement,
            self._attribute_group(_function_attributes(function)),
            function.trailer,
        )
        metadata = " ".join(f"!{kind} {node}" for kind, node in function.metadata.items())
        return _words("define", signature, metadata) if is_definition else _words("declare", metadata, signature)

    def _attribute_group(self, attributes: Sequence[str]) -> str:
        if attributes and self.numbering:
            return self.numbering.shared("#", attribute_group(attributes))
        return " ".join(attributes)

    def _value(self, value: Value) -> str:
        text = self.names.get(value)
        if text is None:
            text = self.names[value] = constant_text(value) if isinstance(value, Constant) else "<badref>"
            if isinstance(value, Function) and not value.blocks and value.name not in self.declarations:
                self.declarations[value.name] = _FunctionPrinter(value, self.numbering, {}).text()
        return text

    def _typed(self, values: Iterable[Value]) -> str:
        return ", ".join([f"{value.type.text} {self._value(value)}" for value in values])

    def _label(self, block: Block) -> str:
        return self.names.get(block, "<badref>")

    def _instruction(self, instr: Instr) -> str:
        op, operands, attr = instr.op, instr.operands, instr.attr
        if op.is_call:
            return self._intrinsic(instr)
        if op.is_terminator:
            return self._terminator(instr)
        if op is ops.CALL:
            return self._call(instr)
        head = op.name + flag_words(instr.flags)
        if op.reads or op.writes:
            return self._access(instr, head)
        if op.is_cast:
            return f"{head} {self._typed(operands)} to {instr.type.text}"
        if op is ops.PHI:
            entries = []
            for value, source in zip(operands, instr.targets, strict=True):
                entries += [f"[ {self._value(value)}, {self._label(source)} ]"] * instr.block.predecessors.get(
                    source, 1
                )
            return f"{head} {instr.type.text} {', '.join(entries)}"
        if op is ops.GEP:
            return f"{head} {attr.text}, {self._typed(operands)}"
        if op is ops.ALLOCA:
            return self._alloca(instr)
        if op is ops.SHUFFLEVECTOR:
            lanes = ", ".join("i32 poison" if lane < 0 else f"i32 {lane}" for lane in attr)
            mask = f"<{lanes}>" if any(attr) else "zeroinitializer"
            return f"{head} {self._typed(operands)}, <{len(attr)} x i32> {mask}"
        if op is ops.EXTRACTVALUE or op is ops.INSERTVALUE:
            return f"{head} {self._typed(operands)}, {', '.join(map(str, attr))}"
        if op.lanewise and len(operands) == 2:
            head = f"{head} {attr}" if op is ops.ICMP or op is ops.FCMP else head
            return f"{head} {operands[0].type.text} {self._value(operands[0])}, {self._value(operands[1])}"
        return f"{head} {self._typed(operands)}"

    def _alloca(self, instr: Instr) -> str:
        type, alignment = instr.attr
        count = f", {self._typed(instr.operands)}" if instr.operands else ""
        space = instr.type.address_space if isinstance(instr.type, PointerType) else 0
        return f"alloca {type.text}{count}, align {alignment}" + (f", addrspace({space})" if space else "")

    def _access(self, instr: Instr, head: str) -> str:
        op, operands = instr.op, self._typed(instr.operands)
        if op is ops.LOAD or op is ops.ATOMIC_LOAD:
            operands = f"{instr.type.text}, {operands}"
        if op is ops.LOAD or op is ops.STORE:
            return f"{head} {operands}, align {instr.attr}"
        alignment, *orderings = instr.attr
        if op is ops.ATOMIC_RMW:
            head += " " + orderings.pop()
        return f"{head} {operands} {' '.join(orderings)}, align {alignment}"

    def _terminator(self, instr: Instr) -> str:
        op, operands = instr.op, instr.operands
        labels = [f"label {self._label(target)}" for target in instr.targets]
        if op is ops.JUMP:
            return f"br {labels[0]}"
        if op is ops.BRANCH:
            return f"br {self._typed(operands)}, {labels[0]}, {labels[1]}"
        if op is ops.SWITCH:
            cases = zip(operands[1:], labels[1:], strict=True)
            rows = "".join(f"    {self._typed([case])}, {label}\n" for case, label in cases)
            return f"switch {self._typed(operands[:1])}, {labels[0]} [\n{rows}  ]"
        return f"ret {self._typed(operands) or 'void'}" if op is ops.RET else op.name

    def _intrinsic(self, instr: Instr) -> str:
        op, result = instr.op, instr.type.text
        types = tuple(operand.type for operand in instr.operands)
        name = intrinsic_name(op, instr.type, types)
        if name not in self.declarations:
            self.declarations[name] = f"declare {result} @{name}({', '.join(type.text for type in types)})"
        arguments = [f"{value.type.text} {self._value(value)}" for value in instr.operands]
        if op in ADDRESS_OPERAND and instr.attr:
            address = instr.operands[ADDRESS_OPERAND[op]]
            arguments[ADDRESS_OPERAND[op]] = f"{address.type.text} align {instr.attr} {self._value(address)}"
        text = f"call{_fast_math(instr)} {result} @{name}({', '.join(arguments)})"
        if instr.flags & flags.STRICTFP or "strictfp" in self.function.attributes:
            text += " strictfp"
        if instr.flags & flags.INBOUNDS:
            text += ' "inbounds"'
        if op.checks:
            text += f' "raises"={quote(instr.attr.exception)} "message"={quote(instr.attr.message)}'
        return text

    def _call(self, instr: Instr) -> str:
        target, *operands = instr.operands
        site: CallSite | None = instr.attr
        if site is None:
            callee = instr.callee
            fixed = [each.type for each in callee.arguments] if callee and callee.is_variadic else None
            return f"call{_fast_math(instr)} {_call_type(instr, fixed)} {self._value(target)}({self._typed(operands)})"
        remaining = iter(operands)
        arguments = [
            _words(value.type.text, *attributes, self._value(value))
            for attributes, value in zip(site.argument_attributes, remaining, strict=False)
        ]
        bundles = [f"{tag}({self._typed([next(remaining) for _ in range(count)])})" for tag, count in site.bundles]
        return _words(
            site.marker,
            "call" + _fast_math(instr),
            site.qualifiers,
            _call_type(instr, site.fixed_parameters),
            f"{self._value(target)}({', '.join(arguments)})",
            self._attribute_group(site.attributes),
            f"[ {', '.join(bundles)} ]" if bundles else "",
        )

    def _attachments(self, instr: Instr) -> str:
        text = ""
        if subprogram := self.function.metadata.get("dbg"):
            if instr.loc and instr.loc.debug and instr.loc.function == self.function.name:
                text += f", !dbg {instr.loc.debug}"
            elif instr.op is ops.CALL:  # LLVM insists on a location for any call that it might inline
                text += f", !dbg !DILocation(line: 0, scope: {subprogram})"
        if instr.weights and instr.op is not ops.JUMP:
            node = _weights_text(instr.weights)
            text += f", !prof {self.numbering.shared('!', node) if self.numbering else node}"
        if instr.metadata:
            text += "".join(f", !{kind} {node}" for kind, node in instr.metadata.items())
        if instr.op.is_terminator and instr.block in self.loop_nodes:
            text += f", !llvm.loop {self.loop_nodes[instr.block]}"
        return text

    def _find_hinted_latches(self) -> None:
        """Passes keep a loop's hints on its header, but LLVM wants them on its back edges."""
        if not self.numbering or not any(block.origin and block.origin.hints for block in self.function.blocks):
            return
        dominators = Dominators(self.function)
        for header in dominators.order:
            if (origin := header.origin) and origin.hints:
                is_inlined = origin.function != self.function.name  # its source locations have another scope
                node = self.numbering.loop([text for name, text in origin.hints.properties if name or not is_inlined])
                for source in header.predecessors:
                    if source in dominators.position and dominators.dominates(header, source):
                        self.loop_nodes[source] = node

    def _debug_records(self, instr: Instr) -> list[str]:
        def text(piece: str | Value) -> str:
            return piece if isinstance(piece, str) else self.names.get(piece, "poison")

        return ["    " + "".join(map(text, record.pieces)) for record in self.function.debug_records[instr]]


def _fast_math(call: Instr) -> str:
    """LLVM takes fast-math flags only on a call that gives floats."""
    return flag_words(call.flags & flags.FAST) if isinstance(call.type.scalar, FloatType) else ""


def _call_type(call: Instr, fixed_parameters: Sequence[Type] | None) -> str:
    if fixed_parameters is None:
        return call.type.text
    return f"{call.type.text} ({', '.join([*(type.text for type in fixed_parameters), '...'])})"
