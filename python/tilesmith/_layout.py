"""How a problem's operands lie in memory, and whether an array lies so."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._api import Description, Tensor

Array = NDArray[Any]

TYPES = (np.float32, np.float64, np.complex64, np.complex128, np.bool_)  # In ts_type's order.
CACHE_LINE = 64


@dataclass(frozen=True)
class Layout:
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In bytes, as NumPy's are.

    @classmethod
    def of(cls, tensor: Tensor) -> Self:
        dtype = np.dtype(TYPES[tensor.type])
        strides = tuple(stride * dtype.itemsize for stride in tensor.strides[: tensor.rank])
        return cls(dtype, tuple(tensor.shape[: tensor.rank]), strides)

    @cached_property
    def span(self) -> int:
        """The bytes from its first element to the end of its last."""
        return self.dtype.itemsize + sum((size - 1) * step for size, step in zip(self.shape, self.strides))

    def empty(self) -> Array:
        """A new array of this layout, which starts on a cache line."""
        memory = np.empty(self.span + CACHE_LINE, np.uint8)
        return np.ndarray(self.shape, self.dtype, memory, -memory.ctypes.data % CACHE_LINE, self.strides)

    def has_strides_of(self, array: Array) -> bool:
        return array.strides == self.strides or all(
            size == 1 or theirs == ours for size, theirs, ours in zip(self.shape, array.strides, self.strides)
        )

    def check_elements(self, name: str, array: object) -> Array:
        if not isinstance(array, np.ndarray) or isinstance(array, np.ma.MaskedArray):
            raise TypeError(f"{name} must be a plain NumPy array, not {type(array).__name__}")
        if array.dtype != self.dtype:
            raise TypeError(f"{name} must have the dtype {self.dtype}, not {array.dtype}")
        if array.shape != self.shape:
            raise ValueError(f"{name} must have the shape {self.shape}, not {array.shape}")
        return array

    def address_of(self, name: str, given: object) -> int:
        array = self.check_elements(name, given)
        if not self.has_strides_of(array):
            raise ValueError(f"{name} must have the strides {self.strides}, not {array.strides}")
        if not array.flags.aligned:
            raise ValueError(f"{name} is not aligned to its elements")
        return array.ctypes.data

    def laid_out(self, name: str, given: object) -> Array:
        """The array, or a copy of it in this layout."""
        array = self.check_elements(name, given)
        if self.has_strides_of(array) and array.flags.aligned:
            return array
        copy = self.empty()
        copy[...] = array
        if not np.array_equal(copy, array, equal_nan=True):
            raise ValueError(f"{name} cannot have the strides {self.strides}, under which its matrices overlap")
        return copy


@dataclass(frozen=True)
class Operands:
    """Each is None if the problem takes no such operand."""

    x: Layout
    y: Layout | None
    out: Layout
    residual: Layout | None
    weights: Layout | None
    bias: Layout | None

    @classmethod
    def of(cls, description: Description) -> Self:
        y, residual, weights, bias = (
            Layout.of(tensor) if tensor.rank else None
            for tensor in (description.y, description.residual, description.weights, description.bias)
        )
        return cls(Layout.of(description.x), y, Layout.of(description.out), residual, weights, bias)
