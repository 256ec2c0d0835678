"""Tilesmith's own Python module, on the benchmark's buffers."""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tilesmith

library_in = cache(tilesmith.Library)


def call(folder: str, problem: str, threads: int, is_bound: bool, **addresses: int) -> Callable[[], object]:
    library = library_in(folder, threads)
    operands = library.operands(problem)

    def array(name: str) -> NDArray[Any] | None:
        layout = getattr(operands, name)
        if layout is None:
            return None
        memory = memoryview((ctypes.c_byte * layout.span).from_address(addresses[name]))
        return np.ndarray(layout.shape, layout.dtype, memory, strides=layout.strides)

    plan = library.plan(problem, array("weights"), array("bias"))
    arrays: dict[str, Any] = {name: array(name) for name in ("x", "y", "out", "residual")}
    return plan.bind(**arrays) if is_bound else partial(plan, **arrays)
