"""The exceptions and warnings that lanewise shows to its users."""

from __future__ import annotations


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
        lines.extend(f'  called from "{filename}", line {line}' for filename, line in self.callers)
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
        return [f"    {code}", f"    {' ' * (start - indent)}{'^' * width}"]


class DeviceError(RuntimeError):
    """There is no usable GPU."""


class WrapWarning(UserWarning):
    """8- or 16-bit arithmetic can wrap, and its result is then widened or accumulated."""
