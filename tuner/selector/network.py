"""A network with one hidden layer, which scores each kernel from a problem's features. The lowest score wins."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

UNITS = 32  # As in the runtime's Selector.
STEPS = 2000
LEARNING_RATE = 0.02
WEIGHT_DECAY = 0.3  # Over the count of problems.
NOISE = 0.2  # An error in a logarithm counts as its square up to here, and then only grows in proportion.


@dataclass
class Network:
    least: Floats  # A feature is held to the range that the fit has seen.
    most: Floats
    input_weights: Floats
    biases: Floats
    output_weights: Floats
    output_biases: Floats

    def scores(self, features: Floats) -> Floats:
        units = np.maximum(np.clip(features, self.least, self.most) @ self.input_weights + self.biases, 0)
        scores: Floats = units @ self.output_weights + self.output_biases
        return scores


def gradients(layers: list[Floats], inputs: Floats, targets: Floats, weights: Floats) -> list[Floats]:
    """Of the weighted error. Only the differences among a problem's scores matter."""
    first, biases, second, output_biases = layers
    shares = weights / weights.sum(axis=1, keepdims=True)
    units = np.maximum(inputs @ first + biases, 0)
    errors = units @ second + output_biases - targets
    errors -= (errors * shares).sum(axis=1, keepdims=True)
    by_score = np.clip(errors, -NOISE, NOISE) * weights
    by_score -= shares * by_score.sum(axis=1, keepdims=True)
    by_unit = by_score @ second.T * (units > 0)
    decay = WEIGHT_DECAY / len(inputs)
    return [
        inputs.T @ by_unit + decay * first,
        by_unit.sum(axis=0),
        units.T @ by_score + decay * second,
        by_score.sum(axis=0),
    ]


def fit(features: Floats, slowdowns: Floats, importance: Floats) -> Network:
    """Each argument has a row for each problem. A slowdown is a kernel's time over the fastest one's, or NaN where
    the kernel is not legal. A score estimates its logarithm."""
    mean, deviation = features.mean(axis=0), np.maximum(features.std(axis=0), 1e-3)
    inputs, targets = (features - mean) / deviation, np.nan_to_num(np.log(slowdowns))
    # It matters little how far behind a slow kernel is.
    weights = ~np.isnan(slowdowns) / (1 + 2 * targets)
    weights *= importance[:, None] / importance.sum() / weights.sum(axis=1, keepdims=True)

    random = np.random.default_rng(0)
    kernels = targets.shape[1]
    starts: list[tuple[tuple[int, ...], float]] = [
        ((features.shape[1], UNITS), 0.3),
        ((UNITS,), 0),
        ((UNITS, kernels), 0.05),
        ((kernels,), 0),
    ]
    layers = [random.normal(0, spread, shape).astype(np.float32) for shape, spread in starts]
    momenta, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step in range(1, STEPS + 1):  # Adam, slowing to a halt.
        rate = LEARNING_RATE * (1 - step / STEPS)
        for i, gradient in enumerate(gradients(layers, inputs, targets, weights)):
            momenta[i] = 0.9 * momenta[i] + 0.1 * gradient
            squares[i] = 0.99 * squares[i] + 0.01 * gradient**2
            layers[i] -= rate * momenta[i] / (np.sqrt(squares[i] / (1 - 0.99**step)) + 1e-8)

    first, biases, second, output_biases = layers
    first = first / deviation[:, None]
    return Network(
        features.min(axis=0), features.max(axis=0), first, biases - mean @ first, second, output_biases
    )
