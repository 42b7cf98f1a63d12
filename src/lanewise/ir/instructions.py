"""Instructions, and the blocks, functions and modules that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from lanewise.ir import ops
from lanewise.ir.flags import VOLATILE
from lanewise.ir.ops import Op
from lanewise.ir.types import Type
from lanewise.ir.values import Argument, Global, GlobalVariable, Local, Value

if TYPE_CHECKING:
    from lanewise.ir.annotations import DebugRecord, LoopHints, Verbatim

_ids = count()


class Location(NamedTuple):
    """A place in the user's source."""

    file: str
    line: int
    column: int = 0
    function: str = ""
    # What LLVM text said of the place. It is held here so that passes carry it along.
    debug: str = ""  # an instruction's `!dbg` node
    hints: LoopHints | None = None  # a loop's `!llvm.loop` node


class Site(NamedTuple):
    """What a failed check raises. `message` is a `str.format` template over the values that the check holds."""

    exception: str
    message: str


class Instr(Local):
    """One instruction. Change `operands` only through its methods, which keep the users in step."""

    __slots__ = (
        *("id", "op", "operands", "targets", "flags", "attr", "weights", "metadata", "loc"),
        *("block", "_previous", "_next"),
    )

    block: Block  # set while it is placed

    def __init__(
        self,
        op: Op,
        type: Type,
        operands: Iterable[Value] = (),
        attr: Any = None,
        flags: int = 0,
        targets: Iterable[Block] = (),
        loc: Location | None = None,
        name: str = "",
    ) -> None:
        self.type = type
        self.name = name
        self.users = {}
        self.id = next(_ids)  # grows with age; never printed
        self.op = op
        self.operands = list(operands)
        self.targets = list(targets)
        self.flags = flags
        self.attr = attr  # hashable; the op table says what it holds
        self.weights: tuple[int, ...] | None = None  # of a branch, switch or select
        self.metadata: dict[str, str] | None = None  # LLVM text by kind: {"tbaa": "!7"}
        self.loc = loc
        self._previous: Instr | None = None
        self._next: Instr | None = None
        for operand in self.operands:
            self._use(operand)

    def __repr__(self) -> str:
        return f"<{self.op.name} %{self.name or self.id}>"

    def _use(self, value: Value) -> None:
        if isinstance(value, Local):
            value.users[self] = value.users.get(self, 0) + 1

    def _release(self, value: Value) -> None:
        if isinstance(value, Local):
            if value.users[self] == 1:
                del value.users[self]
            else:
                value.users[self] -= 1

    def set_operand(self, index: int, value: Value) -> None:
        self._release(self.operands[index])
        self.operands[index] = value
        self._use(value)

    def set_operands(self, values: Iterable[Value]) -> None:
        old, self.operands = self.operands, list(values)
        for value in old:
            self._release(value)
        for value in self.operands:
            self._use(value)

    def replace_operand(self, old: Value, new: Value) -> None:
        for index, operand in enumerate(self.operands):
            if operand is old:
                self.set_operand(index, new)

    def add_incoming(self, value: Value, predecessor: Block) -> None:
        """A phi has one entry for each predecessor, however many edges come from it; the printer repeats it."""
        self.operands.append(value)
        self.targets.append(predecessor)
        self._use(value)

    def incoming(self, predecessor: Block) -> Value:
        return self.operands[self.targets.index(predecessor)]

    def remove_incoming(self, predecessor: Block) -> Value:
        index = self.targets.index(predecessor)
        del self.targets[index]
        value = self.operands.pop(index)
        self._release(value)
        return value

    @property
    def callee(self) -> Function | None:
        """The function that a direct call names."""
        target = self.operands[0] if self.op is ops.CALL else None
        return target if isinstance(target, Function) else None

    @property
    def writes(self) -> bool:
        """Whether it may change memory or have another effect, a failed check aside."""
        callee = self.callee
        return callee.writes if callee else self.op.writes or bool(self.flags & VOLATILE)

    @property
    def reads(self) -> bool:
        callee = self.callee
        return callee.reads if callee else self.op.reads

    def detach(self) -> None:
        """Takes it out of its block, to be placed elsewhere."""
        self.block._unlink(self)
        del self.block

    def erase(self) -> None:
        self.detach()
        self.set_operands(())

    def replace_with(self, value: Value) -> None:
        self.replace_uses(value)
        self.erase()

    @property
    def is_placed(self) -> bool:
        return hasattr(self, "block")


