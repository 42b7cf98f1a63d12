"""The op table: every operation of the IR, with its spelling and traits.

An op is a singleton, so compare with `is`. A name with a dot is printed as a call. `llvm.*` ops have LLVM's operands,
in LLVM's order; `lw.*` ops are our own, and a back end lowers them.
"""

from __future__ import annotations

LANEWISE = 1 << 0  # on vectors, it works on each lane alone
COMMUTATIVE = 1 << 1  # in its first two operands
CAST = 1 << 2
MAY_TRAP = 1 << 3  # some operands are undefined behaviour, so it can't be speculated
READS = 1 << 4
WRITES = 1 << 5  # or has another effect that must be kept
CHECKS = 1 << 6  # may raise; `attr` is its Site
TERMINATOR = 1 << 7
PINNED = 1 << 8  # has no effect, but its place or identity matters

OPS: dict[str, Op] = {}


class Op:
    __slots__ = (
        "checks",
        "commutative",
        "is_call",
        "is_cast",
        "is_terminator",
        "lanewise",
        "may_trap",
        "name",
        "pure",
        "reads",
        "writes",
    )

    def __init__(self, name: str, traits: int = 0) -> None:
        self.name = name
        self.is_call = "." in name
        self.lanewise = bool(traits & LANEWISE)
        self.commutative = bool(traits & COMMUTATIVE)
        self.is_cast = bool(traits & CAST)
        self.may_trap = bool(traits & MAY_TRAP)
        self.reads = bool(traits & READS)
        self.writes = bool(traits & WRITES)
        self.checks = bool(traits & CHECKS)
        self.is_terminator = bool(traits & TERMINATOR)
        # The result depends on the operands alone, and nothing else happens.
        self.pure = not traits & (READS | WRITES | CHECKS | TERMINATOR | PINNED)
        OPS[name] = self

    def __repr__(self) -> str:
        return self.name


# Integers
ADD = Op("add", LANEWISE | COMMUTATIVE)
SUB = Op("sub", LANEWISE)
MUL = Op("mul", LANEWISE | COMMUTATIVE)
UDIV = Op("udiv", LANEWISE | MAY_TRAP)
SDIV = Op("sdiv", LANEWISE | MAY_TRAP)
UREM = Op("urem", LANEWISE | MAY_TRAP)
SREM = Op("srem", LANEWISE | MAY_TRAP)
FLOOR_DIV = Op("lw.floor.div", LANEWISE | MAY_TRAP)  # Python's //, undefined where `sdiv` is
FLOOR_MOD = Op("lw.floor.mod", LANEWISE | MAY_TRAP)  # Python's %, likewise
SHL = Op("shl", LANEWISE)
LSHR = Op("lshr", LANEWISE)
ASHR = Op("ashr", LANEWISE)
AND = Op("and", LANEWISE | COMMUTATIVE)
OR = Op("or", LANEWISE | COMMUTATIVE)
XOR = Op("xor", LANEWISE | COMMUTATIVE)
ICMP = Op("icmp", LANEWISE)  # attr: the predicate, as LLVM spells it
SMIN = Op("llvm.smin", LANEWISE | COMMUTATIVE)
SMAX = Op("llvm.smax", LANEWISE | COMMUTATIVE)
UMIN = Op("llvm.umin", LANEWISE | COMMUTATIVE)
UMAX = Op("llvm.umax", LANEWISE | COMMUTATIVE)
ABS = Op("llvm.abs", LANEWISE)
CTPOP = Op("llvm.ctpop", LANEWISE)
CTLZ = Op("llvm.ctlz", LANEWISE)
CTTZ = Op("llvm.cttz", LANEWISE)
BSWAP = Op("llvm.bswap", LANEWISE)
FSHL = Op("llvm.fshl", LANEWISE)
FSHR = Op("llvm.fshr", LANEWISE)
SADD_OVERFLOW = Op("llvm.sadd.with.overflow", COMMUTATIVE)
SSUB_OVERFLOW = Op("llvm.ssub.with.overflow")
SMUL_OVERFLOW = Op("llvm.smul.with.overflow", COMMUTATIVE)

# Saturating and fixed-point arithmetic
SADD_SAT = Op("llvm.sadd.sat", LANEWISE | COMMUTATIVE)
UADD_SAT = Op("llvm.uadd.sat", LANEWISE | COMMUTATIVE)
SSUB_SAT = Op("llvm.ssub.sat", LANEWISE)
USUB_SAT = Op("llvm.usub.sat", LANEWISE)
SSHL_SAT = Op("llvm.sshl.sat", LANEWISE)
USHL_SAT = Op("llvm.ushl.sat", LANEWISE)
SMUL_FIX = Op("llvm.smul.fix", LANEWISE | COMMUTATIVE)
UMUL_FIX = Op("llvm.umul.fix", LANEWISE | COMMUTATIVE)
SMUL_FIX_SAT = Op("llvm.smul.fix.sat", LANEWISE | COMMUTATIVE)
UMUL_FIX_SAT = Op("llvm.umul.fix.sat", LANEWISE | COMMUTATIVE)
SDIV_FIX = Op("llvm.sdiv.fix", LANEWISE | MAY_TRAP)
UDIV_FIX = Op("llvm.udiv.fix", LANEWISE | MAY_TRAP)
SDIV_FIX_SAT = Op("llvm.sdiv.fix.sat", LANEWISE | MAY_TRAP)
UDIV_FIX_SAT = Op("llvm.udiv.fix.sat", LANEWISE | MAY_TRAP)

