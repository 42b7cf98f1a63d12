"""Runs an exported kernel through OpenCL, knowing only what its description says.

That happens in a process of its own, since PoCL's LLVM crashes beside lavapipe's.
"""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

from lanewise.numeric.bits import to_signed, to_unsigned

_NO_FAILURE = 0xFFFF_FFFF
_FUNCTIONS = {
    "signed": to_signed,
    "unsigned": to_unsigned,
    "allocate": lambda size, zeroed: np.zeros(size, np.uint8),
    "float32": np.float32,
    "float64": np.float64,
}


def launch(paths, **arguments):
    """Gives the value of each name of the description afterwards, with any "failure". None if there is no driver."""
    given = {name: getattr(value, "storage", value) for name, value in arguments.items()}
    done = subprocess.run([sys.executable, "-P", __file__, paths[-1]], input=pickle.dumps(given), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


def _run(cl, device, path, names):
    description, context = json.loads(path.read_text()), cl.Context([device])
    for name, expression in description["setup"].items():
        names[name] = expression and eval(expression, _FUNCTIONS | names)
    queue, scope = cl.CommandQueue(context), _FUNCTIONS | names
    for each in description["launches"]:
        report, parameters = np.full(each["report_cells"], _NO_FAILURE, np.uint32), each["parameters"]
        own = {"report": report, "first_group": 0}
        values = [eval(part["value"], scope) if part["value"] else own[part["name"]] for part in parameters]
        passed = [
            cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value)
            if part["type"] == "pointer"
            else np.dtype(part["type"]).type(value)
            for part, value in zip(parameters, values, strict=True)
        ]
        program, size = (
            cl.Program(context, (path.parent / each["files"][0]).read_bytes()).build(),
            each["workgroup_size"],
        )
        kernel = cl.Kernel(program, each["entry_point"])
        groups, at_once = (eval(each[key], scope) for key in ("workgroups", "most_workgroups_at_once"))
        for first in range(0, groups, at_once):
            pairs = zip(parameters, passed, strict=True)
            given = [np.int64(first) if part["name"] == "first_group" else value for part, value in pairs]
            kernel(queue, (min(groups - first, at_once) * size,), (size,), *given)
        for part, value, buffer in zip(parameters, values, passed, strict=True):
            if "write" in part.get("access", ""):
                cl.enqueue_copy(queue, value, buffer)
        if len(report) and report[0] != _NO_FAILURE:
            number, *fields = report.astype(np.uint8).view(np.int64)
            failure = each["failures"][number - 1]
            return names | {"failure": f"{failure['exception']}: {failure['message'].format(*fields)}"}
    return names


def _main(path):
    import pyopencl as cl

    try:
        devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    except cl.Error:
        devices = []
    device = next((device for device in devices if "cl_khr_il_program" in device.extensions), None)
    pickle.dump(device and _run(cl, device, path, pickle.load(sys.stdin.buffer)), sys.stdout.buffer)


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
