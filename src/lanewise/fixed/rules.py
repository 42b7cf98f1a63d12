"""Every rounding and overflow rule, written once over exact integers."""

from __future__ import annotations

from functools import cache

from lanewise.fixed.domain import Domain
from lanewise.numeric.exact import N
from lanewise.numeric.fixed_format import Format

ROUNDINGS = (
    *("floor", "ceil", "toward_zero", "away_from_zero"),
    *("ties_even", "ties_odd", "ties_up", "ties_down", "ties_toward_zero", "ties_away"),
    *("magnitude", "jam", "jam_unbiased"),
)
OVERFLOWS = ("saturate", "saturate_symmetric", "wrap", "numeric_std", "error")

# These two change a value even when the bits that they drop are all zero. A plain number or a quotient has no such
# bits, so it takes the twin that leaves an exact value alone.
EXACT_TWINS = {"magnitude": "toward_zero", "jam": "jam_unbiased"}
_WITHOUT_CARRY = ("floor", "magnitude", "jam", "jam_unbiased")


def round_off(domain: Domain[N], raw: N, count: int, rounding: str) -> N:
    """`raw` without its lowest `count` bits, of which there is at least one."""
    if count > 3 and rounding not in _WITHOUT_CARRY and domain.fills_its_words(raw):
        # These bits only decide whether it is a tie, so dropping them first leaves room for the carry.
        raw, count = raw >> 2 if rounding == "ties_up" else sticky_shift(domain, raw, 2), count - 2
    half = 1 << (count - 1)
    dropped = 2 * half - 1
    match rounding:
        case "floor":
            return raw >> count
        case "ties_even":
            return (raw + ((raw >> count) & 1) + (half - 1)) >> count
        case "ties_up":
            return (raw + half) >> count
        case "ties_down":
            return (raw + (half - 1)) >> count
        case "ties_odd":
            return (raw - ((raw >> count) & 1) + half) >> count
        case "ties_toward_zero":
            return (raw + (raw < 0) + (half - 1)) >> count
        case "ties_away":
            return (raw - (raw < 0) + half) >> count
        case "ceil":
            return (raw + dropped) >> count
        case "toward_zero":
            return (raw + domain.select(raw < 0, dropped, 0)) >> count
        case "away_from_zero":
            return (raw + domain.select(raw < 0, 0, dropped)) >> count
        case "magnitude":
            return (raw >> count) + (raw < 0)
        case "jam":
            return (raw >> count) | 1
        case "jam_unbiased":
            return sticky_shift(domain, raw, count)
    raise ValueError(f"unknown rounding {rounding!r}")


def sticky_shift(domain: Domain[N], raw: N, count: N | int) -> N:
    """Shifts right, and sets the last bit if a set bit fell off. Two such extra bits decide every rounding."""
    dropped = raw & ((domain.constant(1) << count) - 1)
    return (raw >> count) | (dropped > 0)


def fit(domain: Domain[N], raw: N, target: Format) -> N:
    """`raw` brought into the range of `target`."""
    match target.overflow:
        case "saturate":
            return domain.clamp(raw, target.low, target.high)
        case "saturate_symmetric":
            return domain.clamp(raw, max(target.low, -target.high), target.high)
        case "numeric_std" if target.signed:
            return (raw & target.high) | domain.select(raw < 0, target.low, 0)
        case "error":
            domain.require((raw >= target.low) & (raw <= target.high), OverflowError, _overflow_message(target))
    return domain.wrap(raw, target.width, target.signed)


def fit_infinity(domain: Domain[N], is_finite: N, target: Format) -> None:
    """An infinity has no low bits to keep, so only a saturating format takes it."""
    if not target.overflow.startswith("saturate"):
        domain.require(is_finite, OverflowError, f"infinity doesn't fit in {target}; only a saturating format takes it")


def refuse_nan(domain: Domain[N], is_number: N, target: Format) -> None:
    domain.require(is_number, ValueError, _nan_message(target))


@cache
def _nan_message(target: Format) -> str:
    return f"NaN has no value in {target}; replace it first, as np.nan_to_num does"


@cache
def _overflow_message(target: Format) -> str:
    top = target.int_bits - target.signed
    span = f"[{f'-2**{top}' if target.signed else 0}, 2**{top})"
    return f"a value outside {span} doesn't fit in {target}; add integer bits, or let it saturate or wrap"