# Idioms that targets have an instruction for. semantics/idioms.py has their formulas.
SMUL_HIGH = Op("lw.smul.high", LANEWISE | COMMUTATIVE)
UMUL_HIGH = Op("lw.umul.high", LANEWISE | COMMUTATIVE)
SMUL_ROUND_SAT = Op("lw.smul.round.sat", LANEWISE | COMMUTATIVE)
UAVG_ROUND = Op("lw.uavg.round", LANEWISE | COMMUTATIVE)
SABS_DIFF = Op("lw.sabs.diff", LANEWISE | COMMUTATIVE)
UABS_DIFF = Op("lw.uabs.diff", LANEWISE | COMMUTATIVE)
TRUNC_SSAT = Op("lw.trunc.ssat", LANEWISE | CAST)  # a signed value, clamped to the narrower signed range
TRUNC_USAT = Op("lw.trunc.usat", LANEWISE | CAST)  # a signed value, clamped to the narrower unsigned range
SDOT2 = Op("lw.sdot2", LANEWISE | COMMUTATIVE)  # (a, b, c, d): a * b + c * d, at twice their width
SDOT_PAIRS = Op("lw.sdot.pairs", COMMUTATIVE)  # lane i: `sdot2` of the operands' lanes 2i and 2i + 1
SUM_ABS_DIFF = Op("lw.sum.abs.diff", COMMUTATIVE)  # lane i, an i64: the sum of `uabs.diff` over bytes 8i to 8i + 7

# Floats
FNEG = Op("fneg", LANEWISE)
FADD = Op("fadd", LANEWISE | COMMUTATIVE)
FSUB = Op("fsub", LANEWISE)
FMUL = Op("fmul", LANEWISE | COMMUTATIVE)
FDIV = Op("fdiv", LANEWISE)
FREM = Op("frem", LANEWISE)
FCMP = Op("fcmp", LANEWISE)  # attr: the predicate
FABS = Op("llvm.fabs", LANEWISE)
COPYSIGN = Op("llvm.copysign", LANEWISE)
SQRT = Op("llvm.sqrt", LANEWISE)
FMA = Op("llvm.fma", LANEWISE | COMMUTATIVE)
FMULADD = Op("llvm.fmuladd", LANEWISE | COMMUTATIVE)
FLOOR = Op("llvm.floor", LANEWISE)
CEIL = Op("llvm.ceil", LANEWISE)
FTRUNC = Op("llvm.trunc", LANEWISE)
ROUND = Op("llvm.round", LANEWISE)
ROUNDEVEN = Op("llvm.roundeven", LANEWISE)
MINNUM = Op("llvm.minnum", LANEWISE | COMMUTATIVE)
MAXNUM = Op("llvm.maxnum", LANEWISE | COMMUTATIVE)
MINIMUM = Op("llvm.minimum", LANEWISE | COMMUTATIVE)
MAXIMUM = Op("llvm.maximum", LANEWISE | COMMUTATIVE)
MINIMUMNUM = Op("llvm.minimumnum", LANEWISE | COMMUTATIVE)
MAXIMUMNUM = Op("llvm.maximumnum", LANEWISE | COMMUTATIVE)
FMED3 = Op("llvm.amdgcn.fmed3")
MED3 = Op("lw.med3", LANEWISE)  # the median of three floats, or the least that is no NaN; the combiner lowers it

# Casts
TRUNC = Op("trunc", LANEWISE | CAST)
ZEXT = Op("zext", LANEWISE | CAST)
SEXT = Op("sext", LANEWISE | CAST)
FPTRUNC = Op("fptrunc", LANEWISE | CAST)
FPEXT = Op("fpext", LANEWISE | CAST)
FPTOUI = Op("fptoui", LANEWISE | CAST)
FPTOSI = Op("fptosi", LANEWISE | CAST)
UITOFP = Op("uitofp", LANEWISE | CAST)
SITOFP = Op("sitofp", LANEWISE | CAST)
PTRTOINT = Op("ptrtoint", LANEWISE | CAST)
INTTOPTR = Op("inttoptr", LANEWISE | CAST)
ADDRSPACECAST = Op("addrspacecast", LANEWISE | CAST)
BITCAST = Op("bitcast", LANEWISE | CAST)  # lanewise only where it keeps the lane count

# Choice
SELECT = Op("select", LANEWISE)
FREEZE = Op("freeze", LANEWISE)
PHI = Op("phi", PINNED)  # `targets` holds the predecessor of each operand

