"""Conv, Gemm and MatMul as Tilesmith's problems."""

import math
from collections import Counter
from dataclasses import dataclass, field

from onnx import NodeProto, TensorProto

from epilogues import find_epilogue, is_per_channel
from graph import BadModelError, Graph, attributes, inner_nodes, name_of, operator

TYPES: dict[int, str] = {TensorProto.FLOAT: "f32", TensorProto.DOUBLE: "f64"}

LAYERS = ("Conv", "Gemm", "MatMul")


class LeftOutError(Exception):
    """Why a layer is no problem of Tilesmith's."""


@dataclass
class Layer:
    name: str
    problem: str
    count: int = 1


@dataclass
class Model:
    layers: list[Layer] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    symbols: list[str] = field(default_factory=list)


def joined(sizes: list[int]) -> str:
    return "x".join(map(str, sizes))


class Importer:
    """Of one node. `fused` gets the nodes that its epilogue takes the place of."""

    def __init__(self, graph: Graph, node: NodeProto, fused: set[int]) -> None:
        self.graph, self.node, self.fused = graph, node, fused
        self.attributes = attributes(node)
        self.inputs = [graph.tensors[name] for name in node.input if name]
        self.output = graph.tensors[node.output[0]]
        tensors = [*self.inputs[:2], self.output]
        shapes = [tensor.shape for tensor in tensors if tensor.shape is not None]
        if len(shapes) < len(tensors):
            if refusal := self.output.refusal:
                raise BadModelError(f"{refusal}, so the shapes at {name_of(node)!r} would be a guess")
            raise LeftOutError("ONNX cannot infer its shapes, which may depend on the data")
        self.a, self.b, self.out = shapes
        if self.output.is_constant:
            raise LeftOutError("all its inputs are constant")
        if 0 in (*self.a, *self.b, *self.out):
            raise LeftOutError("it is empty")
        if self.output.element not in TYPES:
            raise LeftOutError(f"its type is {TensorProto.DataType.Name(self.output.element).lower()}")

    def require_fit(self, fits: bool) -> None:
        if not fits:
            raise BadModelError(f"the inputs of {name_of(self.node)!r}, {self.a} and {self.b}, do not fit it")

    def layer(self) -> Layer:
        return {"Conv": self.conv, "Gemm": self.gemm, "MatMul": self.matmul}[self.node.op_type]()

    def epilogue(self, channel_axis: int | None) -> tuple[bool, str]:
        can_scale = all(tensor.is_constant for tensor in self.inputs[1:])
        epilogue = find_epilogue(self.graph, self.node.output[0], channel_axis, can_scale)
        self.fused.update(epilogue.nodes)
        return epilogue.has_bias, epilogue.act

    def padding(self, strides: list[int], dilations: list[int]) -> tuple[list[int], list[int]]:
        axes = len(strides)
        mode = self.attributes.get("auto_pad", b"NOTSET").decode()
        if not mode.startswith("SAME"):
            pads = self.attributes.get("pads", [0] * 2 * axes) if mode != "VALID" else [0] * 2 * axes
            return pads[:axes], pads[axes:]
        totals = [
            max((out - 1) * stride + (size - 1) * dilation + 1 - extent, 0)
            for out, stride, size, dilation, extent in zip(
                self.out[2:], strides, self.b[2:], dilations, self.a[2:], strict=True
            )
        ]
        less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
        return (less, more) if mode == "SAME_UPPER" else (more, less)

    def conv(self) -> Layer:
        axes = len(self.a) - 2
        groups = self.attributes.get("group", 1)
        self.require_fit(
            self.b[1] * groups == self.a[1]
            and tuple(self.attributes.get("kernel_shape", self.b[2:])) == self.b[2:]
        )
        if axes > 2:
            raise LeftOutError(f"it has {axes} dimensions")
        if self.output.element != TensorProto.FLOAT:
            raise LeftOutError("its type is double")
        if not self.inputs[1].is_constant:
            raise LeftOutError("its filters are not constant")
        strides = self.attributes.get("strides", [1] * axes)
        dilations = self.attributes.get("dilations", [1] * axes)
        before, after = self.padding(strides, dilations)
        # A line is an image of one row.
        ones, zeros = [1] * (2 - axes), [0] * (2 - axes)
        height, width = *ones, *self.a[2:]
        return Layer(
            name_of(self.node),
            f"conv c={self.a[1]} h={height} w={width} filters={self.b[0]} size={joined([*ones, *self.b[2:]])} "
            f"stride={joined(ones + strides)} pad={joined(zeros + before + zeros + after)} "
            f"dilation={joined(ones + dilations)} groups={groups} batch={self.a[0]} act={self.epilogue(1)[1]}",
        )

    def product(self, sizes: str, bias: str, channel_axis: int | None) -> str:
        constant = "b" if self.inputs[1].is_constant else "a" if self.inputs[0].is_constant else "none"
        adds_bias, act = self.epilogue(channel_axis if bias != "m" else None)
        return f"gemm {sizes} type={TYPES[self.output.element]} const={constant} bias={'n' if adds_bias else bias} act={act}"

    def gemm(self) -> Layer:
        trans = "".join("t" if self.attributes.get(name) else "n" for name in ("transA", "transB"))
        self.require_fit(self.a[trans[0] == "n"] == self.b[trans[1] == "t"])
        beta = self.attributes.get("beta", 1.0) if len(self.inputs) > 2 else 0
        bias = "none"
        if beta != 0 and self.inputs[2].is_constant:
            shape = self.inputs[2].shape
            bias = "n" if is_per_channel(shape, 1, 2) else "m" if is_per_channel(shape, 2, 2) else "none"
        sizes = (
            f"m={self.out[0]} n={self.out[1]} k={self.a[trans[0] == 'n']} trans={trans} "
            f"alpha={self.attributes.get('alpha', 1.0)} beta={beta if bias == 'none' else 0}"
        )
        return Layer(name_of(self.node), self.product(sizes, bias, 1))

    def matmul(self) -> Layer:
        a = self.a if len(self.a) > 1 else (1, *self.a)
        b = self.b if len(self.b) > 1 else (*self.b, 1)
        rank = max(len(a), len(b))
        a, b = (1,) * (rank - len(a)) + a, (1,) * (rank - len(b)) + b
        # From the inside out. Which of the two has each axis is all that tells them apart.
        axes = [
            (max(pair), pair[0] > 1, pair[1] > 1)
            for pair in zip(a[-3::-1], b[-3::-1], strict=True)
            if max(pair) > 1
        ]
        rows, batch, strides = a[-2], 1, ""
        while axes and not axes[0][2]:
            rows *= axes.pop(0)[0]
        if axes:
            holders = axes[0][1:]
            strides = "" if all(holders) else " stride_a=0"
            while axes and axes[0][1:] == holders:
                batch *= axes.pop(0)[0]
        sizes = f"m={rows} n={b[-1]} k={a[-1]} batch={batch}{strides}"
        problem = self.product(sizes, "none", len(self.out) - 1 if len(self.b) > 1 else None)
        return Layer(name_of(self.node), problem, math.prod(axis[0] for axis in axes))


def import_layers(graph: Graph) -> Model:
    model = Model(symbols=graph.symbols)
    fused: set[int] = set()
    others: Counter[str] = Counter()
    for index, node in enumerate(graph.nodes):
        for inner in inner_nodes(node):
            if operator(inner) in LAYERS:
                model.left_out.append(
                    f"{inner.op_type} {name_of(inner)!r}: it is inside the {node.op_type} {name_of(node)!r}"
                )
        if operator(node) in LAYERS:
            try:
                model.layers.append(Importer(graph, node, fused).layer())
            except LeftOutError as reason:
                model.left_out.append(f"{node.op_type} {name_of(node)!r}: {reason}")
        elif index not in fused and not all(graph.tensors[name].is_constant for name in node.output if name):
            others[operator(node)] += 1
    for kind, count in sorted(others.items()):
        model.left_out.append(f"{count} {kind}: Tilesmith has no such operation, nor a layer to fuse it into")
    return model
