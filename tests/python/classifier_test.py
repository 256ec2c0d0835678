"""The example's network against ONNX's reference, on seeded weights, so that nothing is downloaded."""

import os
import unittest

import numpy as np
from onnx.reference import ReferenceEvaluator

import tilesmith
from as_onnx import as_onnx
from resnet18 import SIDE, ResNet18, blocks

random = np.random.default_rng(1)


def drawn_weights():
    weights = {"fc.weight": random.normal(0, 0.05, (1000, 512)), "fc.bias": random.normal(0, 1, 1000)}

    def layer(conv, norm, *shape):
        weights[f"{conv}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        for name in "weight", "running_var":
            weights[f"{norm}.{name}"] = random.uniform(0.5, 1.5, shape[0])
        for name in "bias", "running_mean":
            weights[f"{norm}.{name}"] = random.normal(0, 0.2, shape[0])

    layer("conv1", "bn1", 64, 3, 7, 7)
    channels = 64
    for block in blocks():
        name, filters = block.name, channels * block.stride
        layer(f"{name}.conv1", f"{name}.bn1", filters, channels, 3, 3)
        layer(f"{name}.conv2", f"{name}.bn2", filters, filters, 3, 3)
        layer(f"{name}.downsample.0", f"{name}.downsample.1", filters, channels, 1, 1)
        channels = filters
    return {name: values.astype(np.float32) for name, values in weights.items()}


class Classifier(unittest.TestCase):
    def test_scores_are_the_references_on_every_pass(self):
        weights = drawn_weights()
        network = ResNet18(tilesmith.Library(os.environ["LIBRARY"]), weights)
        network(np.ones((SIDE, SIDE, 3), np.float32))
        image = random.standard_normal((SIDE, SIDE, 3), np.float32)
        expected = ReferenceEvaluator(as_onnx(weights)).run(None, {"image": image.transpose(2, 0, 1)[None]})[0][
            0
        ]
        self.assertLess(np.abs(network(image) - expected).max(), 1e-4 * np.sqrt(np.mean(expected**2)))
