"""Instruction flags, as bits of `Instr.flags`."""

NUW = 1 << 0
NSW = 1 << 1
EXACT = 1 << 2
DISJOINT = 1 << 3
NNEG = 1 << 4
SAMESIGN = 1 << 5
INBOUNDS = 1 << 6
NUSW = 1 << 7
REASSOC = 1 << 8
NNAN = 1 << 9
NINF = 1 << 10
NSZ = 1 << 11
ARCP = 1 << 12
CONTRACT = 1 << 13
AFN = 1 << 14
VOLATILE = 1 << 15
STRICTFP = 1 << 16  # on the call of an intrinsic

FAST = REASSOC | NNAN | NINF | NSZ | ARCP | CONTRACT | AFN
# The flags whose broken promise gives poison: drop them when an instruction runs where it didn't before.
POISONING = NUW | NSW | EXACT | DISJOINT | NNEG | SAMESIGN | INBOUNDS | NUSW | NNAN | NINF

# LLVM's words, in the order that it prints them.
WORDS = {
    "volatile": VOLATILE,
    "inbounds": INBOUNDS,
    "nusw": NUSW,
    "nuw": NUW,
    "nsw": NSW,
    "exact": EXACT,
    "disjoint": DISJOINT,
    "nneg": NNEG,
    "samesign": SAMESIGN,
    "fast": FAST,
    "reassoc": REASSOC,
    "nnan": NNAN,
    "ninf": NINF,
    "nsz": NSZ,
    "arcp": ARCP,
    "contract": CONTRACT,
    "afn": AFN,
}
