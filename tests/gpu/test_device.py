"""Choosing a device, its memory and limits, and what happens when it fails."""

import gc
import json
import os
import pickle
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.gpu_kernels import Q15, assert_same, saxpy

import lanewise as lw
from lanewise.runtime.vulkan import devices

kernel = lw.jit(target="vulkan")(saxpy)


@lw.jit(target="vulkan")
def mark_then_double(x):
    x[0] = -1
    for i in lw.prange(len(x)):
        x[i] *= 2
    x[1] = x[2]
    for i in lw.prange(len(x)):
        x[i] += 1
    return x, x[3:]


def run_python(code, **environment):
    program = f"import numpy as np, lanewise as lw\ntry:\n    {code}\nexcept lw.DeviceError as error:\n    print(error)"
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(params=["shared memory", "staging"])
def memory(request, device, monkeypatch):
    """Lavapipe shares the host's memory, so the way of a discrete GPU is forced, with a small staging buffer."""
    if request.param == "staging":
        from lanewise.runtime.vulkan import memory

        monkeypatch.setattr(memory, "STAGING_BYTES", 1000)
        monkeypatch.setattr(device, "memory", memory.Memory(device.adapter, device._handle, device.queue))
        device.memory.is_staged = True
    return device.memory


@pytest.fixture
def copies(memory, monkeypatch):
    """The size of each copy: positive to the device, and negative from it."""
    sizes, write, read = [], memory.write, memory.read
    monkeypatch.setattr(memory, "write", lambda *given: sizes.append(len(given[2])) or write(*given))
    monkeypatch.setattr(memory, "read", lambda *given: sizes.append(-given[2]) or read(*given))
    return sizes


def test_the_validation_layer_is_watching(device, capfd):
    from lanewise.runtime.vulkan.api import address, ffi, lib, vk

    info, fence = vk.VkFenceCreateInfo(flags=1 << 9), ffi.new("VkFence*")
    lib.vkCreateFence(device._handle, address(info), ffi.NULL, fence)
    if "Validation" not in "".join(capfd.readouterr()):
        pytest.skip("needs the Vulkan validation layer")
    assert lib.vkDeviceWaitIdle(device._handle) == 0


def test_only_a_written_argument_is_copied_back(copies):
    x, y = np.arange(500.0), np.ones(700)
    x.flags.writeable = False
    kernel(2.0, x, y)
    assert_same(y[:500], 2 * x + 1)
    assert sorted(copies) == [-5600, 4000, 5600]


def test_device_arrays_stay_on_the_device(copies):
    x, y = lw.to_device(np.arange(500.0)), lw.to_device(np.ones(1000)[::2])
    copies.clear()
    for _ in range(3):
        kernel(1.0, x, y=y)
    assert copies == []
    assert (y.shape, y.dtype, len(y)) == ((500,), np.float64, 500)
    assert_same(np.asarray(y), 3 * np.arange(500.0) + 1)


def test_serial_code_moves_only_the_elements_that_it_uses(copies):
    x, expected = lw.to_device(np.arange(500.0)), np.arange(500.0)
    copies.clear()
    whole, view = mark_then_double(x)
    assert set(map(abs, copies)) == {8}
    assert whole is x
    assert_same((x.to_host(), view.to_host()), mark_then_double.py_func(expected))


def test_device_arrays_of_every_sort(memory):
    fixed = Q15.array([0.5, -0.25])
    assert lw.to_device(fixed).to_host().format is Q15
    for array in (fixed, np.zeros((0, 3)), np.arange(6).reshape(2, 3).T, np.array(True), np.arange(4)[::-1]):
        assert_same(pickle.loads(pickle.dumps(lw.to_device(array))).to_host(), array)
    with pytest.raises(lw.CompileError, match="float16"):
        lw.to_device(np.ones(3, np.float16))
    with pytest.raises(lw.CompileError, match="DeviceArray"):
        lw.jit(saxpy)(1.0, lw.to_device(np.ones(3)), np.ones(3))


def test_a_strided_argument_keeps_its_gaps_and_an_unaligned_one_is_refused(memory):
    y = np.ones(600)
    kernel(1.0, np.frombuffer(b"\0" + np.arange(200.0).tobytes(), offset=1), y[::-3])
    assert_same(y[::-1].reshape(200, 3), np.c_[np.arange(200.0) + 1, np.ones((200, 2))])
    with pytest.raises(ValueError, match="aligned"):
        kernel(1.0, np.zeros(4, "u1,f8")["f1"], y[::-3])


def test_unused_buffers_and_pipelines_are_freed(device, monkeypatch):
    from lanewise.runtime.vulkan import device as device_module
    from lanewise.runtime.vulkan import memory

    monkeypatch.setattr(memory, "POOL_BYTES", 0)
    monkeypatch.setattr(device_module, "_MOST_PIPELINES", 1)
    array = lw.to_device(np.ones(100))
    destroyed = []
    buffer, destroy = array._region.buffer, array._region.buffer.destroy
    buffer.destroy = lambda: destroyed.append(destroy())
    mark_then_double(array)
    assert len(device._pipelines) == 1
    del array
    gc.collect()
    assert len(destroyed) == 1


