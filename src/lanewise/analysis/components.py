"""Strongly connected components."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def strong_components(order: Sequence[Node], predecessors: Callable[[Node], Iterable[Node]]) -> list[list[Node]]:
    """Kosaraju's second pass. `order` is a reverse postorder; predecessors that are not in it are ignored.

    The components come in topological order, and the nodes of each in `order`.
    """
    unclaimed = set(order)
    component_of: dict[Node, list[Node]] = {}
    components = []
    for root in order:
        if root in unclaimed:
            component: list[Node] = []
            components.append(component)
            pending = [root]
            while pending:
                node = pending.pop()
                if node in unclaimed:
                    unclaimed.remove(node)
                    component_of[node] = component
                    pending.extend(predecessors(node))
        component_of[root].append(root)
    return components
