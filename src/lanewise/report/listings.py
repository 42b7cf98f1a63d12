"""Code as lines of HTML: highlighted, and for a pass, compared with what came before."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise, starmap
from typing import Any, Literal, NamedTuple

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers.asm import GasLexer, LlvmLexer
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype

from lanewise.report.tracing import Snapshot

_CLASSES = (
    (Comment, "c"),
    (String, "s"),
    (Number, "n"),
    (Keyword.Type, "t"),
    (Keyword, "k"),
    (Operator.Word, "k"),
    (Name.Builtin, "t"),
    (Name.Function, "f"),
    (Name.Label, "f"),
)
_LONGEST_WHOLE = 400  # lines; of a longer function, each pass shows only its changes and their surroundings
_CONTEXT = 3
_VALUE_NUMBER = re.compile(r"(?<=%)\d+|^\d+(?=:)")

Change = Literal["same", "added", "removed", "skipped"]


class Step(NamedTuple):
    """A pass that changed the IR, or the IR at the start or the end."""

    name: str
    lines: list[tuple[Change, Markup]]
    size: int
    idle: list[str]  # the passes after it that changed nothing

    def total(self, change: Change) -> int:
        return sum(kind == change for kind, _ in self.lines)


def python_lines(lines: Sequence[str]) -> list[Markup]:
    return _highlighted("\n".join(lines), PythonLexer(stripnl=False))[: len(lines)]


def assembly_lines(text: str) -> list[Markup]:
    lexer = GasLexer()
    return list(map(cache(lambda line: _highlighted(line, lexer)[0]), text.splitlines()))


def steps(snapshots: Sequence[Snapshot]) -> list[Step]:
    lexer = LlvmLexer()
    highlight = cache(lambda line: _highlighted(line, lexer)[0])  # most lines stand in many snapshots
    found: list[Step] = []
    for earlier, (name, text) in pairwise([snapshots[0], *snapshots]):
        if found and text == earlier.text:
            found[-1].idle.append(name)
            continue
        after = text.splitlines()
        lines = _compared(earlier.text.splitlines(), after, is_whole=not found or len(after) <= _LONGEST_WHOLE)
        found.append(Step(name, [(change, highlight(line)) for change, line in lines], len(after), []))
    final = snapshots[-1].text.splitlines()
    return [*found, Step("the result", [("same", highlight(line)) for line in final], len(final), [])]


def _compared(before: list[str], after: list[str], is_whole: bool) -> list[tuple[Change, str]]:
    # One new value renumbers all that follow it, which is no change to them.
    old, new = ([_VALUE_NUMBER.sub("", line) for line in lines] for lines in (before, after))
    lines: list[tuple[Change, str]] = []
    for tag, old_start, old_end, start, end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            lines += [("removed", line) for line in before[old_start:old_end]]
            lines += [("added", line) for line in after[start:end]]
            continue
        same: list[tuple[Change, str]] = [("same", line) for line in after[start:end]]
        if not is_whole and (skipped := len(same) - 2 * _CONTEXT) > 1:
            same[_CONTEXT:-_CONTEXT] = [("skipped", f"; {skipped} lines are as before")]
        lines += same
    return lines


def _highlighted(text: str, lexer: Lexer) -> list[Markup]:
    return list(map(Markup, "".join(starmap(_token, lexer.get_tokens(text))).split("\n")))


@lru_cache(4096)
def _token(token: Any, spelling: str) -> str:
    """Escaped, and with no element that runs on to the next line."""
    name = next((name for parent, name in _CLASSES if is_token_subtype(token, parent)), None)
    lines = escape(spelling).split("\n")
    return "\n".join(f"<i class={name}>{line}</i>" if name and line else line for line in lines)
