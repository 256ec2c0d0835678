"""Writes small ONNX models into the current folder."""

import numpy as np
import onnx
import onnx.parser


def save(name, text, weights=(), change=lambda graph: None, **options):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 20, "other": 1]> model {text}')
    for weight, shape in dict(weights).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, "f4"), weight))
    change(model.graph)
    onnx.save(model, name + ".onnx", **options)


def rename(graph):
    for node in graph.node:
        node.name = node.output[0]
    graph.node[3].name = "a\u00a0\nb"
    for size in graph.input[0].type.tensor_type.shape.dim[2:]:
        size.dim_param = "?"


save(
    "network",
    """(float[N, 4, H, W] x) => (float[] y, float[] z) {
      first = Conv <auto_pad = "SAME_UPPER", strides = [2, 2]> (x, w)
      gate = Sigmoid (first)
      a = Mul (gate, first)
      second = Conv (a, mix)
      b = Add (second, a)
      means = GlobalAveragePool (b)
      flat = Flatten (means)
      y = MatMul (flat, dense)
      z = Conv (x, x)
    }""",
    {"w": (8, 4, 3, 3), "mix": (8, 8, 1, 1), "dense": (8, 3)},
    change=rename,
    save_as_external_data=True,
    location="weights.bin",
)


def open_rows(graph):
    graph.input[0].type.tensor_type.shape.dim[0].dim_param = "past + 1"


save(
    "branches",
    """(float[N, 5] x, int64[1] length) => (float[] y) <int64[1] zero = {0}, int64[1] one = {1}> {
      is_long = Greater (length, one)
      y = If (is_long) <then_branch = yes () => (float[] taken) { rows = Slice (x, zero, length)  taken = MatMul (rows, w) },
                        else_branch = no () => (float[] other) { other = MatMul (x, w) }>
    }""",
    {"w": (5, 6)},
    change=open_rows,
)
np.savez("long.npz", x=np.ones((9, 5)), length=[7])

save("placeholder", "(float[0, 5] x) => (float[0, 6] y) { y = MatMul (x, w) }", {"w": (5, 6)})
save("unknown", "(float[1, 5] x) => (float[] y) { y = other.Mystery (x) }")
