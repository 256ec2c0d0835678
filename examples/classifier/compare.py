"""Checks the network's scores against ONNX Runtime's, and races whole passes of the two."""

import argparse
import sys
import time
from collections.abc import Callable

import numpy as np
import onnxruntime

import tilesmith
from as_onnx import as_onnx
from resnet18 import SIDE, ResNet18, published_weights

MOST_ERROR = 1e-4  # Over the scores' root mean square.
ROUNDS = 21


def seconds_of(run: Callable[[], object]) -> float:
    time.sleep(0.1)  # The other library's threads spin for a while.
    times = []
    for _ in range(7):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return float(np.median(times[2:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the folder that `tilesmith tune -o` wrote")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()

    weights = published_weights()
    ours = ResNet18(tilesmith.Library(arguments.library, arguments.threads), weights)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = arguments.threads
    theirs = onnxruntime.InferenceSession(
        as_onnx(weights).SerializeToString(), options, ["CPUExecutionProvider"]
    )

    image = np.random.default_rng(1).standard_normal((SIDE, SIDE, 3), np.float32)
    inputs = {"image": np.ascontiguousarray(image.transpose(2, 0, 1)[None])}
    expected = theirs.run(None, inputs)[0][0]
    error = np.abs(ours(image) - expected).max() / np.sqrt(np.mean(expected**2))
    tuned = sum(plan.kernel.startswith("tuned") for plan in ours.plans)
    print(f"{tuned} of {len(ours.plans)} plans are tuned, and the scores differ by {error:.0e}")
    if not error <= MOST_ERROR:
        sys.exit(f"that is more than {MOST_ERROR}")

    runs = lambda: ours(image), lambda: theirs.run(None, inputs)
    times = np.array([[seconds_of(run) for run in runs] for _ in range(ROUNDS)])
    own, peer = 1e3 * np.median(times, axis=0)
    print(f"Tilesmith {own:.1f} ms, ONNX Runtime {peer:.1f} ms: {np.median(times[:, 1] / times[:, 0]):.2f}x")


if __name__ == "__main__":
    main()
