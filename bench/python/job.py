"""What the benchmark hands to a peer that has only a Python interface."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@dataclass
class Job:
    """A layer. Its images are indexed as NCHW, whatever their order in memory."""

    image: Floats
    weights: Floats
    bias: Floats
    out: Floats
    stride: tuple[int, int]
    dilation: tuple[int, int]
    pad: tuple[int, int, int, int]  # Top, left, bottom, right.
    groups: int
    keeps_own_layout: bool  # If so, converting the images is no part of the time.
    threads: int
    lanes: int  # Floats in the CPU's widest vector.


@dataclass
class Way:
    run: Callable[[], object]
    collect: Callable[[], None]  # Brings the last result to Job.out.
