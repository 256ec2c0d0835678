"""The module's classes. They keep the compiled ones from users, since those trust how they are called."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

Array = NDArray[Any]


@dataclass(frozen=True)
class Layout:
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In bytes, as NumPy's are.
    span: int  # The bytes from its first element to the end of its last.
    empty: Callable[[], Array] = field(repr=False, compare=False)  # A new array, which starts on a cache line.


@dataclass(frozen=True)
class Operands:
    """Each is None if the problem takes no such operand."""

    x: Layout
    y: Layout | None
    out: Layout
    residual: Layout | None
    weights: Layout | None
    bias: Layout | None
    z: Layout | None
    mask: Layout | None


class Library:
    """The library in `folder`. Calls run on `threads` threads, or on every usable CPU if that is 0."""

    def __init__(self, folder: str | os.PathLike[str], threads: int = 0) -> None:
        file = Path(folder).absolute() / "lib" / "libtilesmith.so"
        if not file.is_file():
            raise FileNotFoundError(f"{folder} holds no library: there is no {file}")
        self._native = _native.Library(os.fsencode(file), threads)

    def plan(self, problem: str, weights: Array | None = None, bias: Array | None = None) -> "Plan":
        """Picks the kernel for `problem`, and packs copies of the weights and the bias."""
        return Plan(self, problem, weights, bias)

    def operands(self, problem: str, size: int = 0) -> Operands:
        """The arrays that a plan for `problem` takes. `size` is one of its range, or 0 for the largest."""
        return Operands(*(members and Layout(*members) for members in self._native.operands(problem, size)))


class Plan:
    """A problem bound to a kernel and its packed weights. Threads may share it."""

    def __init__(self, library: Library, problem: str, weights: Array | None, bias: Array | None) -> None:
        self.problem = problem
        self._native = _native.Plan(library._native, problem, weights, bias)
        self._run = self._native.run

    def __repr__(self) -> str:
        return f"<Plan for {self.problem!r}>"

    @property
    def kernel(self) -> str:
        """`tuned` or `generic`, then the instruction set and the schedule."""
        return self._native.kernel()

    def __call__(
        self,
        x: Array,
        y: Array | None = None,
        z: Array | None = None,
        *,
        out: Array | None = None,
        residual: Array | None = None,
        mask: Array | None = None,
    ) -> Array:
        """Runs the plan, and returns `out`, or a new array without it."""
        return self._run(x, y, z, out, residual, mask)

    def bind(
        self,
        x: Array,
        y: Array | None = None,
        z: Array | None = None,
        *,
        out: Array | None = None,
        residual: Array | None = None,
        mask: Array | None = None,
    ) -> Callable[[], Array]:
        """Checks the arrays once. The function that it returns runs the plan on whatever they then hold."""
        return self._native.bind(x, y, z, out, residual, mask)
