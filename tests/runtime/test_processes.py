"""Kernels among several processes: pickled, forked, and sharing a cache."""

import pickle

import numpy as np

import lanewise as lw


def test_a_local_kernel_is_itself_when_unpickled_here():
    kernel = lw.jit(lambda x: x + 1)
    assert pickle.loads(pickle.dumps(kernel)) is kernel


def test_a_kernel_from_a_script_travels_with_its_helpers_and_source(script, tmp_path):
    parcel = str(tmp_path / "parcel")
    script(
        f"""
        import pickle

        TABLE = np.arange(4.0)

        def helper(i):
            return TABLE[i]

        @lw.jit
        def inner(i):
            return helper(i) * 2

        @lw.jit(simd=False)
        def outer(i, offset=1):
            return inner(i) + offset

        @lw.vectorize(identity=0)
        def combined(a, b):
            return a + outer(b)

        with open({parcel!r}, "wb") as file:
            pickle.dump((outer, combined), file)
        """
    )
    (tmp_path / "program.py").unlink()
    with open(parcel, "rb") as file:
        outer, combined = pickle.load(file)
    assert (outer(3), outer.__name__, outer.options.simd) == (7, "outer", False)
    assert combined(np.ones(2), np.arange(2)).tolist() == [2, 4]


def test_forks_during_compilation_and_parallel_work(script, cache_folder):
    printed = script(
        """
        import os, signal, threading

        def total(a):
            s = 0
            for i in lw.prange(len(a)):
                s += int(a[i])
            return s

        def keep_busy():
            while not finished:
                kernel = lw.jit(cache=False)(total)
                for _ in range(200):
                    kernel(a)

        a, finished, children = np.ones(100_000, np.int32), False, []
        thread = threading.Thread(target=keep_busy)
        thread.start()
        for _ in range(8):  # they also fill one cache at once
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(lw.jit(total)(a) != len(a))
            children.append(child)
            thread.join(0.01)
        finished = True
        print({os.waitpid(child, 0)[1] for child in children}, lw.jit(total)(a))
        """
    )
    assert printed == "{0} 100000"
    assert not list(cache_folder.rglob("draft-*"))


def test_a_writer_that_is_killed_leaves_no_entry(script, cache_folder):
    printed = script(
        """
        import os, signal
        from lanewise.runtime import cache

        if os.fork() == 0:
            os.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
            lw.jit(lambda x: x + 1)(1)
        os.wait()
        print([path.name[:5] for path, _ in cache.entries()], lw.jit(lambda x: x + 1)(1), cache.clear())
        """
    )
    assert printed == "['draft'] 2 3"
