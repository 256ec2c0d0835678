"""ONNX Runtime's CPU provider, with and without its blocked layout."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

from job import Floats, Job, Way

LEVELS = ort.GraphOptimizationLevel


def tensor(name: str) -> onnx.ValueInfoProto:
    return helper.make_value_info(name, helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None))


def model_of(job: Job) -> onnx.ModelProto:
    conv = helper.make_node(
        "Conv",
        ["x", "weights", "bias"],
        ["out"],
        strides=job.stride,
        dilations=job.dilation,
        pads=job.pad,
        group=job.groups,
    )
    image = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, job.image.shape)
    constants = [numpy_helper.from_array(job.weights, "weights"), numpy_helper.from_array(job.bias, "bias")]
    graph = helper.make_graph([conv], "layer", [image], [tensor("out")], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def session(model: onnx.ModelProto, level: object, threads: int, save_to: str = "") -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = level
    options.optimized_model_filepath = save_to
    options.log_severity_level = 3
    return ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def part(model: onnx.ModelProto, nodes: list[onnx.NodeProto]) -> onnx.ModelProto:
    ends = [tensor(nodes[0].input[0])], [tensor(nodes[-1].output[0])]
    graph = helper.make_graph(nodes, "part", *ends, model.graph.initializer)
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)


def evaluate(model: onnx.ModelProto, values: Floats) -> Floats:
    return np.asarray(
        session(model, LEVELS.ORT_DISABLE_ALL, 1).run(None, {model.graph.input[0].name: values})[0]
    )


def way(job: Job, level: object) -> Way:
    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder) / "optimized.onnx")
        session(model_of(job), level, 1, file)
        model = onnx.load(file)
    nodes = list(model.graph.node)
    before = [node for node in nodes if job.keeps_own_layout and node.op_type == "ReorderInput"]
    after = [node for node in nodes if job.keeps_own_layout and node.op_type == "ReorderOutput"]
    timed = part(model, nodes[len(before) : len(nodes) - len(after)])

    image = np.ascontiguousarray(job.image)
    if before:
        image = evaluate(part(model, before), image)
    runner = session(timed, LEVELS.ORT_DISABLE_ALL, job.threads)
    # In a network, the images lie in the runtime's own aligned memory.
    source = ort.OrtValue.ortvalue_from_shape_and_type(image.shape, np.float32)
    source.update_inplace(image)
    result = ort.OrtValue.ortvalue_from_shape_and_type(evaluate(timed, image).shape, np.float32)
    binding = runner.io_binding()
    binding.bind_ortvalue_input(timed.graph.input[0].name, source)
    binding.bind_ortvalue_output(timed.graph.output[0].name, result)

    def collect() -> None:
        job.out[:] = evaluate(part(model, after), result.numpy()) if after else result.numpy()

    return Way(lambda: runner.run_with_iobinding(binding), collect)


def ways(job: Job) -> list[Way]:
    return [way(job, LEVELS.ORT_ENABLE_ALL), way(job, LEVELS.ORT_ENABLE_BASIC)]
