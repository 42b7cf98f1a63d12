"""What a first call may import. Most of its time goes to imports, so a new feature must wait until it is needed."""

import sys

PROGRAM = """
    import gc, sys

    before = set(sys.modules)

    @lw.jit
    def saxpy(a, x, y):
        for i in range(len(x)):
            y[i] += a * x[i]

    saxpy(2.0, np.ones(9), np.ones(9))
    assert gc.isenabled() and gc.get_freeze_count() < 1000
    print(*set(sys.modules) - before)
    """
LOADER = {"kernel", "dispatch", "runtime", "numeric", "frontend", "backends"}
COMPILER = {"pipeline", "optimizer", "ir", "semantics", "analysis", "targets", "transforms", "vectorizer", "library"}


def own_and_others(printed):
    names = [name.split(".") for name in printed.split()]
    own = [parts[1] for parts in names if parts[0] == "lanewise"]
    return own, {parts[0] for parts in names} - {"lanewise", *sys.stdlib_module_names}


def test_a_plain_first_call_imports_only_the_compiler_and_a_later_run_only_the_loader(cache_folder, script):
    own, others = own_and_others(script(PROGRAM))
    assert set(own) <= LOADER | COMPILER and others == {"llvmlite"}
    assert len(own) <= 210  # at about 0.3 ms each
    own, others = own_and_others(script(PROGRAM))
    assert set(own) <= LOADER and others == {"llvmlite"}
    assert len(own) <= 35


def test_objects_that_the_program_has_frozen_stay_frozen(cache_folder, script):
    program = """
        import gc

        gc.freeze()
        frozen = gc.get_freeze_count()
        print(lw.jit(lambda x: x + 1)(1), gc.get_freeze_count() > frozen // 2)
        """
    assert script(program) == "2 True"
