"""Users' names and text, made safe for C."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import chain, count

_KEYWORDS = """
    alignas alignof asm auto bool break case catch char const constexpr continue default delete do double else enum
    explicit export extern false float for friend goto if inline int long mutable namespace new nullptr operator private
    protected public register restrict return short signed sizeof static struct switch template this throw true try
    typedef typename typeof union unsigned using virtual void volatile while xor class compl bitand bitor
"""
_MACROS = """
    NULL EOF NAN INFINITY BUFSIZ MAXFLOAT offsetof stdin stdout stderr errno math_errhandling linux unix i386
    main printf isnan isinf isfinite isnormal signbit fpclassify isunordered islessgreater isless isgreater
"""
# Each of these has a twin that ends in f, and one that ends in l.
_MATH = """
    acos acosh asin asinh atan atan2 atanh cabs carg cbrt ceil cexp clog conj copysign cos cosh cpow csqrt erf erfc exp
    exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod frexp gamma hypot ilogb j0 j1 jn ldexp lgamma llrint llround log
    log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder remquo rint round scalbn sin sincos
    sinh sqrt tan tanh tgamma trunc y0 y1 yn
"""
_LIBRARY = """
    abort abs bsearch calloc clock div exit ffs fopen fread free fwrite getc gets index isalpha isdigit labs llabs
    malloc memchr memcmp memcpy memmove memset putc putchar puts qsort raise rand random read realloc remove
    rename rewind scanf signal srand strcat strchr strcmp strcpy strlen system time tolower toupper write
"""
_RESERVED_PATTERN = r"(lw|LW|M|FP|FLT|DBL|LDBL|HUGE|MATH|SEEK)_.*|.*_(t|MAX|MIN|C|BIT|WIDTH)"


def is_math_function(name: str) -> bool:
    return name in _MATH.split() or (name[-1:] in ("f", "l") and name[:-1] in _MATH.split())


def external_name(name: str, suffix: str) -> str:
    """For a function or a table, which must also differ from the functions of C's library."""
    return f"{name}_{suffix}" if is_math_function(name) or name in _LIBRARY.split() or _is_reserved(name) else name


def status_name(function: str, exception: str) -> str:
    """That of success, for no exception."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]", "_", exception)
    return f"{function}_{words or 'OK'}".upper()


def routine_name(name: str) -> str:
    """For a function of our math library, such as `lanewise.exp.float32`."""
    return name.replace("lanewise", "lw").replace(".", "_")


def _is_reserved(name: str) -> bool:
    return name in _KEYWORDS.split() or name in _MACROS.split() or re.fullmatch(_RESERVED_PATTERN, name) is not None


class Names:
    """Hands out the identifiers of one scope."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = dict.fromkeys(taken)

    def claim(self, wanted: str) -> str:
        plain = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")
        if not plain[:1].isalpha():
            plain = f"v{plain}"
        if _is_reserved(plain):
            plain = f"v_{plain}_" if _is_reserved(f"{plain}_") else f"{plain}_"
        separator = "_" if plain[-1].isdigit() else ""
        candidates = chain([plain], (f"{plain}{separator}{number}" for number in count(2)))
        name = next(name for name in candidates if name not in self.taken)
        self.taken[name] = None
        return name


def comment_text(text: str) -> str:
    """It can't end its comment or start another, and has no trigraph or character that a compiler may warn of."""
    printable = re.sub(r"[^ -~]", "?", text).replace("\\", "?")
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", lambda match: f"{match[0]} ", printable)
