"""Where ONNX's inference disagrees with what runtimes compute."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]


def pooled(given: Shape, inferred: Shape, attributes: dict[str, Any]) -> Shape:
    """Under ceil_mode, a last window that would start in the padding is dropped. Inference knows so from opset 22."""
    axes = len(given) - 2
    strides, pads = attributes.get("strides", [1] * axes), attributes.get("pads", [0] * axes)
    windows = zip(given[2:], inferred[2:], strides, pads, strict=False)
    return *inferred[:2], *(out - ((out - 1) * stride >= size + pad) for size, out, stride, pad in windows)


def resized(given: Shape, scales: NDArray[Any], axes: Sequence[int]) -> Shape:
    """The product is rounded to a float first, so 0.7 of 10 is 7."""
    sizes = list(given)
    for axis, scale in zip(axes, scales, strict=True):
        sizes[axis] = int(np.float32(sizes[axis]) * np.float32(scale))
    return tuple(sizes)
