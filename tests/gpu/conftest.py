"""Every module that a test runs on Vulkan must pass spirv-val, and must leave the validation layer silent."""

import os
import subprocess

import pytest

import lanewise as lw
from lanewise.runtime.vulkan.devices import using_device

# The loader reads these when Vulkan starts, which another folder's test may bring about.
os.environ["VK_LOADER_LAYERS_ENABLE"] = "*validation"
os.environ["VK_LAYER_VALIDATE_SYNC"] = "1"


@pytest.fixture(scope="session")
def validate(tool):
    def run(code, environment="vulkan1.1"):
        done = subprocess.run([tool("spirv-val"), "--target-env", environment, "-"], input=code, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()

    return run


@pytest.fixture
def device(validate, monkeypatch, capfd):
    try:
        with using_device() as device:
            compile = device._compile
    except lw.DeviceError as error:
        pytest.skip(f"needs a Vulkan driver: {error}")
    monkeypatch.setattr(device, "_compile", lambda program: validate(program.code) or compile(program))
    yield device
    assert "Validation" not in "".join(capfd.readouterr())


@pytest.fixture
def on_gpu(device):
    return lw.jit(target="vulkan", cache=False)
