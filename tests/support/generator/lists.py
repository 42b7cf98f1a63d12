"""Kernels that build and change lists of ints, and of pairs."""

import numpy as np

from support.generator.cases import indented, weights
from support.generator.indices import Integers

# {l} and {k} are lists, which may be the same one; {x} and {y} are ints; {j} is most likely an index into {l}.
_CHANGES = {
    8: ("{l}.append({x})",),
    3: ("{l}[{j}] = {x}", "total ^= {l}[{j}]", "{l}[{j}] += 1", "total += len({l})"),
    1: (
        *("total ^= {l}.pop() if {l} else 7", "{l}.insert({y}, {x})", "heapq.heappush({l}, {x})", "{l}.reverse()"),
        *("total ^= heapq.heappop({l}) if len({l}) > 2 else 0", "total += {x} in {l}", "total += {l}.count({x})"),
        *("{l}[{j}], {l}[0] = {l}[0], {l}[{j}]", "{l}.extend({k}[:2])", "{l} = {k}", "{l} = {k}[{y} :]"),
        *("pairs.append(({x}, {y}))", "total ^= pairs[-1][0] - pairs[len(pairs) // 2][1]"),
    ),
    0.4: (
        *("total ^= {l}.pop({j})", "del {l}[{j}]", "{l}.sort()", "total ^= max({l})", "{l} += [{x}, {y}]"),
        *("{l} = [each + 1 for each in {k} if each != {x}]", "{l} = {k}[::-1]", "{l} = {k}[:3] + [{x}]"),
        *("total += {l} == {k}", "{l} = sorted({k}[-4:], reverse=True)", "{l} = [{x}] * m", "{l} = {k}.copy()"),
        *("total ^= sum(each & 7 for each in {l})", "heapq.heappush(pairs, ({x}, i))", "total ^= {l}[{y}]"),
    ),
}
_STARTS = ("[0]", "[n, m, 3]", "[1] * m", "list(range(m))", "[int(each) for each in a0[:5]]", "[]")


class Lists(Integers):
    theme = "lists"

    def __init__(self, choices):
        super().__init__(choices)
        self.needs_runtime = True
        self.deepest = 2  # many of these take as long as the list is
        self.new_array(np.int16).lengths[0].append("n")
        self._lists = [self.name("items") for _ in range(choices.pick(1, 2))]
        starts = [f"{name} = {choices.pick(*_STARTS)}" for name in self._lists]
        self.variables = ["i", "int(a0[i])"]
        body = [f"{self._lists[0]}.append(i)", *self._block(1)]
        body += [f"{name}.append(1)" for name in self._lists[1:]]
        if any("pairs" in line for line in body):
            starts.append("pairs = [(1, 2)]")
            self._lists.append("pairs")
        loop = ["for i in range(n):", *indented(body)]
        self.finish(["total = 0", *starts, *loop, f"return total, {', '.join(self._lists)}"])

    def _block(self, depth):
        lines = self._statement(depth)
        while self.choices.chance(0.4):
            lines += self._statement(depth)
        return lines

    def _statement(self, depth):
        choices = self.choices
        with choices.span():
            kind = choices.weighted({"change": 8, "branch": 2 * depth, "walk": depth})
            first, second = choices.pick(*self._lists), choices.pick(*self._lists)
            if kind == "branch":
                return [f"if {self.condition()}:", *indented(self._block(0))]
            if kind == "walk":  # the list may change meanwhile
                head = [f"for at, item in enumerate({first}):", "    total ^= item", "    if at > m:", "        break"]
                return head + indented(self._block(0))
            index = choices.pick("-1", "0", f"i % len({first})", f"len({first}) // 2")
            return [
                choices.weighted(weights(_CHANGES)).format(l=first, k=second, x=self.value(1), y=self.leaf(), j=index)
            ]
