"""Reads the attributes of functions, parameters and calls. Each is kept as its text."""

from __future__ import annotations

from lanewise.ir.reading.terms import TermReader
from lanewise.ir.reading.tokens import Tokens, has_sigil, is_number, is_string

# LLVM 22's, and the older ones that it still reads.
_ATTRIBUTES = frozenset(
    """
    align alignstack allocalign allockind allocptr allocsize alwaysinline argmemonly builtin byref byval captures cold
    convergent coro_elide_safe coro_only_destroy_when_complete dead_on_return dead_on_unwind dereferenceable
    dereferenceable_or_null disable_sanitizer_instrumentation elementtype fn_ret_thunk_extern hot hybrid_patchable
    immarg inaccessiblemem_or_argmemonly inaccessiblememonly inalloca initializes inlinehint inreg jumptable memory
    minsize mustprogress naked nest noalias nobuiltin nocallback nocapture nocf_check nocreateundeforpoison
    nodivergencesource noduplicate noext nofpclass nofree noimplicitfloat noinline nomerge nonlazybind nonnull
    noprofile norecurse noredzone noreturn nosanitize_bounds nosanitize_coverage nosync noundef nounwind
    null_pointer_is_valid optdebug optforfuzzing optnone optsize preallocated presplitcoroutine range readnone readonly
    returned returns_twice safestack sanitize_address sanitize_alloc_token sanitize_hwaddress sanitize_memory
    sanitize_memtag sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking sanitize_thread
    sanitize_type shadowcallstack signext skipprofile speculatable speculative_load_hardening sret ssp sspreq sspstrong
    strictfp swiftasync swifterror swiftself uwtable vscale_range willreturn writable writeonly zeroext
    """.split()  # noqa: SIM905
)
_WITH_TYPE = ("byval", "byref", "sret", "inalloca", "preallocated", "elementtype")
_CONVENTION_PREFIXES = ("amdgpu_", "ptx_", "spir_", "aarch64_", "riscv_", "intel_", "hhvm")


class AttributeReader:
    def __init__(self, terms: TermReader) -> None:
        self.tokens = terms.tokens
        self.terms = terms
        self.groups: dict[str, list[str]] = {}

    def attributes(self) -> list[str]:
        """Those of a parameter or a result."""
        found = []
        while attribute := self._attribute():
            found.append(attribute)
        return found

    def function_attributes(self) -> list[str]:
        """Those of a function or a call, with each group replaced by its members."""
        tokens = self.tokens
        found = self.attributes()
        while has_sigil(tokens.peek(), "#") and is_number(tokens.peek()[1:]):
            found += self.groups.get(tokens.take(), [])  # LLVM too takes a group that isn't defined to be empty
            found += self.attributes()
        return found

    def calling_convention(self) -> None:
        """Skips one, if it comes next."""
        tokens = self.tokens
        token = tokens.peek()
        if tokens.accept("cc"):
            tokens.number("a calling convention's number")
        elif token.isidentifier() and (token.endswith("cc") or token.startswith(_CONVENTION_PREFIXES)):
            tokens.take()
            if tokens.peek() == "(":
                tokens.skip_group()

    def _attribute(self) -> str:
        tokens = self.tokens
        first, word = tokens.index, tokens.peek()
        if is_string(word):
            tokens.take()
            if not tokens.accept("="):
                return word
            tokens.string()
            return f"{word}={tokens.peek(-1)}"
        if word not in _ATTRIBUTES:
            return ""
        tokens.take()
        if word == "align":
            return f"align {self._alignment()}"
        if word == "alignstack":
            return f"alignstack({self._alignment()})"
        if word in ("range", "dereferenceable", "dereferenceable_or_null", *_WITH_TYPE):
            tokens.expect("(")
            argument = self._argument(word)
            tokens.expect(")")
            return f"{word}({argument})"
        if tokens.peek() == "(":
            tokens.skip_group()
        return tokens.text_from(first)

    def _argument(self, attribute: str) -> str:
        if attribute.startswith("dereferenceable"):
            return str(self.tokens.number())
        type = self.terms.type()
        if attribute in _WITH_TYPE:
            return type.text
        first = self.tokens.index
        self.terms.integer(type)
        self.tokens.expect(",")
        self.terms.integer(type)
        return f"{type.text} {self.tokens.text_from(first)}"

    def _alignment(self) -> int:
        """It may be written `align 4`, `align=4` or `align(4)`."""
        tokens = self.tokens
        in_brackets = not tokens.accept("=") and tokens.accept("(")
        alignment = read_alignment(tokens)
        if in_brackets:
            tokens.expect(")")
        return alignment


def read_alignment(tokens: Tokens) -> int:
    alignment = tokens.number("an alignment")
    if alignment.bit_count() != 1 or alignment > 1 << 32:
        raise tokens.error("an alignment must be a power of two, up to 2^32", tokens.index - 1)
    return alignment


def key_and_value(attribute: str) -> tuple[str, str | None]:
    """An attribute as `Function.attributes` holds it."""
    key, is_pair, value = attribute.partition('"="')
    return (f'{key}"', f'"{value}') if is_pair else (attribute, None)
