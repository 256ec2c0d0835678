"""ONNX's own tests of each operator that the provider takes."""

import importlib
from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort
from onnx.backend.test.case import node as cases
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from provider_support import ProviderTest, options_for

NEWEST_OPSET = 25  # Some tests are written for one that ONNX Runtime does not have yet.

# How many of each operator's tests it must take.
LEAST_TAKEN = Counter(
    Conv=6, Gemm=10, MatMul=7, AveragePool=12, MaxPool=10, GlobalAveragePool=2, GlobalMaxPool=3
)
LEAST_TAKEN.update(Resize=3, BatchNormalization=2, Add=1, Clip=7, Gelu=4, HardSigmoid=3, HardSwish=1)
LEAST_TAKEN.update(LeakyRelu=3, Mish=1, Relu=1, Sigmoid=2, ConvTranspose=6)
PRODUCTS = "Conv", "ConvTranspose", "Gemm", "MatMul"


def as_in_a_network(case):
    """Its parameters become constants, and a layer that changes nothing comes before it."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph, (inputs, outputs) = model.graph, case.data_sets[0]
    kind, x = graph.node[0].op_type, inputs[0]
    model.opset_import[0].version = min(model.opset_import[0].version, NEWEST_OPSET)
    if kind == "ConvTranspose":  # It takes only layers with enough filters, so each is repeated.
        inputs, outputs = [x, inputs[1].repeat(8, 1)], [outputs[0].repeat(8, 1)]
        graph.output[0].type.tensor_type.ClearField("shape")
    computed = 2 if kind in ("Add", "MatMul") else 1
    for given, values in list(zip(graph.input, inputs, strict=True))[computed:]:
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), given.name))
    del graph.input[computed:]
    if kind not in PRODUCTS:
        is_image = kind.endswith("Pool") or kind in ("BatchNormalization", "Resize")
        same = np.eye(x.shape[1 if is_image else -1], dtype=np.float32)
        graph.initializer.append(
            onnx.numpy_helper.from_array(same.reshape(same.shape + (1,) * (x.ndim - 2) * is_image), "same")
        )
        graph.node[0].input[0] = "unchanged"
        graph.node.insert(
            0,
            onnx.helper.make_node(
                "Conv" if is_image else "MatMul", [graph.input[0].name, "same"], ["unchanged"]
            ),
        )
    if kind == "BatchNormalization":  # Or it would be folded into that layer.
        graph.output.append(onnx.helper.make_tensor_value_info("unchanged", onnx.TensorProto.FLOAT, None))
        outputs = [*outputs, x]
    return model, {given.name: values for given, values in zip(graph.input, inputs, strict=False)}, outputs


def is_taken(kind, problems):
    if kind in PRODUCTS:
        return bool(problems)
    return len(problems) == 2 or any("act=" in problem or "residual=" in problem for problem in problems)


class Backend(ProviderTest):
    def test_each_node_test_passes(self):
        for kind in LEAST_TAKEN:
            importlib.import_module(
                f"{cases.__name__}.{kind.lower().replace('batchnormalization', 'batch_normalization')}"
            )
        taken = Counter()
        for case in cases._NodeTestCases:
            [node, *more], x = case.model.graph.node, case.data_sets[0][0][0]
            if more or x.dtype != np.float32 or x.ndim == 0:
                continue
            with self.subTest(case.name):
                model, inputs, expected = as_in_a_network(case)
                try:
                    ort.InferenceSession(model.SerializeToString(), options_for())
                except Fail:
                    continue  # ONNX Runtime itself does not take it.
                # Else it would fold the batch normalization away.
                given = self.session(model, options_for(optimizes=False)).run(None, inputs)
                if is_taken(node.op_type, self.problems()):
                    taken[node.op_type] += 1
                    for one, other in zip(given, expected, strict=True):
                        np.testing.assert_allclose(one, other, case.rtol, case.atol, strict=True)
        self.assertEqual(LEAST_TAKEN - taken, Counter())
