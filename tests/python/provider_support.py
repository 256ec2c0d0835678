"""Runs a model with and without the provider."""

import os
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort

import tilesmith.onnxruntime

random = np.random.default_rng(1)


def drawn(*shape):
    return random.standard_normal(shape, np.float32)


def model_of(text, opset=20, **weights):
    """A weight is an array, or the shape of a random one."""
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> model {text}')
    for name, given in weights.items():
        values = given if isinstance(given, np.ndarray) else drawn(*given)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return model


def options_for(threads=1, optimizes=True):
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    if not optimizes:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


class ProviderTest(unittest.TestCase):
    def setUp(self):
        self.journal = Path(self.enterContext(tempfile.TemporaryDirectory()), "journal")

    def session(self, model, options=None, **settings):
        options = options or options_for()
        return tilesmith.onnxruntime.session(
            model.SerializeToString(), os.environ["LIBRARY"], options, journal=self.journal, **settings
        )

    def problems(self):
        """Those that have run since the last call."""
        fields = self.journal.read_text().split("\0")
        self.journal.write_text("")
        return [problem for problem, count in zip(fields[1::3], fields[2::3], strict=True) if count != "0"]

    def assert_close(self, given, expected):
        for one, other in zip(given, expected, strict=True):
            self.assertEqual(one.shape, other.shape)
            np.testing.assert_allclose(one, other, 0, 2e-5 * np.abs(other[np.isfinite(other)]).max(initial=0))

    def compare(self, model, *shapes, optimizes=True):
        """Runs it on random inputs of these shapes, and gives the problems that the provider ran."""
        stock = ort.InferenceSession(model.SerializeToString(), options_for(optimizes=False))
        shapes = shapes or [given.shape for given in stock.get_inputs()]
        inputs = {given.name: drawn(*shape) for given, shape in zip(stock.get_inputs(), shapes, strict=True)}
        session = self.session(model, options_for(optimizes=optimizes))
        self.assert_close(session.run(None, inputs), stock.run(None, inputs))
        return self.problems()
