"""States that a rule's result refines its pattern, and asks z3 for a counterexample."""

from typing import NamedTuple

import z3

from lanewise.ir import flags, ops
from lanewise.ir.types import DOUBLE, FLOAT, HALF, I1, FloatType, Type, integer
from lanewise.numeric import floats
from lanewise.semantics.floats import IEEE_MODE, is_nan, is_power_of_two, is_signalling, magnitude
from lanewise.semantics.meanings import run
from lanewise.semantics.step import Step
from lanewise.transforms.combine.instantiation import Instantiation
from lanewise.transforms.combine.terms import Application, Literal, literal_value
from support.prover.formulas import Script
from support.prover.typings import is_float, mentions_floats, typings

REAL_FORMATS = {HALF: floats.HALF, FLOAT: floats.SINGLE, DOUBLE: floats.DOUBLE}
# Formats in which z3 can multiply and divide, by their exponent and fraction bits.
SMALL_FORMATS = {
    FloatType(f"e{format.exponent_bits}m{format.fraction_bits}", format.width): format
    for format in (floats.FloatFormat(*bits) for bits in ((3, 2), (4, 3), (5, 7), (7, 17)))
}
_FORMATS = REAL_FORMATS | SMALL_FORMATS

# Poison from several flags is the union of each one's, so it is enough to prove a rule for one at a time.
_INHERITABLE = {
    **dict.fromkeys((ops.ADD, ops.SUB, ops.MUL, ops.SHL, ops.TRUNC), (flags.NSW, flags.NUW)),
    **dict.fromkeys((ops.LSHR, ops.ASHR, ops.SDIV, ops.UDIV), (flags.EXACT,)),
    ops.OR: (flags.DISJOINT,),
    ops.ICMP: (flags.SAMESIGN,),
}
_KEEP_NAN_BITS = (ops.FNEG, ops.FABS, ops.COPYSIGN, ops.SELECT, ops.FREEZE, ops.BITCAST, ops.XOR)
_TACTIC = "(then simplify fpa2bv simplify ackermannize_bv bit-blast sat)"


class Refuted(AssertionError):
    pass


class Unproved(AssertionError):
    """The solver gave up, or the rule was never put to it."""


class Lane(NamedTuple):
    type: Type
    bits: object
    poison: object


class Sides(Instantiation):
    """Both sides of one rule at one choice of types, flags and floating-point mode."""

    def __init__(self, typed, root_flags, ieee):
        self.script = Script(_FORMATS)
        self.ieee = ieee
        self.undefined = self.fails = 0
        self.bindings = {}
        operands = [self._matched(operand, typed, index) for index, operand in enumerate(typed.operands)]
        # A check beneath the root stays in the program, and has passed.
        self.undefined, self.fails = self.undefined | self.fails, 0
        root_flags |= typed.term.flags
        source = self.apply(typed.term.op, typed.type, operands, root_flags, typed.term.predicate)
        super().__init__(self.bindings | {"result": source}, root_flags)

    def take_effects(self):
        effects = self.undefined, self.fails
        self.undefined = self.fails = 0
        return effects

    def literal(self, text, type):
        if text == "poison":
            return Lane(type, 0, 1)
        bits = _FORMATS[type].from_float(float(text)) if is_float(type) else literal_value(text, type).unsigned
        return Lane(type, bits, 0)

    def apply(self, op, type, operands, flags, predicate):
        _check_types(op, type, [operand.type for operand in operands])
        attr = IEEE_MODE if op is ops.FMED3 and self.ieee else predicate
        _, bits, poisoned = zip(*operands, strict=True)
        step = run(Step(self.script, op, type, operands[0].type, bits, poisoned, flags, attr))
        self.undefined |= step.undefined
        self.fails |= step.fails
        return Lane(type, step.result, step.poison)

    def _matched(self, typed, parent, index):
        term, type = typed.term, typed.type
        if isinstance(term, Literal):
            return self.literal(term.name, type)
        if isinstance(term, Application):
            operands = [self._matched(operand, typed, i) for i, operand in enumerate(typed.operands)]
            lane = self.apply(term.op, type, operands, term.flags, term.predicate)
            # The instruction may carry flags that the pattern doesn't name.
            self.bindings[term.label] = lane._replace(poison=lane.poison | self.script.arbitrary(1, "poisoned"))
            return self.bindings[term.label]
        if term.name == "_" or term.name not in self.bindings:
            is_constant = term.name.isupper() or ops.IMMEDIATE_OPERAND.get(parent.term.op) == index
            poison = 0 if is_constant else self.script.arbitrary(1, f"{term.name} is poison")
            self.bindings[term.name] = Lane(type, self.script.arbitrary(type.bits, term.name), poison)
        return self.bindings[term.name]

    def holds(self, guard):
        if guard.name in ("ieee", "not_ieee"):
            return self.ieee == (guard.name == "ieee")
        if guard.name in ("varies", "absorbs_trunc"):
            return 1  # these only say when a rule is worth applying
        if (answer := self.types_agree(guard)) is not None:
            return answer
        lanes = [self.build(term) for term in ([guard] if guard.op else guard.arguments)]
        undefined, fails = self.take_effects()
        condition = (undefined | fails) ^ 1
        for lane in lanes:
            condition &= self._has_property(lane, guard)
        return condition

    def _has_property(self, lane, guard):
        if guard.name == "quiet":
            return is_signalling(lane.bits, _FORMATS[lane.type]) ^ 1
        if guard.name == "never_negative":
            return self.apply(ops.FCMP, I1, [lane, self.literal("0.0", lane.type)], 0, "uge").bits
        if guard.op or guard.name == "defined":
            return (lane.poison ^ 1) & (lane.bits if guard.op else 1)
        test = {"signals": is_signalling, "power_of_two": is_power_of_two}[guard.name]
        return (lane.poison ^ 1) & test(lane.bits, _FORMATS[lane.type])


