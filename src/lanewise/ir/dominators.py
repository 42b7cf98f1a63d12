"""Block order and the dominator tree. They live here because the verifier needs them."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lanewise.ir.instructions import Block, Function


def reverse_postorder(function: Function, visit: Callable[[list[Block]], Iterator[Block]] = reversed) -> list[Block]:
    """The reachable blocks, each ahead of its successors except along back edges.

    `visit` orders the search among successors. By default the first successor comes first in the result.
    """
    order = []
    seen = {function.entry}
    stack = [(function.entry, visit(function.entry.successors))]
    while stack:
        block, successors = stack[-1]
        for successor in successors:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, visit(successor.successors)))
                break
        else:
            order.append(block)
            stack.pop()
    order.reverse()
    return order


class Dominators:
    """The dominator tree of the reachable blocks, by Cooper, Harvey and Kennedy's iteration."""

    __slots__ = ("children", "order", "parent", "position", "span")

    def __init__(self, function: Function) -> None:
        self.order = reverse_postorder(function)
        self.position = {block: index for index, block in enumerate(self.order)}
        self.parent = {function.entry: function.entry}
        changed = True
        while changed:
            changed = False
            for block in self.order[1:]:
                known = [source for source in block.predecessors if source in self.parent]
                if len(known) > 2:
                    known.sort(key=self.position.__getitem__, reverse=True)  # so that the search climbs only once
                parent = known[0]
                for source in known[1:]:
                    parent = self.common(parent, source)
                if self.parent.get(block) is not parent:
                    self.parent[block] = parent
                    changed = True
        del self.parent[function.entry]
        self.children: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order[1:]:
            self.children[self.parent[block]].append(block)
        self.span = self._number()

    def common(self, first: Block, second: Block) -> Block:
        """The nearest block that dominates both."""
        while first is not second:
            if self.position[first] > self.position[second]:
                first = self.parent[first]
            else:
                second = self.parent[second]
        return first

    def dominates(self, first: Block, second: Block) -> bool:
        """A block dominates itself. Both must be reachable."""
        start, stop = self.span[first]
        return start <= self.span[second][0] < stop

    def is_reducible(self) -> bool:
        """Whether every cycle has a single entry, and so is a loop."""
        position = self.position
        return all(
            position[target] > position[block] or self.dominates(target, block)
            for block in self.order
            for target in block.successors
        )

    def preorder(self) -> list[Block]:
        """The blocks by subtree. As in `order`, only a back edge leads to an earlier one."""
        return sorted(self.order, key=self.span.__getitem__)

    def _number(self) -> dict[Block, tuple[int, int]]:
        """Gives each subtree a run of preorder numbers."""
        size = dict.fromkeys(self.order, 1)
        for block in reversed(self.order[1:]):
            size[self.parent[block]] += size[block]
        span = {self.order[0]: (0, len(self.order))}
        for block in self.order:
            start = span[block][0] + 1
            for child in self.children[block]:
                span[child] = (start, start + size[child])
                start += size[child]
        return span