def test_an_array_beyond_one_binding_and_one_dispatch(on_gpu):
    @on_gpu
    def mark(a, count, step):
        for i in lw.prange(count):
            if i % 4096 == 0:
                a[i * step] = 1 + i // 4096 % 100

    a, count = np.zeros(140_000_000, np.uint8), 65535 * 128 + 300_000
    mark(a, count, 16)
    assert_same(a[: count * 16 : 4096 * 16], (1 + np.arange(-(-count // 4096)) % 100).astype(np.uint8))
    with pytest.raises(IndexError, match=f"index {2072 * 4096 * 16} "):
        mark(a[: 2072 * 4096 * 16], count, 16)


def test_calls_from_several_threads(device):
    def work(scale):
        y = np.zeros(300)
        for _ in range(10):
            kernel(float(scale), np.ones(300), y)
        return y.sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [0, 3000, 6000, 9000]


def failing_at(call, status, monkeypatch):
    """Makes the driver give `status` for that wait, counting from now."""
    from lanewise.runtime.vulkan import queue

    real, calls = queue.lib, iter(range(1, 1000))

    class Driver:
        def __getattr__(self, name):
            return getattr(real, name)

        def vkWaitForFences(self, *arguments):
            return real.vkWaitForFences(*arguments) or (status if next(calls) == call else 0)

    monkeypatch.setattr(queue, "lib", Driver())


def test_a_lost_device_leaves_arrays_intact_and_is_opened_again(device, monkeypatch):
    from lanewise.runtime.vulkan.api import vk

    monkeypatch.setattr(devices._State, "device", device)  # so that later tests have it back
    x, resident = np.arange(300.0), lw.to_device(np.ones(3))
    failing_at(2, vk.VK_ERROR_DEVICE_LOST, monkeypatch)
    with pytest.raises(lw.DeviceError, match="the GPU was lost"):
        mark_then_double(x)
    assert_same(x, np.arange(300.0))
    assert mark_then_double(x)[0][5] == 11
    with pytest.raises(lw.DeviceError, match="lost with its GPU"):
        resident.to_host()


def test_too_little_memory_and_a_missing_feature(device, on_gpu, monkeypatch):
    x = np.arange(3000.0)
    with monkeypatch.context() as patch, pytest.raises(lw.DeviceError, match="a part at a time"):
        patch.setattr(device.adapter, "largest_allocation", 8192)
        mark_then_double(x)
    monkeypatch.setattr(device.adapter, "features", set(device.adapter.features) - {"shaderFloat64"})
    monkeypatch.setattr(device, "_pipelines", {})
    with pytest.raises(lw.DeviceError, match=r"needs shaderFloat64.*use float32"):
        mark_then_double(x)
    assert_same(x, np.arange(3000.0))
    kernel(0.5, y := np.ones(3, np.float32), z := np.ones(3, np.float32))
    assert_same(z, 1.5 * y)


def test_a_real_gpu_is_preferred_and_the_user_may_choose(device, monkeypatch):
    from lanewise.runtime.vulkan.adapters import candidates

    found = [SimpleNamespace(kind=kind) for kind in ("software", "integrated", "discrete")]
    for wanted, number in (("", 2), ("0", 0), ("Integr", 1)):
        monkeypatch.setenv("LANEWISE_DEVICE", wanted)
        assert candidates(found) == [found[number]]
    monkeypatch.setenv("LANEWISE_DEVICE", "7")
    with pytest.raises(lw.DeviceError, match="names no device"):
        candidates(found)


def test_no_driver_and_no_package(device, tmp_path):
    assert "no Vulkan driver" in run_python("lw.to_device([1])", VK_DRIVER_FILES=str(tmp_path / "none.json"))
    assert "lanewise[gpu]" in run_python("import sys; sys.modules['vulkan'] = None; lw.to_device([1])")


def test_a_forked_child_is_told_to_spawn(device, monkeypatch):
    monkeypatch.setattr(devices._State, "process", os.getpid() + 1)
    with pytest.raises(lw.DeviceError, match="spawn"):
        lw.to_device([1])


def test_the_lavapipe_of_debian_12_is_refused(device):
    driver = Path(f"/usr/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json")
    if not driver.exists() or not json.loads(driver.read_text())["ICD"]["api_version"].endswith(".230"):
        pytest.skip("needs Debian 12's mesa-vulkan-drivers")
    assert "truncates loops" in run_python("lw.to_device([1])", VK_DRIVER_FILES=str(driver))


def test_a_cached_kernel_and_a_disabled_one(device, monkeypatch):
    kernel(2.0, np.ones(3), np.ones(3))
    monkeypatch.setattr("lanewise.gpu.pipeline.Offloaded", None)
    y = lw.to_device(np.ones(3))
    lw.jit(target="vulkan")(saxpy)(2.0, np.ones(3), y)
    monkeypatch.setenv("LANEWISE_DISABLE_JIT", "1")
    lw.jit(target="vulkan")(saxpy)(2.0, np.ones(3), y)
    assert_same(y.to_host(), np.full(3, 5.0))