def _check_types(op, type, operands):
    if op in (ops.SEXT, ops.ZEXT, ops.FPEXT):
        assert operands[0].bits < type.bits, f"{op} from {operands[0]} to {type}"
    elif op in (ops.TRUNC, ops.FPTRUNC):
        assert operands[0].bits > type.bits, f"{op} from {operands[0]} to {type}"
    elif not op.is_cast:
        alike = operands[op is ops.SELECT : ops.IMMEDIATE_OPERAND.get(op)]
        wanted = alike[0] if op in (ops.ICMP, ops.FCMP) else type
        assert all(operand is wanted for operand in alike), f"{op} of {operands} giving {type}"


def _counterexample_query(rule, typed, root_flags, ieee):
    """None if the guards rule out this case."""
    sides = Sides(typed, root_flags, ieee)
    script, source = sides.script, sides.bindings["result"]
    source_undefined, source_fails = sides.take_effects()
    assumed = source_undefined ^ 1
    for guard in rule.guards:
        assumed &= sides.holds(guard)
        if isinstance(assumed, int) and not assumed:
            return None
    target = sides.build(rule.result, source.type)
    assert target.type is source.type, f"the result is {target.type}, not {source.type}"
    target_undefined, target_fails = sides.take_effects()

    same = script.equal(source.bits, target.bits)
    if is_float(source.type):
        format = _FORMATS[source.type]
        applied = [node.term.op for node in typed.walk() if node.operands]
        if any(op not in _KEEP_NAN_BITS for op in applied):
            same |= is_nan(source.bits, format) & is_nan(target.bits, format)
        if sides.root_flags & flags.NSZ:
            same |= script.equal(magnitude(source.bits | target.bits, format), 0)
    acceptable = source_fails | source.poison | (same & (target.poison ^ 1))
    return script.assertion(assumed & (target_undefined | (source_fails ^ target_fails) | (acceptable ^ 1)))


def _cases(rule, types):
    pattern = rule.patterns[0]
    root_flags = [0]
    if ".*" in rule.text:
        may_be_float = mentions_floats(pattern) or pattern.op is ops.SELECT
        root_flags += (flags.NNAN, flags.NINF) if may_be_float else _INHERITABLE.get(pattern.op, ())
    for typed in typings(pattern, types):
        for inherited in root_flags:
            for ieee in (False, True) if pattern.op is ops.FMED3 else (False,):
                yield typed, inherited, ieee


def prove(rule, widths, formats, seconds=60):
    """Gives the number of cases proved: the rule's typings from these integer widths and float types."""
    types = [*map(integer, widths), *(formats if mentions_floats(rule.patterns[0]) else ())]
    context = z3.main_ctx().ref()
    proved = 0
    for typed, root_flags, ieee in _cases(rule, types):
        query = _counterexample_query(rule, typed, root_flags, ieee)
        if query is None:
            continue
        check = f"(check-sat-using (try-for {_TACTIC} {round(seconds * 1000)}))"
        z3.Z3_eval_smtlib2_string(context, "(push)")
        try:
            answer = z3.Z3_eval_smtlib2_string(context, query + check).strip()
            case = f"{rule}\nwith types {[node.type for node in typed.walk()]}, flags {root_flags:#x}"
            if answer == "sat":
                raise Refuted(f"{case}\n{z3.Z3_eval_smtlib2_string(context, '(get-model)')}")
            if answer != "unsat":
                raise Unproved(f"{case}\nz3 answered {answer}")
        finally:
            z3.Z3_eval_smtlib2_string(context, "(pop)")
        proved += 1
    if not proved:
        raise Unproved(f"{rule}\nhas no typing here")
    return proved
