"""What follows a layer, and can be fused into it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from onnx import TensorProto, helper

from graph import Array, Graph, attributes, operator

ELEMENTWISE = {
    *("Add", "Celu", "Clip", "Div", "Elu", "Erf", "Exp", "Gelu", "HardSigmoid", "HardSwish", "Identity"),
    *("LeakyRelu", "Log", "Max", "Min", "Mish", "Mul", "Neg", "Pow", "PRelu", "Relu", "Sigmoid", "Softplus"),
    *("Sub", "Swish", "Tanh"),
}
MOST_NODES = 12  # In one activation.

SMOOTH: dict[str, Callable[[Array], Array]] = {
    "silu": lambda x: x / (1 + np.exp(-x)),
    "hardswish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "mish": lambda x: x * np.tanh(np.log1p(np.exp(x))),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
}


@dataclass
class Epilogue:
    has_bias: bool = False
    act: str = "none"
    nodes: list[int] = field(default_factory=list)  # Those that it takes the place of.


def name_activation(graph: Graph, nodes: list[int], start: str, scalars: dict[str, Array]) -> str | None:
    """Exporters spell an activation in many ways, so it is known by its values."""
    largest = float(np.finfo(np.float32).max)
    x = np.concatenate([[-1, -largest, largest], np.linspace(-40, 40, 321), [-1e4, 1e4]])
    given = x.astype(helper.tensor_dtype_to_np_dtype(graph.tensors[start].element))
    y = graph.evaluate([graph.nodes[index] for index in nodes], {**scalars, start: given})[0].reshape(-1)
    slope, low, high = -y[0], y[1], y[2]
    candidates = {
        "relu": lambda x: np.maximum(x, 0),
        f"leaky:{slope!s}": lambda x: np.where(x < 0, slope * x, x),
        f"clip:{low!s}:{high!s}": lambda x: np.clip(x, low, high),
        **SMOOTH,
    }
    with np.errstate(all="ignore"):
        if np.array_equal(y, x):
            return None
        for name, candidate in candidates.items():
            first, tolerance = (3, 1e-5) if name in SMOOTH else (1, 0)
            if np.allclose(y[first:], candidate(x[first:]), rtol=1e-5, atol=tolerance) and np.isfinite(y[0]):
                return name
    return None


def find_activation(graph: Graph, start: str) -> tuple[str, list[int]]:
    """The longest run of elementwise nodes on `start` that is an activation, with no step read elsewhere."""
    found: tuple[str, list[int]] = ("none", [])
    steps = [start]
    taken: list[int] = []
    scalars: dict[str, Array] = {}
    while len(taken) < MOST_NODES:
        waiting = {reader for step in steps for reader in graph.readers[step]} - set(taken)
        if not waiting or -1 in waiting:
            break
        node = graph.nodes[min(waiting)]
        others = {name: graph.tensors[name].value for name in node.input if name and name not in steps}
        known = {name: value for name, value in others.items() if value is not None and value.size == 1}
        if operator(node) not in ELEMENTWISE or len(known) < len(others):
            break
        scalars |= known
        taken.append(min(waiting))
        if all(set(graph.readers[step]) <= set(taken) for step in steps):
            act = name_activation(graph, taken, start, scalars)
            found = (act, taken.copy()) if act else found
        steps.append(node.output[0])
    return found


def is_per_channel(shape: tuple[int, ...] | None, axis_from_end: int, rank: int) -> bool:
    if shape is None or len(shape) > rank:
        return False
    return all(size == 1 for place, size in enumerate(reversed(shape), 1) if place != axis_from_end)


def find_epilogue(graph: Graph, output: str, channel_axis: int | None, can_scale: bool) -> Epilogue:
    """Constants for each channel fold into the bias, and if `can_scale`, into the weights."""
    epilogue = Epilogue()
    rank = len(graph.tensors[output].shape or ())
    while channel_axis is not None and len(graph.readers[output]) == 1 and graph.readers[output] != [-1]:
        index = graph.readers[output][0]
        node = graph.nodes[index]
        kind = operator(node)
        others = [graph.tensors[name] for name in node.input if name and name != output]
        if not all(other.is_constant for other in others) or any(
            graph.readers[name] for name in node.output[1:]
        ):
            break
        if kind in ("Identity", "Dropout"):
            folds = not any(other.element == TensorProto.BOOL and other.value for other in others)
        elif kind == "BatchNormalization":
            folds = can_scale and channel_axis == 1 and not attributes(node).get("training_mode")
        else:
            folds = kind in ("Add", "Sub") or (kind in ("Mul", "Div") and can_scale)
            folds &= len(others) == 1 and is_per_channel(others[0].shape, rank - channel_axis, rank)
            folds &= kind in ("Add", "Mul") or node.input[0] == output
        if not folds or graph.tensors[node.output[0]].shape != graph.tensors[output].shape:
            break
        epilogue.has_bias |= kind in ("Add", "Sub", "BatchNormalization")
        epilogue.nodes.append(index)
        output = node.output[0]
    epilogue.act, nodes = find_activation(graph, output)
    epilogue.nodes += nodes
    return epilogue
