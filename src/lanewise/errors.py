"""The exceptions and warnings that lanewise shows to its users."""

from __future__ import annotations

_MOST_CALLERS = 10
_WIDEST_EXCERPT = 160


class CompileError(Exception):
    """Code that can't be compiled. It prints as the user's line with a caret, the cause and the fix."""

    def __init__(
        self,
        cause: str,
        *,
        fix: str | None = None,
        filename: str | None = None,
        line: int | None = None,
        text: str = "",
        columns: tuple[int, int] | None = None,
    ) -> None:
        """`text` is the source line, and `columns` the stretch of its characters to underline."""
        super().__init__(cause)
        self.cause = cause
        self.fix = fix
        self.filename = filename
        self.line = line
        self.text = text
        self.columns = columns
        self.callers: list[tuple[str, int]] = []

    def __str__(self) -> str:
        lines = [self.cause]
        if self.filename is not None:
            lines.append(f'  File "{self.filename}", line {self.line}')
        lines.extend(self._excerpt())
        callers = [f'  called from "{filename}", line {line}' for filename, line in self.callers]
        if len(callers) > _MOST_CALLERS:
            callers[_MOST_CALLERS - 2 : -1] = [f"  ... by way of {len(callers) - _MOST_CALLERS + 1} more calls"]
        lines.extend(callers)
        if self.fix is not None:
            lines.append(f"  Fix: {self.fix}")
        return "\n".join(lines)

    def _excerpt(self) -> list[str]:
        code = self.text.strip()
        if not code:
            return []
        indent = len(self.text) - len(self.text.lstrip())
        start, end = self.columns or (indent, len(self.text))
        width = max(min(end, indent + len(code)) - start, 1)
        marks = "".join(char if char == "\t" else " " for char in self.text[indent:start]) + "^" * width
        first = max(start - indent - _WIDEST_EXCERPT // 2, 0) if len(code) > _WIDEST_EXCERPT else 0
        return [f"    {line[first : first + _WIDEST_EXCERPT]}" for line in (code, marks)]


class DeviceError(RuntimeError):
    """There is no usable GPU."""


class WrapWarning(UserWarning):
    """8- or 16-bit arithmetic can wrap, and its result is then widened or accumulated."""
