"""An ONNX model with each tensor's shape.

Exporters compute many shapes inside the graph. So ONNX's inference runs a node at a time, and its reference
evaluator finds the small values in between.
"""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, helper, inliner, numpy_helper
from onnx.reference import ReferenceEvaluator

import runtime_shapes

Array = NDArray[Any]

MOST_EVALUATED = 1024  # Elements of a tensor.
RANDOM = ("Random", "Bernoulli", "Multinomial")


class BadModelError(Exception):
    """The file, or the sizes that were given for it."""


@dataclass
class Tensor:
    type: TypeProto | None = None
    is_constant: bool = False
    value: Array | None = None
    refusal: str = ""  # If its shape is unknown: why, where that is an error and not a matter of the data.

    @property
    def element(self) -> int:
        return self.type.tensor_type.elem_type if self.type else TensorProto.UNDEFINED

    @property
    def shape(self) -> tuple[int, ...] | None:
        if not self.type or not self.type.tensor_type.HasField("shape"):
            return None
        sizes = self.type.tensor_type.shape.dim
        is_known = all(size.HasField("dim_value") and size.dim_value >= 0 for size in sizes)
        return tuple(size.dim_value for size in sizes) if is_known else None

    @property
    def is_small(self) -> bool:
        return self.shape is not None and math.prod(self.shape) <= MOST_EVALUATED


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def inner_nodes(node: NodeProto) -> Iterator[NodeProto]:
    for graph in subgraphs(node):
        for inner in graph.node:
            yield inner
            yield from inner_nodes(inner)


def operator(node: NodeProto) -> str:
    return str(node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}")


def name_of(node: NodeProto) -> str:
    return str(node.name or next(iter(node.output), ""))


def attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def load(file: str) -> ModelProto:
    try:
        model = onnx.load(file, format="protobuf", load_external_data=False)
    except OSError as error:
        raise BadModelError(f"cannot read it: {error.strerror}") from error
    except DecodeError as error:
        raise BadModelError("it is not an ONNX model, or it is cut short") from error
    if not model.graph.node or not model.opset_import:
        raise BadModelError("it is not an ONNX model, or it is cut short")
    if not model.functions:
        return model
    # Converting a function to the model's opset takes the types of its inputs.
    for stored in model.graph.initializer:
        model.graph.value_info.append(helper.make_tensor_value_info(stored.name, stored.data_type, stored.dims))
    return inliner.inline_local_functions(onnx.shape_inference.infer_shapes(model), convert_version=True)


