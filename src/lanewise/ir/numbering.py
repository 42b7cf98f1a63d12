"""The numbered attribute groups (`#0`) and metadata nodes (`!0`) at the end of a module's text."""

from __future__ import annotations

import re
from collections.abc import Sequence


class Numbering:
    """Those that were read keep their numbers, since text that is passed through refers to them."""

    __slots__ = ("_bodies", "_has_read", "_names", "_next")

    def __init__(self, read: dict[str, str]) -> None:
        self._bodies = dict(read)
        self._names = {body: name for name, body in read.items()}
        self._has_read = bool(read)
        self._next = {sigil: max((int(name[1:]) + 1 for name in read if name[0] == sigil), default=0) for sigil in "#!"}

    def shared(self, sigil: str, body: str) -> str:
        """The name of the group or node with this body."""
        if body not in self._names:
            name = self._names[body] = self._new_name(sigil)
            self._bodies[name] = body
        return self._names[body]

    def loop(self, properties: Sequence[str]) -> str:
        """A new node that identifies a loop, as it does by naming itself first."""
        name = self._new_name("!")
        self._bodies[name] = f"distinct !{{{', '.join([name, *properties])}}}"
        return name

    def definitions(self, text: str) -> str:
        """The lines that define the groups and nodes that `text` needs."""
        names = self._reached_from(text) if self._has_read else self._bodies
        groups = "".join(f"attributes {name} = {self._bodies[name]}\n" for name in names if name[0] == "#")
        nodes = "".join(f"{name} = {self._bodies[name]}\n" for name in names if name[0] == "!")
        return "".join("\n" + lines for lines in (groups, nodes) if lines)

    def _new_name(self, sigil: str) -> str:
        self._next[sigil] += 1
        return f"{sigil}{self._next[sigil] - 1}"

    def _reached_from(self, text: str) -> list[str]:
        """A mention inside a string counts too, which at worst keeps a node that isn't needed."""
        reached = set()
        pending = [text]
        while pending:
            for name in re.findall(r"[#!]\d+", pending.pop()):
                if name in self._bodies and name not in reached:
                    reached.add(name)
                    pending.append(self._bodies[name])
        return [name for name in self._bodies if name in reached]
