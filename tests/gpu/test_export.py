"""Exported code is accepted by each target's own tools, and the OpenCL modules run."""

import json
import re
import subprocess
from importlib.util import find_spec

import numpy as np
import pytest
from support import gpu_kernels
from support.gpu_kernels import ALL, EXACT, assert_same
from support.gpu_launcher import launch

import lanewise as lw

each_kernel = pytest.mark.parametrize("function", ALL, ids=lambda function: function.__name__)


def export(function, folder, target, *arguments):
    return lw.jit(function).export(folder / "new", *(arguments or ALL[function]()), target=target)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def opencl():
    if not find_spec("pyopencl"):
        pytest.skip("needs pyopencl")
    return lambda paths, **arguments: (
        launch(paths, **arguments) or pytest.skip("needs OpenCL with SPIR-V, as in PoCL 7")
    )


@each_kernel
@pytest.mark.parametrize(("target", "environment"), [("spirv-vulkan", "vulkan1.1"), ("spirv-opencl", "opencl1.2")])
def test_spirv_is_valid_and_its_text_is_the_same_module(function, target, environment, tmp_path, validate, tool):
    binary, text, _ = export(function, tmp_path, target)
    validate(binary.read_bytes(), environment)
    run(tool("spirv-as"), "--target-env", environment, text, "-o", tmp_path / "again.spv")
    assert (tmp_path / "again.spv").read_bytes()[12:] == binary.read_bytes()[12:]  # past the generator's number


def test_spirv_has_phis_lines_weights_and_only_the_capabilities_that_it_needs(tmp_path):
    text = export(gpu_kernels.saxpy, tmp_path, "spirv-vulkan")[1].read_text()
    needed = {"Shader", "PhysicalStorageBufferAddresses", "Int64", "SignedZeroInfNanPreserve"}
    assert set(re.findall(r"OpCapability (\w+)", text)) == needed
    assert f"OpLine %file {gpu_kernels.saxpy.__code__.co_firstlineno + 2} " in text
    assert re.search(r"OpBranchConditional \S+ %passed %failed 2000 1", text)
    text = export(gpu_kernels.factors, tmp_path, "spirv-vulkan")[1].read_text()
    assert "OpPhi" in text
    assert not re.search(r"OpVariable \S+ Function", text)


@each_kernel
def test_amd_objects_link_and_ptxas_takes_the_ptx(function, tmp_path, tool):
    processor = ("gfx90a", "gfx1100", "gfx1201")[list(ALL).index(function) % 3]
    code = export(function, tmp_path, f"amdgcn-{processor}")[0]
    run(tool("ld.lld-22"), "-shared", "--no-undefined", code, "-o", tmp_path / "linked")
    code = export(function, tmp_path, "ptx")[0]
    run(tool("ptxas"), code, "-o", tmp_path / "assembled")
    assert f".entry {function.__name__}(" in code.read_text()


def test_no_target_fuses_a_multiply_and_an_add(tmp_path):
    assert not re.search(
        r"v_(fma|mad|mac)\w*_f32", export(gpu_kernels.saxpy, tmp_path, "amdgcn-gfx1030")[1].read_text()
    )
    assert re.findall(r"\b(?:mul|add|fma)\S*f32", export(gpu_kernels.saxpy, tmp_path, "ptx")[0].read_text()) == [
        "mul.rn.f32",
        "add.rn.f32",
    ]


@pytest.mark.parametrize(
    "function", [gpu_kernels.factors, gpu_kernels.wide, gpu_kernels.scratch], ids=lambda function: function.__name__
)
def test_opencl_gives_the_same_bits(function, tmp_path, opencl):
    arguments = dict(zip(function.__code__.co_varnames, EXACT[function](), strict=False))
    names = opencl(export(function, tmp_path, "spirv-opencl"), **arguments)
    function(**arguments)
    assert_same(names["out"], getattr(arguments["out"], "storage", arguments["out"]))


def test_opencl_reports_the_lowest_failure(tmp_path, opencl):
    paths = export(gpu_kernels.saxpy, tmp_path, "spirv-opencl")
    names = opencl(paths, a=0.1, x=np.full(999, 3, np.float32), y=np.ones(700, np.float32))
    assert names["failure"] == "IndexError: index 700 is out of bounds for axis 0 with size 700"
    assert (names["y"] == np.float32(0.1) * np.float32(3) + 1).all()


def test_the_description_covers_a_grid_a_new_array_and_a_reduction(tmp_path, opencl):
    def residual(a):
        out, total = np.zeros(a.shape), 5
        for i in lw.prange(1, a.shape[0]):
            for j in lw.prange(a.shape[1]):
                out[i, j] = a[i, j] - a[i - 1, j]
                total += a[i, j]
        return out, total

    a = np.random.default_rng(0).integers(0, 99, (70, 37))
    paths = export(residual, tmp_path, "spirv-opencl", a)
    description, names = json.loads(paths[-1].read_text()), opencl(paths, a=a)
    (only,) = description["launches"]
    (reduction,) = only["reductions"]
    partials = names[reduction["partials"][0]].view(reduction["types"][0])[: names[only["workgroups"]]]
    out = names[description["result"][0]].view(float).reshape(a.shape)
    assert reduction["combine"] == "add"
    assert_same((out, int(reduction["start"]) + partials.sum()), residual(a))


def test_the_description_names_the_serial_lines_that_it_leaves_out(tmp_path):
    def twice(x):
        for i in lw.prange(len(x)):
            x[i] += 1
        x[0] = 0
        for i in lw.prange(len(x)):
            x[i] *= 2

    paths = export(twice, tmp_path, "ptx", np.ones(3))
    assert [path.name for path in paths] == ["twice_0.ptx", "twice_1.ptx", "twice.json"]
    assert json.loads(paths[-1].read_text())["serial_lines"] == [twice.__code__.co_firstlineno + 3]


def median(x, low, high):
    return lw.med3(x, low, high)


def from_integer(x, low, high):
    return min(max(np.float32(np.int32(x)) * 0.5, -2.0), 3.0)


@pytest.mark.parametrize(
    ("clamp", "is_median"),
    [
        (median, True),
        (lambda x, low, high: min(3.0, max(-2.0, x)), True),  # a NaN becomes -2
        (lambda x, low, high: min(3.0, max(0.0, x)), True),
        (from_integer, True),
        (lambda x, low, high: min(max(x, -2.0), 3.0), False),  # a NaN stays
        (lambda x, low, high: max(-2.0, min(3.0, x)), False),  # a NaN becomes 3
        (lambda x, low, high: min(0.0, max(-2.0, x)), False),  # -0 becomes 0
    ],
)
def test_amd_gets_v_med3_where_it_is_exact(clamp, is_median, tmp_path):
    def apply(x, low, high):
        for i in lw.prange(len(x)):
            x[i] = clamp(x[i], low, high)

    paths = export(apply, tmp_path, "amdgcn-gfx942", np.ones(3, np.float32), np.float32(0), np.float32(1))
    assert ("v_med3_f32" in paths[1].read_text()) == is_median


def test_an_unknown_target_lists_the_known(tmp_path):
    with pytest.raises(ValueError, match="spirv-vulkan"):
        export(gpu_kernels.saxpy, tmp_path, "metal")
    with pytest.raises(ValueError, match="gfx90a"):
        export(gpu_kernels.saxpy, tmp_path, "amdgcn-gfx123")
