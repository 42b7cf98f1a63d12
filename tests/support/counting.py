"""What a profile should say, found by running the undecorated function with counting written into its source."""

import ast
from collections import Counter

from support.generator.comparison import define


def python_counts(source, arguments):
    """Of the source's function `kernel`, by what is counted and by line."""
    counts = Counter()

    def decide(line, condition):
        counts["evaluated", line] += 1
        counts["true", line] += bool(condition)
        return bool(condition)

    def count(what, line):
        counts[what, line] += 1

    namespace = define(source, _decide=decide, _count=count).__globals__
    exec(compile(ast.fix_missing_locations(_Counting().visit(ast.parse(source))), "<counted>", "exec"), namespace)
    counts.clear()  # of what ran as the functions were defined
    namespace["kernel"](*arguments)
    return +counts


def profile_counts(profile):
    counts = Counter()
    for statement in profile.statements:
        counts["reached", statement.line] += statement.count
    for branch in profile.branches:
        counts.update({("evaluated", branch.line): branch.count, ("true", branch.line): branch.true_count})
    for loop in profile.loops:
        counts.update({("starts", loop.line): loop.count, ("trips", loop.line): loop.trips})
    return +counts


class _Counting(ast.NodeTransformer):
    def visit(self, node):
        node = self.generic_visit(node)
        if isinstance(node, ast.If | ast.IfExp | ast.While):
            node.test = ast.Call(ast.Name("_decide", ast.Load()), [ast.Constant(node.test.lineno), node.test], [])
        if not isinstance(node, ast.stmt):
            return node
        before = [f"_count('reached', {node.lineno})"]
        if isinstance(node, ast.For | ast.While):
            before.append(f"_count('starts', {node.lineno})")
            node.body[:0] = ast.parse(f"_count('trips', {node.lineno})").body
        return [*ast.parse("\n".join(before)).body, node]