class Graph:
    def __init__(self, file: str, dimensions: dict[str, int]) -> None:
        self.model = load(file)
        self.opsets = {each.domain.removesuffix("ai.onnx"): each.version for each in self.model.opset_import}
        self.nodes: list[NodeProto] = []
        self.tensors: dict[str, Tensor] = {}
        self.symbols: list[str] = []
        self.readers: dict[str, list[int]] = defaultdict(list)  # Nodes, by index. -1 is the graph's output.
        self._add_weights(self.model.graph)
        self._add_inputs(dimensions)
        for node in self.model.graph.node:
            self._add_node(node)
        for output in self.model.graph.output:
            self.readers[output.name].append(-1)

    def evaluate(self, nodes: Sequence[NodeProto], values: dict[str, Array]) -> list[Array]:
        """The last node's outputs."""
        inputs = [helper.make_empty_tensor_value_info(name) for name in values]
        outputs = [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output if name]
        evaluator = ReferenceEvaluator(helper.make_graph(nodes, "part", inputs, outputs), opsets=self.opsets)
        with np.errstate(all="ignore"):
            return [np.asarray(output) for output in evaluator.run(None, values)]

    def _add_node(self, node: NodeProto) -> None:
        inputs = self._inputs_of(node)
        if operator(node) == "If" and (condition := inputs[node.input[0]].value) is not None:
            branch = attributes(node)["then_branch" if condition.item() else "else_branch"]
            self._add_weights(branch)
            renamed = zip(branch.output, node.output, strict=True)
            for inner in (*branch.node, *(helper.make_node("Identity", [a.name], [b]) for a, b in renamed)):
                self._add_node(inner)
            return
        for name in inputs:
            self.readers[name].append(len(self.nodes))
        self.nodes.append(node)
        self.tensors |= self._outputs_of(node, inputs)

    def _add_weights(self, graph: GraphProto) -> None:
        for stored in graph.initializer:
            tensor = Tensor(helper.make_tensor_type_proto(stored.data_type, stored.dims), is_constant=True)
            if tensor.is_small and stored.data_location != TensorProto.EXTERNAL:
                tensor.value = numpy_helper.to_array(stored)
            self.tensors[stored.name] = tensor
        for sparse in graph.sparse_initializer:
            dense = helper.make_tensor_type_proto(sparse.values.data_type, sparse.dims)
            self.tensors[sparse.values.name] = Tensor(dense, is_constant=True)

    def _add_inputs(self, dimensions: dict[str, int]) -> None:
        for given in self.model.graph.input:
            if given.name in self.tensors:
                continue
            for axis, size in enumerate(given.type.tensor_type.shape.dim):
                if not size.HasField("dim_value") or size.dim_value < 0:
                    symbol = size.dim_param or f"{given.name}:{axis}"
                    self.symbols.append(symbol)
                    size.dim_value = dimensions.get(symbol, 0)
            tensor = self.tensors[given.name] = Tensor(given.type)
            if tensor.shape is None:
                tensor.refusal = f"the input {given.name!r} has no shape"
        if missing := [symbol for symbol in dict.fromkeys(self.symbols) if symbol not in dimensions]:
            options = " ".join("--dim " + shlex.quote(f"{symbol}=VALUE") for symbol in missing)
            raise BadModelError(f"its inputs have symbolic sizes; set them with {options}")

    def _inputs_of(self, node: NodeProto) -> dict[str, Tensor]:
        for name in node.input:
            if name and name not in self.tensors:
                raise BadModelError(f"the node {name_of(node)!r} reads {name!r}, which nothing before it gives")
        names = [name for each in (node, *inner_nodes(node)) for name in each.input]
        return {name: self.tensors[name] for name in names if name in self.tensors}

    def _outputs_of(self, node: NodeProto, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        is_constant = all(each.is_constant for each in inputs.values()) and not node.op_type.startswith(RANDOM)
        refusal = next((each.refusal for each in inputs.values() if each.refusal), "")
        outputs = {name: Tensor(is_constant=is_constant, refusal=refusal) for name in node.output if name}
        domain = node.domain.removesuffix("ai.onnx")
        if domain not in self.opsets or not onnx.defs.has(node.op_type, self.opsets[domain], domain):
            for tensor in outputs.values():
                tensor.refusal = f"ONNX does not know {operator(node)}, the operator of {name_of(node)!r}"
        elif all(each.type for each in inputs.values()):
            try:
                for found in self._infer(node, inputs):
                    outputs[found.name].type = found.type
            except onnx.shape_inference.InferenceError as error:
                cause = " ".join(str(error).split())
                for tensor in outputs.values():
                    tensor.refusal = refusal or f"ONNX's inference fails at {name_of(node)!r} ({cause})"
                return outputs
            self._correct_shape(node, outputs)
            self._find_values(node, inputs, list(outputs.values()))
        return outputs

    def _infer(self, node: NodeProto, inputs: dict[str, Tensor]) -> Sequence[onnx.ValueInfoProto]:
        graph = helper.make_graph([node], "node", [], [])
        for name, tensor in inputs.items():
            if tensor.value is not None:
                graph.initializer.append(numpy_helper.from_array(tensor.value, name))
            elif tensor.type:
                graph.input.append(helper.make_value_info(name, tensor.type))
        model = helper.make_model(graph, opset_imports=self.model.opset_import)
        inferred = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph.value_info
        return [found for found in inferred if found.name in node.output]

    def _correct_shape(self, node: NodeProto, outputs: dict[str, Tensor]) -> None:
        kind, settings = operator(node), attributes(node)
        given = self.tensors[node.input[0]].shape if node.input and node.input[0] else None
        values = [self.tensors[name].value for name in node.input[1:3] if name]
        for tensor in outputs.values():
            if given is None or (shape := tensor.shape) is None:
                continue
            if kind in ("MaxPool", "AveragePool", "LpPool") and settings.get("ceil_mode"):
                shape = runtime_shapes.pooled(given, shape, settings)
            elif kind in ("Resize", "Upsample") and not any(node.input[3:]):
                scales = values[-1] if values else np.array(settings["scales"])
                if scales is not None:
                    shape = runtime_shapes.resized(given, scales, settings.get("axes", range(len(given))))
            tensor.type = helper.make_tensor_type_proto(tensor.element, shape)

    def _find_values(self, node: NodeProto, inputs: dict[str, Tensor], outputs: list[Tensor]) -> None:
        values = {name: each.value for name, each in inputs.items() if each.value is not None}
        if operator(node) in ("Shape", "Size") and (shape := self.tensors[node.input[0]].shape) is not None:
            values = {node.input[0]: np.broadcast_to(np.float32(0), shape)}
            outputs[0].is_constant = True
        is_stored_apart = any(each.t.data_location == TensorProto.EXTERNAL for each in node.attribute)
        if len(values) < len(inputs) or is_stored_apart:
            return
        # A shape that inference left open may follow from the values.
        if all(each.is_constant and (each.is_small or each.shape is None) for each in outputs):
            try:
                results = self.evaluate([node], values)
            except Exception:  # noqa: BLE001
                # The evaluator lacks some operators. What needs this value is then left out.
                return
            for tensor, value in zip(outputs, results, strict=False):
                if tensor.element != TensorProto.UNDEFINED:
                    tensor.type = helper.make_tensor_type_proto(tensor.element, value.shape)
                    tensor.value = value if tensor.is_small else None
