"""Splits LLVM text into tokens, and walks over them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Container
from itertools import accumulate, repeat
from typing import TypeVar

from lanewise.ir.instructions import Location
from lanewise.limits import DEEPEST_IR

T = TypeVar("T")

END = ""  # the token after the last
_TOKEN = re.compile(
    r"""
    (?: \s+ | ;[^\n]* | /\*.*?\*/ )*+
    (   [%@$c]? "[^"]*" :?                                  # a string, a quoted name or a quoted label
      | [-\w$.]++ :                                         # a label
      | [%@$!\#^] [-\w$.\\]+                                # a name
      | [-+]? \d+ \. \d* (?: [eE] [-+]? \d+ )?              # a decimal float
      | -? [\w.]+                                           # a word, an integer or a hexadecimal float
      | . | \Z
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_DEEPENING = dict.fromkeys(_CLOSERS, 1) | dict.fromkeys(_CLOSERS.values(), -1)


class ParseError(Exception):
    """Malformed text. It prints as a compiler's message does: place and cause, then the line with a caret."""

    def __init__(self, cause: str, loc: Location, source_line: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.loc = loc
        self.source_line = source_line

    def __str__(self) -> str:
        start = max(self.loc.column - 120, 0)
        excerpt = "".join(char if char.isprintable() else " " for char in self.source_line[start : start + 160])
        caret = " " * (self.loc.column - 1 - start) + "^"
        heading = f"{self.loc.file}:{self.loc.line}:{self.loc.column}: error: {self.cause}"
        return f"{heading}\n{excerpt.rstrip()}\n{caret}" if self.source_line else heading


class Unsupported(Exception):
    """Valid text that the IR can't hold. The message completes "it uses ..."."""


def unquote_bytes(token: str) -> bytes:
    body = token[token.index('"') + 1 : token.rindex('"')].encode(errors="surrogateescape")
    return re.sub(rb"\\(?:\\|([0-9a-fA-F]{2}))", lambda match: bytes([int(match[1] or b"5c", 16)]), body)


def unquote(token: str) -> str:
    return unquote_bytes(token).decode(errors="surrogateescape")


def name_of(token: str) -> str:
    """The name in `%x`, `@"x y"` and the like."""
    return unquote(token) if token[1] == '"' else token[1:]


def has_sigil(token: str, sigil: str) -> bool:
    return len(token) > 1 and token[0] == sigil and token[-1] != ":"


def is_string(token: str) -> bool:
    return has_sigil(token, '"')


def is_number(token: str) -> bool:
    """Whether it is digits alone, and few enough to be a count."""
    return token.isascii() and token.isdigit() and len(token) <= 20


class Tokens:
    """A cursor over the tokens of one file. A token is its text, and its place is its index."""

    def __init__(self, source: str, filename: str) -> None:
        self.source = source
        self.filename = filename
        self.texts: list[str] = []
        self._starts: list[int] = []
        for match in _TOKEN.finditer(source):
            self.texts.append(match[1])
            self._starts.append(match.start(1))
        self.end = self.texts.index(END)
        self.texts += [END] * 2  # so that looking ahead needs no test
        self._starts[self.end :] = [len(source.rstrip())]
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", source))]
        self.index = 0
        depths = list(accumulate(map(_DEEPENING.get, self.texts, repeat(0))))
        if max(depths) > DEEPEST_IR:
            raise self.too_deep(depths.index(DEEPEST_IR + 1))

    def peek(self, ahead: int = 0) -> str:
        return self.texts[self.index + ahead]

    def take(self) -> str:
        if self.index == self.end:
            raise self.error("the text ends too early")
        self.index += 1
        return self.texts[self.index - 1]

    def accept(self, token: str) -> bool:
        found = self.texts[self.index] == token
        self.index += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.expected(f"`{token}`")

    def one_of(self, words: Container[str], what: str) -> str:
        if self.peek() not in words:
            raise self.expected(what)
        return self.take()

    def number(self, what: str = "a number") -> int:
        if not is_number(self.peek()):
            raise self.expected(what)
        return int(self.take())

    def string(self) -> str:
        if not is_string(self.peek()):
            raise self.expected("a string")
        return unquote(self.take())

    def list_until(self, closer: str, item: Callable[[], T]) -> list[T]:
        """Items with commas between them, and the closing bracket."""
        items: list[T] = []
        while not self.accept(closer):
            if items and not self.accept(","):
                raise self.expected(f"`,` or `{closer}`")
            items.append(item())
        return items

    def skip_group(self) -> None:
        """Skips one token or, if that opens a bracket, all up to where it closes."""
        waiting: list[str] = []
        while True:
            token = self.peek()
            if token in _CLOSERS:
                waiting.append(_CLOSERS[token])
            elif waiting and token == waiting[-1]:
                waiting.pop()
            elif token in (")", "]", "}", ">", '"', END):
                raise self.expected(f"`{waiting[-1]}`" if waiting else "a value")
            self.index += 1
            if not waiting:
                return

    def text_from(self, first: int) -> str:
        """The source, from the token `first` to the last one taken."""
        if first == self.index:
            return ""
        return self.source[self._starts[first] : self._starts[self.index - 1] + len(self.texts[self.index - 1])]

    def text_between(self, first: int, last: int) -> str:
        """The source from the end of the token `first` to the start of `last`."""
        return self.source[self._starts[first] + len(self.texts[first]) : self._starts[last]]

    def location(self, index: int, function: str = "", debug: str = "") -> Location:
        start = self._starts[index]
        line = bisect_right(self._line_starts, start)
        return Location(self.filename, line, start - self._line_starts[line - 1] + 1, function, debug)

    def error(self, cause: str, index: int | None = None) -> ParseError:
        return self.error_at(cause, self.location(self.index if index is None else index))

    def error_at(self, cause: str, loc: Location) -> ParseError:
        return ParseError(cause, loc, self.source[self._line_starts[loc.line - 1] :].partition("\n")[0])

    def too_deep(self, index: int) -> ParseError:
        return self.error(f"this is nested too deeply: over {DEEPEST_IR:,} levels", index)

    def expected(self, what: str) -> ParseError:
        token = self.peek()
        if '"' in (token, self.peek(1)):
            return self.error("this string is never closed")
        shown = token[:40] if token.isprintable() else ascii(token[:40])[1:-1]
        return self.error(f"expected {what}, but " + (f"found `{shown}`" if token else "the text ends"))
