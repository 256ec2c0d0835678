"""ResNet-18 on one image in NHWC. Every convolution and the last layer is a plan, with its epilogue fused."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

import tilesmith

Floats = NDArray[np.float32]
Weights = Mapping[str, Floats]

SIDE = 224
EPSILON = 1e-5  # Of batch normalization.


@dataclass
class Block:
    name: str
    stride: int


def blocks() -> Iterator[Block]:
    for stage in range(1, 5):
        yield Block(f"layer{stage}.0", 1 if stage == 1 else 2)
        yield Block(f"layer{stage}.1", 1)


def published_weights() -> Weights:
    """Ross Wightman's, under the Apache 2.0 licence."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    weights: Weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    return weights


def folded(weights: Weights, conv: str, norm: str) -> tuple[Floats, Floats]:
    """The filters and the bias that do a convolution and its batch normalization at once."""
    scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"].astype(np.float64) + EPSILON)
    filters = weights[f"{conv}.weight"] * scale[:, None, None, None]
    bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
    return filters.astype(np.float32), bias.astype(np.float32)


def halve_by_maxima(x: Floats, out: Floats) -> None:
    """Along the first axis, with a window of 3, a stride of 2 and a padding of 1."""
    np.maximum(x[0::2], x[1::2], out=out)
    np.maximum(out[1:], x[1:-1:2], out=out[1:])


class ResNet18:
    """All arrays are allocated and checked here, so that a pass only runs the kernels."""

    def __init__(self, library: tilesmith.Library, weights: Weights) -> None:
        self.plans: list[tilesmith.Plan] = []
        self._library = library
        self._weights = weights
        self._steps: list[Callable[[], object]] = []
        self._image = np.zeros((1, SIDE, SIDE, 3), np.float32)

        x = self._pool(self._conv(self._image, "conv1", "bn1", stride=2))
        for block in blocks():
            name, stride = block.name, block.stride
            inner = self._conv(x, f"{name}.conv1", f"{name}.bn1", stride)
            if stride > 1:
                x = self._conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride, act="none")
            x = self._conv(inner, f"{name}.conv2", f"{name}.bn2", onto=x)
        features = np.empty((1, 512), np.float32)
        self._steps.append(partial(np.mean, x, axis=(1, 2), out=features))
        problem = "gemm m=1 n=1000 k=512 trans=nt const=b bias=n"
        self._scores = self._add(problem, weights["fc.weight"], weights["fc.bias"], features)

    def __call__(self, image: Floats) -> Floats:
        """Takes a normalized image of 224 x 224 x 3, and gives the score of each class."""
        self._image[0] = image
        for step in self._steps:
            step()
        return np.array(self._scores[0])

    def _add(
        self, problem: str, weights: Floats, bias: Floats, x: Floats, onto: Floats | None = None
    ) -> Floats:
        plan = self._library.plan(problem, weights, bias)
        out = self._library.operands(problem).out.empty() if onto is None else onto
        self.plans.append(plan)
        self._steps.append(plan.bind(x, out=out, residual=onto))
        return out

    def _conv(
        self, x: Floats, conv: str, norm: str, stride: int = 1, act: str = "relu", onto: Floats | None = None
    ) -> Floats:
        filters, bias = folded(self._weights, conv, norm)
        count, channels, size, _ = filters.shape
        problem = (
            f"conv c={channels} h={x.shape[1]} w={x.shape[2]} filters={count} size={size} stride={stride} "
            f"pad={size // 2} layout=nhwc act={act} residual={'none' if onto is None else 'before_act'}"
        )
        return self._add(problem, filters, bias, x, onto)

    def _pool(self, x: Floats) -> Floats:
        _, height, width, channels = x.shape
        rows = np.empty((height // 2, width, channels), np.float32)
        out = np.empty((1, height // 2, width // 2, channels), np.float32)
        self._steps.append(partial(halve_by_maxima, x[0], rows))
        self._steps.append(partial(halve_by_maxima, rows.swapaxes(0, 1), out[0].swapaxes(0, 1)))
        return out
