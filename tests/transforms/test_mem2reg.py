from pathlib import Path

from support.filetests import filetest

from lanewise.transforms.mem2reg import promote_slots

test_files = filetest(Path(__file__).parent / "mem2reg", promote_slots)
