"""Finds a function's syntax tree, and makes sure that it is the source of the code object in hand."""

from __future__ import annotations
import __future__

import ast
import copy
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from weakref import WeakKeyDictionary

from lanewise.errors import CompileError
from lanewise.frontend.source import texts_of
from lanewise.limits import DEEPEST_SYNTAX

FunctionNode = ast.FunctionDef | ast.Lambda


class Syntax:
    """A function's tree, and the file that it is from."""

    __slots__ = ("filename", "lines", "node", "qualified_name")

    def __init__(self, node: FunctionNode, code: CodeType, lines: list[str]) -> None:
        self.node = node
        self.filename = code.co_filename
        self.qualified_name = code.co_qualname
        self.lines = lines

    def error(self, node: ast.expr | ast.stmt, cause: str, fix: str | None) -> CompileError:
        """An error that points at `node`."""
        text = self.lines[node.lineno - 1].rstrip()
        encoded = text.encode()  # the tree counts columns in UTF-8 bytes
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        columns = len(encoded[: node.col_offset].decode()), len(encoded[:end].decode())
        return CompileError(cause, fix=fix, filename=self.filename, line=node.lineno, text=text, columns=columns)


def parameter_names(node: FunctionNode) -> list[str]:
    """In the order of a code object's variables."""
    given = node.args
    parameters = (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg)
    return [parameter.arg for parameter in parameters if parameter is not None]


_found: WeakKeyDictionary[FunctionType, tuple[CodeType, Syntax]] = WeakKeyDictionary()


def syntax_of(function: FunctionType) -> Syntax:
    known = _found.get(function)
    if known is None or known[0] is not function.__code__:
        known = _found[function] = function.__code__, _search(function)
    return known[1]


def _search(function: FunctionType) -> Syntax:
    code = function.__code__
    texts = texts_of(function)
    modules = [name for name in code.co_names if isinstance(function.__globals__.get(name), ModuleType)]
    for lines in texts:
        # Parsing the function alone is much faster than parsing its file, and is nearly always enough.
        for node in _functions(_excerpt(lines, code), code):
            if _compiles_to(node, code, modules) or _compiles_to(node, code, []):
                return Syntax(node, code, lines)
    for lines in texts:
        tree = _parse("".join(lines))
        imported = list(_imported_names(tree))
        for node in _functions(tree, code):
            if _compiles_to(node, code, imported) or _compiles_to(node, code, []):
                return Syntax(node, code, lines)
    if texts and not code.co_filename.startswith("<st"):  # <string> and <stdin> name many programs
        cause, fix = "has changed since it was imported", "reload its module, or start Python again"
    else:
        cause, fix = "can't be found", "define it in a file, or in IPython or Jupyter"
    cause = f"the source of {code.co_name} {cause}"
    raise CompileError(cause, fix=fix, filename=code.co_filename, line=code.co_firstlineno)


def _parse(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _excerpt(lines: list[str], code: CodeType) -> ast.Module:
    """The tree of the lines that the code came from, with their own line numbers and columns."""
    first = code.co_firstlineno - 1
    if first >= len(lines):
        return ast.Module([], [])
    indent = _indent(lines[first])
    end = max((line for _, line, _, _ in code.co_positions() if line), default=first + 1)
    while end < len(lines) and (_indent(lines[end]) > indent or lines[end].lstrip()[:1] in ("", "#")):
        end += 1
    padding = "\n" * (first - 1) + "if True:\n" if indent else "\n" * first
    return _parse(padding + "".join(lines[first:end]))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _functions(tree: ast.Module, code: CodeType) -> Iterator[FunctionNode]:
    """The functions that have the code's name, those at its line first."""
    elsewhere = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda) and getattr(node, "name", "<lambda>") == code.co_name:
            if (getattr(node, "decorator_list", None) or [node])[0].lineno == code.co_firstlineno:
                yield node
            else:
                elsewhere.append(node)
    yield from elsewhere


def _imported_names(scope: ast.AST) -> Iterator[str]:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.expr):
            yield from _imported_names(node)


def _require_shallow(function: FunctionNode, code: CodeType) -> None:
    level: list[ast.AST] = [function]
    for _ in range(DEEPEST_SYNTAX):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return
    cause = f"{code.co_name} is nested too deeply: over {DEEPEST_SYNTAX:,} levels of statements and operators"
    fix = "split its longest expression or `elif` chain into several statements"
    raise CompileError(cause, fix=fix, filename=code.co_filename, line=code.co_firstlineno)


def _compiles_to(node: FunctionNode, code: CodeType, imported: list[str]) -> bool:
    """CPython compiles `name.f()` differently if the module imports `name`, so we say which names it does."""
    _require_shallow(node, code)
    if "@pytest_ar" in code.co_names:
        # pytest has rewritten the assertions, so only the names and constants of the rest can be compared.
        plain = _compile(_WithoutAssertions().visit(copy.deepcopy(node)), code, imported)
        return plain is not None and set(_vocabulary(plain)) <= {*_vocabulary(code), "None"}
    fresh = _compile(node, code, imported)
    return fresh is not None and _essence(fresh) == _essence(code)


def _compile(node: FunctionNode, code: CodeType, imported: list[str]) -> CodeType | None:
    """Compile a function in a scope that gives it the same free variables as `code`."""
    imports = "".join(f"import {name}\n" for name in imported if name.isidentifier())
    is_global = code.co_name.isidentifier() and code.co_name not in code.co_freevars
    body = f"global {code.co_name}" if is_global else "pass"
    module = ast.parse(f"{imports}def scope({', '.join(code.co_freevars)}): {body}")
    scope = module.body[-1]
    assert isinstance(scope, ast.FunctionDef)
    scope.body.append(ast.copy_location(ast.Expr(node), node) if isinstance(node, ast.Lambda) else node)
    flags = code.co_flags & __future__.annotations.compiler_flag
    try:
        compiled = compile(module, code.co_filename, "exec", flags, dont_inherit=True)
    except SyntaxError:
        return None
    return _last_function(_last_function(compiled))


def _last_function(code: CodeType) -> CodeType:
    return next(constant for constant in reversed(code.co_consts) if isinstance(constant, CodeType))


def _essence(code: CodeType) -> tuple[object, ...]:
    """What a code object does, whatever lines it is on. Constants go by repr, which tells 1 from 1.0."""
    constants = [_essence(each) if isinstance(each, CodeType) else _spelling(each) for each in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, code.co_argcount, constants


def _spelling(constant: object) -> str:
    return repr(sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant)


def _vocabulary(code: CodeType) -> Iterator[str]:
    yield from (*code.co_names, *code.co_varnames, *code.co_cellvars)
    yield from (_spelling(constant) for constant in code.co_consts if not isinstance(constant, CodeType))


class _WithoutAssertions(ast.NodeTransformer):
    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node)
