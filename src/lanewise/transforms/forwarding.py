"""The memory half of value numbering: loads whose value is known, and stores that change nothing."""

from __future__ import annotations

from lanewise.analysis.alias import Aliases, accessed_type, address_of
from lanewise.analysis.loops import Loop, Loops
from lanewise.ir import ops
from lanewise.ir.dominators import Dominators
from lanewise.ir.instructions import Block, Function, Instr
from lanewise.ir.values import Value
from lanewise.transforms.edges import merge_into, merge_values

# Limits that keep the pass linear.
_MOST_ADDRESSES = 48
_MOST_WRITERS = 64

# For each address, the access that showed its content, or those of each predecessor of a block if they differ.
_Contents = dict[Value, "Instr | _Merge"]


def _content(access: Instr) -> Value:
    return access.operands[0] if access.op is ops.STORE else access


class _Merge:
    """A content that takes a phi, which is made only if a load asks for it."""

    __slots__ = ("accesses", "block", "value")

    def __init__(self, block: Block, accesses: list[Instr]) -> None:
        self.block = block
        self.accesses = accesses
        self.value: Value | None = None

    def materialize(self) -> Value:
        if self.value is None:
            incoming = zip(map(_content, self.accesses), self.block.predecessors, strict=True)
            self.value = merge_values(self.block, list(incoming))
        return self.value


def _witness(known: Instr | _Merge) -> Instr:
    return known.accesses[0] if isinstance(known, _Merge) else known


class Forwarding:
    """Is shown each block, after its forward predecessors, and then each of its instructions that is not pure."""

    __slots__ = ("_aliases", "_contents", "_dominators", "_left_by", "_loops", "_unread")

    def __init__(self, function: Function, dominators: Dominators, loops: Loops) -> None:
        self._aliases = Aliases(function)
        self._dominators = dominators
        self._loops = loops
        self._left_by: dict[Block, _Contents] = {}
        self._contents: _Contents = {}
        self._unread: dict[Value, Instr] = {}  # this block's stores that nothing can have seen yet

    def enter(self, block: Block) -> None:
        loop = self._loops.innermost.get(block)
        if loop and loop.header is block:
            self._contents = self._around(loop)
        else:
            self._contents = self._common(block)
        self._left_by[block] = self._contents
        self._unread = {}

    def _common(self, block: Block) -> _Contents:
        arriving = [self._left_by.get(source, {}) for source in block.predecessors]
        if len(arriving) < 2:
            return dict(*arriving)
        common: _Contents = {}
        for address, first in arriving[0].items():
            known = [contents.get(address) for contents in arriving]
            accesses = [access for access in known if isinstance(access, Instr)]
            if all(other is first for other in known):
                common[address] = first
            elif len(accesses) == len(known) and len(dict.fromkeys(map(accessed_type, accesses))) == 1:
                common[address] = _Merge(block, accesses)
        return common

    def _around(self, loop: Loop) -> _Contents:
        entering = [source for source in loop.header.predecessors if source not in loop.blocks]
        contents = self._left_by.get(entering[0]) if len(entering) == 1 else None
        if not contents:
            return {}
        writers = [instr for block in loop.blocks for instr in block.body if not instr.op.pure and instr.writes]
        return self._surviving(contents, writers) if len(writers) <= _MOST_WRITERS else {}

    def _surviving(self, contents: _Contents, writers: list[Instr]) -> _Contents:
        may_alias = self._aliases.may_alias
        return {
            address: known
            for address, known in contents.items()
            if not any(may_alias(_witness(known), writer) for writer in writers)
        }

    def visit(self, instr: Instr) -> bool:
        """Gives whether it removed an instruction."""
        address = address_of(instr)
        if address and instr.op is ops.LOAD:
            return self._visit_load(instr, address)
        if address and instr.op is ops.STORE:
            return self._visit_store(instr, address)
        self._unread.clear()  # a failed check shows the caller all of memory
        if instr.writes:
            self._clobber(instr)
        return False

    def _visit_load(self, load: Instr, address: Value) -> bool:
        known = self._contents.get(address)
        if known and accessed_type(_witness(known)) is load.type:
            if isinstance(known, _Merge):
                for access in known.accesses:
                    access.metadata = None if access.op is ops.LOAD else access.metadata
                load.replace_with(known.materialize())
            elif known.op is ops.LOAD:
                merge_into(known, load)
            else:
                load.replace_with(_content(known))
            return True
        may_alias = self._aliases.may_alias
        self._unread = {address: store for address, store in self._unread.items() if not may_alias(store, load)}
        self._remember(address, load)
        return False

    def _visit_store(self, store: Instr, address: Value) -> bool:
        known = self._contents.get(address)
        if isinstance(known, Instr) and _content(known) is store.operands[0]:
            store.erase()
            return True
        self._clobber(store)
        self._remember(address, store)
        overwritten = self._unread.pop(address, None)
        if len(self._unread) < _MOST_ADDRESSES:
            self._unread[address] = store
        if overwritten and accessed_type(overwritten) is accessed_type(store):
            overwritten.erase()
            return True
        return False

    def _clobber(self, writer: Instr) -> None:
        self._contents = self._left_by[writer.block] = self._surviving(self._contents, [writer])

    def _remember(self, address: Value, access: Instr) -> None:
        self._contents[address] = access
        if len(self._contents) > _MOST_ADDRESSES:
            del self._contents[next(iter(self._contents))]
