"""Libraries and their plans."""

import os
import threading
from collections.abc import Callable
from ctypes import byref, c_void_p
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from ._api import Args, Context, Description, destroy_when_unused, load
from ._layout import Array, Layout, Operands


class _PerThread(threading.local):
    def __init__(self, make: Callable[[], Context]) -> None:
        self.context = make()


class Library:
    """The library in `folder`. Calls run on `threads` threads, or on every usable CPU if that is 0."""

    def __init__(self, folder: str | os.PathLike[str], threads: int = 0) -> None:
        self._api = load(Path(folder))
        self._own = _PerThread(partial(Context, self._api, threads))

    def plan(self, problem: str, weights: Array | None = None, bias: Array | None = None) -> "Plan":
        """Picks the kernel for `problem`, and packs copies of the weights and the bias."""
        return Plan(self, problem, weights, bias)

    def operands(self, problem: str, size: int = 0) -> Operands:
        """The arrays that a plan for `problem` takes. `size` is one of its range, or 0 for the largest."""
        return Operands.of(self._describe(problem, size))

    def _describe(self, problem: str, size: int = 0) -> Description:
        if "\0" in problem:
            raise ValueError(f"the problem {problem!r} holds a NUL")
        context, description = self._own.context, Description()
        context.check(self._api.ts_describe(context.handle, problem.encode(), size, description))
        return description


class Plan:
    """A problem bound to a kernel and its packed weights. Threads may share it."""

    def __init__(self, library: Library, problem: str, weights: Array | None, bias: Array | None) -> None:
        self.problem = problem
        self._library = library
        self._description = library._describe(problem)
        if self._description.device:
            raise ValueError(f"NumPy arrays are in host memory, so they cannot run '{problem}'")
        self._operands_at = lru_cache(1024)(partial(library.operands, problem))
        largest = self._operands_at(0)
        self._varying = self._find_varying(largest)

        constants = (
            self._taken("weights", largest.weights, weights),
            None if bias is None else self._taken("bias", largest.bias, bias),
        )
        addresses = (None if array is None else array.ctypes.data for array in constants)
        api, context, self._handle = library._api, library._own.context, c_void_p()
        context.check(api.ts_plan_create(context.handle, problem.encode(), *addresses, self._handle))
        destroy_when_unused(self._handle, api["ts_plan_destroy"])

    @property
    def kernel(self) -> str:
        """`tuned` or `generic`, then the instruction set and the schedule."""
        return str(self._library._api.ts_plan_kernel(self._handle).decode())

    def __call__(
        self, x: Array, y: Array | None = None, *, out: Array | None = None, residual: Array | None = None
    ) -> Array:
        """Runs the plan, and returns `out`, or a new array without it."""
        return self.bind(x, y, out=out, residual=residual)()

    def bind(
        self, x: Array, y: Array | None = None, *, out: Array | None = None, residual: Array | None = None
    ) -> Callable[[], Array]:
        """Checks the arrays once. The function that it returns runs the plan on whatever they then hold."""
        size = self._size_of(x, y)
        operands = self._operands_at(size)
        if out is None:
            if self._description.reads_out:
                raise TypeError(f"'{self.problem}' adds to its output, so it needs `out`")
            out = operands.out.empty()
        start = operands.out.address_of("out", out)
        if not out.flags.writeable:
            raise ValueError("out is read-only")

        def address_of(name: str, layout: Layout | None, array: Array | None, may_be_out: bool) -> int | None:
            if layout is None:
                self._forbid(name, array)
                return None
            address = layout.address_of(name, array)
            is_near = start - layout.span < address < start + operands.out.span
            if is_near and not (may_be_out and address == start) and np.shares_memory(array, out):
                raise ValueError(f"out overlaps {name}")
            return address

        args = Args(
            address_of("x", operands.x, x, self._description.may_be_in_place),
            address_of("y", operands.y, y, False),
            start,
            address_of("residual", operands.residual, residual, True),
            size,
        )
        own, run, handle, reference = (
            self._library._own,
            self._library._api.ts_plan_run,
            self._handle,
            byref(args),
        )
        kept = self, x, y, residual, out

        def call() -> Array:
            if status := run(own.context.handle, handle, reference):
                own.context.check(status)
            return kept[-1]

        return call

    def _forbid(self, name: str, array: Array | None) -> None:
        if array is not None:
            raise TypeError(f"'{self.problem}' takes no {name}")

    def _taken(self, name: str, layout: Layout | None, array: Array | None) -> Array | None:
        if layout is None:
            self._forbid(name, array)
            return None
        return layout.laid_out(name, array)

    def _find_varying(self, largest: Operands) -> tuple[bool, int] | None:
        """For a range: whether y rather than x shows a call's size, and on which axis from the end."""
        least = self._operands_at(self._description.least_size)
        for is_y, small, large in (False, least.x, largest.x), (True, least.y, largest.y):
            if small and large and small.shape != large.shape:
                return is_y, next(axis for axis in range(-1, -5, -1) if small.shape[axis] != large.shape[axis])
        return None

    def _size_of(self, x: Array, y: Array | None) -> int:
        if self._varying is None:
            return 0
        is_y, axis = self._varying
        shape: tuple[int, ...] = getattr(y if is_y else x, "shape", ())
        if len(shape) < -axis:
            return 0  # Checking it against the largest size will say what is wrong.
        least, most = self._description.least_size, self._description.most_size
        if not least <= shape[axis] <= most:
            raise ValueError(f"{'y' if is_y else 'x'} has the size {shape[axis]}, outside {least}..{most}")
        return shape[axis]
