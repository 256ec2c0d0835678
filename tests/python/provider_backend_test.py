"""ONNX's own tests of each operator that the provider takes."""

import importlib
from collections import Counter

import numpy as np
import onnx
from onnx.backend.test.case import node as cases

from provider_support import ProviderTest, options_for

# How many of each operator's tests it must take.
LEAST_TAKEN = {
    "AveragePool": 1, "BatchNormalization": 1, "Conv": 1, "Gemm": 1, "GlobalAveragePool": 1, "GlobalMaxPool": 1,
    "MatMul": 1, "MaxPool": 1, "Resize": 1,
    "Add": 1, "Clip": 1, "Gelu": 1, "HardSigmoid": 1, "HardSwish": 1, "LeakyRelu": 1, "Mish": 1, "Relu": 1, "Sigmoid": 1,
}


def as_in_a_network(case):
    """Its parameters become constants, and a layer that changes nothing comes before it."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph, (inputs, outputs) = model.graph, case.data_sets[0]
    kind, x = graph.node[0].op_type, inputs[0]
    computed = 2 if kind in ("Add", "MatMul") else 1
    for given, values in list(zip(graph.input, inputs, strict=True))[computed:]:
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), given.name))
    del graph.input[computed:]
    if kind not in ("Conv", "Gemm", "MatMul"):
        is_image = kind.endswith("Pool") or kind in ("BatchNormalization", "Resize")
        same = np.eye(x.shape[1 if is_image else -1], dtype=np.float32)
        graph.initializer.append(onnx.numpy_helper.from_array(same.reshape(same.shape + (1,) * (x.ndim - 2) * is_image), "same"))
        graph.node[0].input[0] = "unchanged"
        graph.node.insert(0, onnx.helper.make_node("Conv" if is_image else "MatMul", [graph.input[0].name, "same"], ["unchanged"]))
    return model, {given.name: values for given, values in zip(graph.input, inputs, strict=False)}, outputs


def is_taken(kind, problems):
    if kind in ("Conv", "Gemm", "MatMul"):
        return bool(problems)
    return len(problems) == 2 or any("act=" in problem or "residual=" in problem for problem in problems)


class Backend(ProviderTest):
    def test_each_node_test_passes(self):
        for kind in LEAST_TAKEN:
            importlib.import_module(f"{cases.__name__}.{kind.lower().replace('batchnormalization', 'batchnorm')}")
        taken = Counter()
        for case in cases._NodeTestCases:
            [node, *more], x = case.model.graph.node, case.data_sets[0][0][0]
            if more or x.dtype != np.float32 or x.ndim == 0:
                continue
            with self.subTest(case.name):
                model, inputs, expected = as_in_a_network(case)
                given = self.session(model, options_for()).run(None, inputs)
                if is_taken(node.op_type, self.problems()):
                    taken[node.op_type] += 1
                    for one, other in zip(given, expected, strict=True):
                        np.testing.assert_allclose(one, other, case.rtol, case.atol, strict=True)
        print(taken)
        self.assertEqual(Counter(LEAST_TAKEN) - taken, Counter())