# Vectors and aggregates
EXTRACTELEMENT = Op("extractelement")
INSERTELEMENT = Op("insertelement")
SHUFFLEVECTOR = Op("shufflevector")  # attr: the lanes taken, -1 for poison
EXTRACTVALUE = Op("extractvalue")  # attr: the indices
INSERTVALUE = Op("insertvalue")  # attr: the indices
REDUCE_ADD = Op("llvm.vector.reduce.add")
REDUCE_MUL = Op("llvm.vector.reduce.mul")
REDUCE_AND = Op("llvm.vector.reduce.and")
REDUCE_OR = Op("llvm.vector.reduce.or")
REDUCE_XOR = Op("llvm.vector.reduce.xor")
REDUCE_SMIN = Op("llvm.vector.reduce.smin")
REDUCE_SMAX = Op("llvm.vector.reduce.smax")
REDUCE_UMIN = Op("llvm.vector.reduce.umin")
REDUCE_UMAX = Op("llvm.vector.reduce.umax")

# Memory. The `attr` of an access is its alignment in bytes.
ALLOCA = Op("alloca", PINNED)  # (count?); attr: (type, alignment)
GEP = Op("getelementptr", LANEWISE)  # attr: the source element type
ELEMENT = Op("lw.element", LANEWISE)  # (base, index, extent, stride in bytes, index, ...): an array element's address
LOAD = Op("load", READS | MAY_TRAP)  # (address)
STORE = Op("store", WRITES | MAY_TRAP)  # (value, address)
MASKED_LOAD = Op("llvm.masked.load", READS | MAY_TRAP)  # (address, mask, passthrough)
MASKED_STORE = Op("llvm.masked.store", WRITES | MAY_TRAP)  # (value, address, mask)
GATHER = Op("llvm.masked.gather", READS | MAY_TRAP)  # (addresses, mask, passthrough)
SCATTER = Op("llvm.masked.scatter", WRITES | MAY_TRAP)  # (value, addresses, mask)
EXPAND_LOAD = Op("llvm.masked.expandload", READS | MAY_TRAP)  # (address, mask, passthrough)
COMPRESS_STORE = Op("llvm.masked.compressstore", WRITES | MAY_TRAP)  # (value, address, mask)
ATOMIC_LOAD = Op("load atomic", READS | WRITES | MAY_TRAP)  # (address); attr: (alignment, ordering)
ATOMIC_STORE = Op("store atomic", READS | WRITES | MAY_TRAP)  # (value, address); attr: (alignment, ordering)
ATOMIC_RMW = Op("atomicrmw", READS | WRITES | MAY_TRAP)  # (address, value); attr: (alignment, ordering, operation)
CMPXCHG = Op("cmpxchg", READS | WRITES | MAY_TRAP)  # (address, old, new); attr: (alignment, success, failure ordering)

# Checks
CHECK = Op("lw.check", CHECKS)  # (ok, values for the message...)
SUBSCRIPT = Op("lw.subscript", CHECKS)  # (index, extent): the index, plus the extent if negative; in [0, extent)
ADD_CHECKED = Op("lw.add.checked", CHECKS | COMMUTATIVE)  # the exact signed result, if it fits
SUB_CHECKED = Op("lw.sub.checked", CHECKS)
MUL_CHECKED = Op("lw.mul.checked", CHECKS | COMMUTATIVE)
ALLOCATE = Op("lw.allocate", CHECKS | WRITES)  # (bytes, zeroed): memory that nothing else points to

# Control. A terminator's `targets` are its successors, and `weights` has one entry for each.
CALL = Op("call", READS | WRITES | MAY_TRAP)  # (callee, arguments...); the callee's attributes may promise less
JUMP = Op("jump", TERMINATOR)  # printed as `br label`
BRANCH = Op("br", TERMINATOR)  # (condition); targets: if true, if false
SWITCH = Op("switch", TERMINATOR)  # (value, case constants...); targets: the default, then the cases
RET = Op("ret", TERMINATOR)
UNREACHABLE = Op("unreachable", TERMINATOR)

# What a checked op computes when it doesn't fail.
UNCHECKED = {ADD_CHECKED: ADD, SUB_CHECKED: SUB, MUL_CHECKED: MUL}

# The check that fails just where an op reports overflow.
OVERFLOW_CHECKED = {SADD_OVERFLOW: ADD_CHECKED, SSUB_OVERFLOW: SUB_CHECKED, SMUL_OVERFLOW: MUL_CHECKED}

DIVISIONS = frozenset((UDIV, SDIV, UREM, SREM, FLOOR_DIV, FLOOR_MOD))

# The op with which a reduction combines its lanes.
REDUCED = {
    REDUCE_ADD: ADD,
    REDUCE_MUL: MUL,
    REDUCE_AND: AND,
    REDUCE_OR: OR,
    REDUCE_XOR: XOR,
    REDUCE_SMIN: SMIN,
    REDUCE_SMAX: SMAX,
    REDUCE_UMIN: UMIN,
    REDUCE_UMAX: UMAX,
}

# Operands that stay scalar constants when the op works on vectors.
IMMEDIATE_OPERAND = {ABS: 1, CTLZ: 1, CTTZ: 1} | {op: 2 for op in OPS.values() if ".fix" in op.name}
