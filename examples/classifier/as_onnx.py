"""The same network as an ONNX model: in NCHW, and with its batch normalization left as it was trained."""

import onnx
from onnx import helper, numpy_helper

from resnet18 import EPSILON, SIDE, Weights, blocks


def as_onnx(weights: Weights) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []

    def node(operator: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"{operator}{len(nodes)}"]))
        nodes[-1].attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
        return str(nodes[-1].output[0])

    def layer(x: str, conv: str, norm: str, stride: int = 1) -> str:
        padding = weights[f"{conv}.weight"].shape[-1] // 2
        sums = node("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=[padding] * 4)
        statistics = (f"{norm}.{name}" for name in ("weight", "bias", "running_mean", "running_var"))
        return node("BatchNormalization", sums, *statistics, epsilon=EPSILON)

    x = node("Relu", layer("image", "conv1", "bn1", 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in blocks():
        name, stride = block.name, block.stride
        inner = node("Relu", layer(x, f"{name}.conv1", f"{name}.bn1", stride))
        if stride > 1:
            x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        x = node("Relu", node("Add", layer(inner, f"{name}.conv2", f"{name}.bn2"), x))
    scores = node("Gemm", node("Flatten", node("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1)

    used = sorted({name for one in nodes for name in one.input} & set(weights))
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, (1, 3, SIDE, SIDE))],
        [helper.make_tensor_value_info(scores, onnx.TensorProto.FLOAT, (1, 1000))],
        [numpy_helper.from_array(weights[name], name) for name in used],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
