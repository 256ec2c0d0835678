"""Writes resnet18.onnx, with Ross Wightman's weights, which are under the Apache 2.0 licence."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

SIDE = 224


def as_onnx(weights: Mapping[str, NDArray[np.float32]]) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []

    def node(operator: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"{operator}{len(nodes)}"]))
        nodes[-1].attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
        return str(nodes[-1].output[0])

    def layer(x: str, conv: str, norm: str, stride: int = 1) -> str:
        padding = weights[f"{conv}.weight"].shape[-1] // 2
        sums = node("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=[padding] * 4)
        statistics = (f"{norm}.{name}" for name in ("weight", "bias", "running_mean", "running_var"))
        return node("BatchNormalization", sums, *statistics)

    x = node("Relu", layer("image", "conv1", "bn1", 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, block in product(range(1, 5), range(2)):
        name, stride = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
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


if __name__ == "__main__":
    onnx.save(
        as_onnx(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))), "resnet18.onnx"
    )
