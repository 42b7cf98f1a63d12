"""Names a function, and a place in it, by its syntax tree, so that a profile outlives comments and reformatting.

Saved profiles hold these digests and numbers: they must stay the same in every release and every version of Python.
"""

from __future__ import annotations

import ast
import hashlib
import os
from collections.abc import Iterator
from types import FunctionType

from lanewise.frontend.syntax import FunctionNode, Syntax, parameter_names, syntax_of
from lanewise.profiling.records import Place, Source

_IGNORED_FIELDS = ("decorator_list", "annotation", "returns", "type_comment", "type_params", "ctx", "kind")
_DIGEST_LENGTH = 16
_LONGEST_EXCERPT = 60


class Places:
    """The places of one function."""

    def __init__(self, syntax: Syntax) -> None:
        function = syntax.node
        nodes = list(_preorder(function))
        outline = " ".join([*parameter_names(function), *map(_spelling, nodes)])
        self._syntax = syntax
        self._numbers: dict[tuple[object, ...], int] = {}
        for number, node in enumerate(nodes):
            if isinstance(node, ast.expr | ast.stmt):
                self._numbers.setdefault((type(node), *_span(node)), number)
                self._numbers.setdefault(_span(node), number)  # for a node that the front end has made from it
        self.source = Source(
            syntax.qualified_name.rpartition("<locals>.")[2],  # a method keeps its class
            hashlib.sha256(outline.encode()).hexdigest()[:_DIGEST_LENGTH],
            os.path.basename(syntax.filename),
            function.lineno,
            tuple(line.rstrip("\r\n") for line in syntax.lines[function.lineno - 1 : function.end_lineno]),
        )

    def of(self, node: ast.expr | ast.stmt) -> Place:
        number = self._numbers.get((type(node), *_span(node))) or self._numbers.get(_span(node), 0)
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        excerpt = self._syntax.lines[node.lineno - 1].encode()[node.col_offset : end].decode().rstrip()
        if len(excerpt) > _LONGEST_EXCERPT:
            excerpt = excerpt[: _LONGEST_EXCERPT - 3] + "..."
        return Place(self.source, number, node.lineno, excerpt)


def source_of(function: FunctionType) -> Source:
    return Places(syntax_of(function)).source


def _span(node: ast.expr | ast.stmt) -> tuple[object, ...]:
    return node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


def _preorder(function: FunctionNode) -> Iterator[ast.AST]:
    body = function.body if isinstance(function.body, list) else [function.body]
    pending: list[ast.AST] = [node for node in reversed(body) if _matters(node)]
    while pending:
        node = pending.pop()
        yield node
        pending += [item for items in _fields(node) for item in items if isinstance(item, ast.AST)][::-1]


def _matters(item: object) -> bool:
    """Docstrings don't."""
    return not (isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant))


def _fields(node: ast.AST) -> Iterator[list[object]]:
    for name, value in ast.iter_fields(node):
        if name not in _IGNORED_FIELDS:
            yield list(filter(_matters, value)) if isinstance(value, list) else [value]


def _spelling(node: ast.AST) -> str:
    """Its type and its leaves, with a mark for each child, so that a preorder listing fixes the tree."""
    fields = (",".join(map(_leaf, items)) for items in _fields(node))
    return f"{type(node).__name__}({';'.join(fields)})"


def _leaf(item: object) -> str:
    return "*" if isinstance(item, ast.AST) else hex(item) if type(item) is int else ascii(item)
