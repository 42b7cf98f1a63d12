"""Which variables are still needed where paths meet. Only those get phis, and only those need one type."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from lanewise.frontend.syntax import FunctionNode, parameter_names

Names = frozenset[str]
LoopNode = ast.For | ast.While

_NOTHING: Names = frozenset()


class Liveness:
    __slots__ = ("_names", "_next", "after", "at_head", "enclosed", "first_yield", "locals", "loops")

    def __init__(self, function: FunctionNode) -> None:
        self.after: dict[ast.stmt, Names] = {}
        self.at_head: dict[LoopNode, Names] = {}
        self.enclosed: Names = _NOTHING  # what inner functions read, and so is live everywhere
        self.first_yield: ast.expr | None = None
        self._next: dict[ast.stmt, ast.stmt | None] = {}
        self._names: dict[ast.AST, tuple[Names, Names]] = {}
        if isinstance(function, ast.FunctionDef):
            self._block(function.body, _NOTHING, _NOTHING, _NOTHING, record=True)
            if self.enclosed:
                self.after = {node: names | self.enclosed for node, names in self.after.items()}
                self.at_head = {node: names | self.enclosed for node, names in self.at_head.items()}
        body = function.body if isinstance(function, ast.FunctionDef) else [function.body]
        self.locals = frozenset(parameter_names(function)).union(*map(self.assigned, body))
        self.loops = sorted(self.at_head, key=lambda loop: (loop.lineno, loop.col_offset))

    def read(self, node: ast.AST | None) -> Names:
        return _NOTHING if node is None else self._scan(node)[0]

    def assigned(self, node: ast.AST) -> Names:
        return self._scan(node)[1]

    def changed_by(self, loop: LoopNode) -> Names:
        """The variables that a trip may assign."""
        return self.assigned(loop.target if isinstance(loop, ast.For) else loop.test).union(
            *map(self.assigned, loop.body)
        )

    def rebinds(self, loop: LoopNode, name: str) -> bool:
        """Whether the loop assigns to the variable other than by `+=` and its like."""
        nodes = list(ast.walk(loop))
        augmented = [node.target for node in nodes if isinstance(node, ast.AugAssign)]
        names = (node for node in nodes if isinstance(node, ast.Name) and node.id == name)
        return any(not isinstance(node.ctx, ast.Load) and node not in augmented for node in names)

    def arithmetic_uses(self, assignment: ast.stmt, name: str) -> int | None:
        """How often the value that is assigned is read. None if it is indexed, or outlives a store or its block."""
        uses, node = 0, assignment
        while name in self.after[node]:
            following = self._next[node]
            if not isinstance(following, ast.Assign | ast.AugAssign | ast.Return):
                return None
            node = following
            parts = list(ast.walk(node))
            whole = [part.value for part in parts if isinstance(part, ast.Subscript | ast.Return)]
            whole += [node.target] if isinstance(node, ast.AugAssign) else []
            mentions = [part for part in parts if isinstance(part, ast.Name) and part.id == name]
            if name in self.enclosed or any(mention in whole for mention in mentions):
                return None
            uses += sum(isinstance(mention.ctx, ast.Load) for mention in mentions)
            if isinstance(node, ast.Return) or name in self.assigned(node):
                break
            if name in self.after[node] and not (isinstance(node, ast.Assign) and self.assigned(node)):
                return None
        return uses

    def _scan(self, root: ast.AST) -> tuple[Names, Names]:
        if root not in self._names:
            read: set[str] = set()
            assigned: set[str] = set()
            pending: list[ast.AST] = [root]
            while pending:
                node = pending.pop()
                if isinstance(node, ast.Name):
                    (read if isinstance(node.ctx, ast.Load) else assigned).add(node.id)
                elif isinstance(node, ast.FunctionDef | ast.Lambda):
                    self.enclosed |= {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
                    assigned.add(getattr(node, "name", ""))
                elif isinstance(node, ast.ListComp | ast.GeneratorExp):  # its targets are its own
                    read |= {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} - _own_names(node)
                elif node in self._names:
                    read |= self._names[node][0]
                    assigned |= self._names[node][1]
                elif isinstance(node, ast.Yield | ast.YieldFrom):
                    self.first_yield = self.first_yield or node
                elif not isinstance(node, ast.Constant):
                    pending += ast.iter_child_nodes(node)
            self._names[root] = frozenset(read), frozenset(assigned)
        return self._names[root]

    def _block(self, body: list[ast.stmt], live: Names, at_break: Names, at_continue: Names, record: bool) -> Names:
        """What is live ahead of `body`, given what is live after it."""
        following = None
        for node in reversed(body):
            if record:
                self.after[node] = live
                self._next[node], following = following, node
            if isinstance(node, ast.If):
                arms = [self._block(arm, live, at_break, at_continue, record) for arm in (node.body, node.orelse)]
                live = self.read(node.test).union(*arms)
            elif isinstance(node, ast.For | ast.While):
                live = self._loop(node, live, self._block(node.orelse, live, at_break, at_continue, record), record)
            elif isinstance(node, ast.Break | ast.Continue):
                live = at_break if isinstance(node, ast.Break) else at_continue
            elif isinstance(node, ast.Return | ast.Raise):
                live = self.read(node)
            elif isinstance(node, ast.Assign):
                live = live.difference(*map(_plain_targets, node.targets)) | self.read(node)
            elif isinstance(node, ast.AnnAssign) and node.value is not None:
                live = live.difference(_plain_targets(node.target)) | self.read(node)
            else:  # `x += 1` and `del x` read x too
                live = live | self.read(node) | self.assigned(node)
        return live

    def _loop(self, node: LoopNode, after: Names, on_exit: Names, record: bool) -> Names:
        # What the back edge makes live is live at the head already, so one pass without it finds that set.
        in_body = self._block(node.body, _NOTHING, after, _NOTHING, record=False)
        if isinstance(node, ast.For):
            head = on_exit | in_body.difference(_plain_targets(node.target)) | self.read(node.target)
        else:
            head = on_exit | in_body | self.read(node.test)
        if record:
            self.at_head[node] = head
            self._block(node.body, head, after, head, record=True)
        return head | self.read(node.iter) if isinstance(node, ast.For) else head


def _own_names(comprehension: ast.ListComp | ast.GeneratorExp) -> set[str]:
    outer = {each.id for each in ast.walk(comprehension.generators[0].iter) if isinstance(each, ast.Name)}
    return {name for clause in comprehension.generators for name in _plain_targets(clause.target)} - outer


def _plain_targets(target: ast.expr) -> Iterable[str]:
    if isinstance(target, ast.Name):
        yield target.id
    elif isinstance(target, ast.Starred):
        yield from _plain_targets(target.value)
    elif isinstance(target, ast.Tuple | ast.List):
        for item in target.elts:
            yield from _plain_targets(item)
