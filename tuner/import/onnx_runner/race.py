"""Times a model with and without the provider."""

import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from model import Arrays, Model

SECONDS = 3
LEAST_ROUNDS = 5


def difference(expected: list[Any], given: list[Any]) -> float:
    """The largest, over the largest finite magnitude in that output."""
    worst = 0.0
    for one, other in zip(expected, given, strict=True):
        if not isinstance(one, np.ndarray) or one.dtype.kind not in "fiub":
            continue
        if one.shape != other.shape:
            return np.inf
        one, other = one.astype(float), other.astype(float)
        differs = (one != other) & ~(np.isnan(one) & np.isnan(other))
        gaps = np.nan_to_num(np.abs(one[differs] - other[differs]), nan=np.inf, posinf=np.inf)
        worst = max(worst, gaps.max(initial=0) / (np.abs(one[np.isfinite(one)]).max(initial=0) or 1))
    return worst


def options_for(threads: int) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    # Else one session's threads would spin while another runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def times_of(runs: Sequence[Callable[[], object]]) -> list[list[float]]:
    """In interleaved rounds."""
    times: list[list[float]] = [[] for _ in runs]
    deadline = time.perf_counter() + SECONDS
    while len(times[0]) < LEAST_ROUNDS or time.perf_counter() < deadline:
        for run, own in zip(runs, times, strict=True):
            run()  # Another has had the caches.
            start = time.perf_counter()
            run()
            own.append(time.perf_counter() - start)
    return times


def race_once(sessions: list[ort.InferenceSession], inputs: Arrays) -> dict[str, Any]:
    runs = [partial(session.run, None, inputs) for session in sessions]
    expected, given, again = (run() for run in (*runs, runs[0]))
    times = times_of(runs)
    return {
        "inputs": " ".join(f"{name}={'x'.join(map(str, array.shape)) or 1}" for name, array in inputs.items()),
        "stock_seconds": statistics.median(times[0]),
        "seconds": statistics.median(times[1]),
        "speedup": statistics.median(stock / own for stock, own in zip(*times, strict=True)),
        "difference": "random" if difference(expected, again) > 0 else f"{difference(expected, given):.0e}",
    }


def race(
    model: Model, samples: list[Arrays], library: str, threads: int, accuracy: str
) -> list[dict[str, Any]]:
    sessions = [
        model.session(options_for(threads)),
        model.session(options_for(threads), library, accuracy=accuracy),
    ]
    return [{"model": Path(model.file).name, **race_once(sessions, inputs)} for inputs in samples]
