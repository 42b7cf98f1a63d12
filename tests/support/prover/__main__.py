"""Proves the rules at many widths: `PYTHONPATH=tests python -m support.prover [TEXT]`, for those that hold TEXT."""

import argparse

from rich.progress import track

from lanewise.transforms.combine.rulebook import standard_rules
from support.prover.scopes import prove_thoroughly

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("text", nargs="?", default="")
wanted = parser.parse_args().text
rules = [rule for rule in standard_rules().all_rules() if wanted in rule.text]
cases = sum(prove_thoroughly(rule) for rule in track(rules, "Proving"))
print(f"{len(rules)} rules proved, in {cases} cases")
