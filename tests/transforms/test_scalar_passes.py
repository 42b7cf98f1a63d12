from pathlib import Path

from support.filetests import filetest

from lanewise.transforms.dce import eliminate_dead_code
from lanewise.transforms.gvn import number_values
from lanewise.transforms.inlining import inline_calls
from lanewise.transforms.licm import hoist_invariants
from lanewise.transforms.prove import prove
from lanewise.transforms.reassociation import shorten_recurrences
from lanewise.transforms.sccp import propagate_constants
from lanewise.transforms.simplifycfg import simplify_cfg
from lanewise.transforms.unrolling import unroll_short_loops

HERE = Path(__file__).parent

test_dce = filetest(HERE / "dce", eliminate_dead_code)
test_gvn = filetest(HERE / "gvn", number_values)
test_inlining = filetest(HERE / "inlining", inline_calls, simplify_cfg)
test_licm = filetest(HERE / "licm", hoist_invariants)
test_prove = filetest(HERE / "prove", prove, eliminate_dead_code)
test_reassociation = filetest(HERE / "reassociation", shorten_recurrences)
test_sccp = filetest(HERE / "sccp", propagate_constants)
test_simplifycfg = filetest(HERE / "simplifycfg", simplify_cfg)
test_unrolling = filetest(HERE / "unrolling", unroll_short_loops, propagate_constants, simplify_cfg)
