"""against_runtime.py MODEL [NAME=VALUE...]: checks that `tilesmith import` gives the shapes that ONNX Runtime runs."""

import math
import subprocess
import sys
from collections import Counter

import numpy as np
import onnx
import onnxruntime

file, *settings = sys.argv[1:]
dimensions = {name: int(value) for name, value in (setting.split("=") for setting in settings)}


def run_shapes():
    model = onnx.load(file)
    nodes = [node for node in model.graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    shapes = {stored.name: tuple(stored.dims) for stored in model.graph.initializer}
    names = list({name for node in nodes for name in (*node.input[:2], node.output[0])} - set(shapes))
    model.graph.ClearField("output")
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs = {
        given.name: np.ones(
            [dimensions.get(size, size) for size in given.shape], "i8" if "int64" in given.type else "f4"
        )
        for given in session.get_inputs()
    }
    shapes |= {name: value.shape for name, value in zip(names, session.run(names, inputs), strict=True)}
    found = Counter()
    for node in nodes:
        a, b, out = (shapes[name] for name in (*node.input[:2], node.output[0]))
        if node.op_type == "Conv":
            found[a, b, out] += 1
        else:
            depth = a[-1] if node.op_type == "MatMul" else math.prod(a) // out[0]
            found[out[-1], depth] += math.prod(out[:-1])
    return found


def imported_shapes():
    command = ["tilesmith", "import", file, *(f"--dim={setting}" for setting in settings)]
    found = Counter()
    for line in subprocess.check_output(command, text=True).splitlines():
        if line.startswith("#"):
            continue
        keys = dict(pair.split("=") for pair in line.split()[1:])

        def numbers(key, default=1, count=1, keys=keys):
            values = [int(value) for value in keys.get(key, str(default)).split("x")]
            return values * (count // len(values))

        [batch], [count] = numbers("batch"), numbers("count")
        if line.startswith("gemm"):
            found[int(keys["n"]), int(keys["k"])] += int(keys["m"]) * batch * count
            continue
        [c], [filters], [groups] = numbers("c"), numbers("filters"), numbers("groups")
        image, pads = numbers("h") + numbers("w"), numbers("pad", 0, 4)
        size, stride, dilation = (numbers(key, 1, 2) for key in ("size", "stride", "dilation"))
        out = [
            (image[i] + pads[i] + pads[i + 2] - (size[i] - 1) * dilation[i] - 1) // stride[i] + 1
            for i in (0, 1)
        ]
        found[(batch, c, *image), (filters, c // groups, *size), (batch, filters, *out)] += count
    return found


expected, imported = run_shapes(), imported_shapes()
assert expected and imported == expected, (imported - expected, expected - imported)