class Block:
    """Phis, a body and a terminator, held apart. The body is a linked list, so that edits take constant time."""

    __slots__ = ("_first", "_last", "function", "name", "origin", "phis", "predecessors", "terminator")

    terminator: Instr  # unset until the block is finished

    def __init__(self, function: Function, name: str = "") -> None:
        self.function = function
        self.name = name
        self.phis: list[Instr] = []
        self.predecessors: dict[Block, int] = {}  # with the number of edges from each
        self.origin: Location | None = None  # the source loop whose header this is
        self._first: Instr | None = None
        self._last: Instr | None = None

    def __repr__(self) -> str:
        return f"<block {self.name}>"

    @property
    def body(self) -> list[Instr]:
        """A snapshot, so the block may be edited while it is walked."""
        body = []
        instr = self._first
        while instr is not None:
            body.append(instr)
            instr = instr._next
        return body

    @property
    def instructions(self) -> list[Instr]:
        return [*self.phis, *self.body, self.terminator]

    @property
    def is_empty(self) -> bool:
        return self._first is None

    @property
    def is_finished(self) -> bool:
        return hasattr(self, "terminator")

    @property
    def successors(self) -> list[Block]:
        return self.terminator.targets

    def insert(self, instr: Instr, before: Instr | None = None) -> Instr:
        """Places `instr` in the part of the block that its op belongs to; in the body, last or ahead of `before`."""
        instr.block = self
        if instr.op is ops.PHI:
            self.phis.append(instr)
        elif instr.op.is_terminator:
            self.terminator = instr
            for target in instr.targets:
                target._count_edge(self, 1)
        else:
            following = None if before is None or before.op.is_terminator else before
            previous = self._last if following is None else following._previous
            self._link(previous, instr)
            self._link(instr, following)
        return instr

    def retarget(self, old: Block, new: Block) -> None:
        """Sends this block's edges to `old` to `new` instead. Phis are left to the caller."""
        for index, target in enumerate(self.successors):
            if target is old:
                self.successors[index] = new
                old._count_edge(self, -1)
                new._count_edge(self, 1)

    def rename_predecessor(self, old: Block, new: Block) -> None:
        """Makes the phis take from `new` what they took from `old`."""
        for phi in self.phis:
            phi.targets[phi.targets.index(old)] = new

    def _count_edge(self, source: Block, change: int) -> None:
        edges = self.predecessors.get(source, 0) + change
        if edges:
            self.predecessors[source] = edges
        else:
            del self.predecessors[source]

    def _link(self, first: Instr | None, second: Instr | None) -> None:
        if first is None:
            self._first = second
        else:
            first._next = second
        if second is None:
            self._last = first
        else:
            second._previous = first

    def _unlink(self, instr: Instr) -> None:
        if instr.op is ops.PHI:
            self.phis.remove(instr)
        elif instr.op.is_terminator:
            del self.terminator
            for target in instr.targets:
                target._count_edge(self, -1)
        else:
            self._link(instr._previous, instr._next)


class Function(Global):
    """A function; one without blocks is a declaration. The first block is the entry."""

    __slots__ = (
        *("arguments", "return_type", "is_variadic", "blocks", "module", "linkage", "attributes", "reads", "writes"),
        *("qualifiers", "placement", "trailer", "metadata", "debug_records", "verbatim"),
    )

    def __init__(self, name: str, return_type: Type, arguments: Sequence[Argument], is_variadic: bool = False) -> None:
        super().__init__(name)
        self.return_type = return_type
        self.arguments = list(arguments)
        self.is_variadic = is_variadic
        self.blocks: list[Block] = []
        self.linkage = "external"
        self.attributes: dict[str, str | None] = {}  # by LLVM's spelling: {"cold": None, '"target-cpu"': '"haswell"'}
        # What a call may do. One that neither reads nor writes always returns, as `sin` does.
        self.reads = True
        self.writes = True
        self.module: Module | None = None
        # The rest is LLVM text that is carried from the parser to the printer.
        self.qualifiers = ""  # ahead of the return type: `dso_local fastcc noundef`
        self.placement = ""  # ahead of the attributes: `unnamed_addr`
        self.trailer = ""  # after them: `comdat align 2`
        self.metadata: dict[str, str] = {}
        self.debug_records: dict[Instr, list[DebugRecord]] = {}  # by the instruction that they stand ahead of
        self.verbatim: Verbatim | None = None

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def add_block(self, name: str = "") -> Block:
        block = Block(self, name)
        self.blocks.append(block)
        return block

    def instructions(self) -> Iterator[Instr]:
        for block in self.blocks:
            yield from block.instructions


class Module:
    __slots__ = (
        *("functions", "variables", "triple", "data_layout"),
        *("preamble", "other_globals", "named_metadata", "numbered"),
    )

    def __init__(self) -> None:
        self.functions: dict[str, Function] = {}
        self.variables: dict[str, GlobalVariable] = {}
        self.triple = ""
        self.data_layout = ""
        # The rest is LLVM text that is carried from the parser to the printer.
        self.preamble: list[str] = []  # the source's name, named types, comdats, assembly
        self.other_globals: list[str] = []  # aliases and the like
        self.named_metadata: list[str] = []
        self.numbered: dict[str, str] = {}  # attribute groups and metadata nodes: {"#0": "{ cold }", "!3": "!{}"}

    def add(self, function: Function) -> Function:
        function.module = self
        self.functions[function.name] = function
        return function

    def declare(self, name: str, return_type: Type, parameters: Sequence[Type], pure: bool = False) -> Function:
        """The function of this name, declared now if it is new."""
        if name not in self.functions:
            function = self.add(Function(name, return_type, [Argument(type) for type in parameters]))
            function.reads = function.writes = not pure
        return self.functions[name]
