"""Races an ONNX model with the provider against stock ONNX Runtime and OpenVINO, and times the sessions' starts."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "tuner/import/onnx_runner"))
sys.modules["openvino.tools"] = None  # type: ignore[assignment]  # Its converter has telemetry.

import openvino

from model import Model
from race import difference, options_for, times_of


def timed(make: Callable[[], object]) -> float:
    start = time.perf_counter()
    make()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("libraries", nargs="+")
    parser.add_argument("--dim", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--inputs", default="")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()

    model = Model(arguments.model)
    sizes = {name: [int(size)] * 2 for name, size in (each.rsplit("=", 1) for each in arguments.dim)}
    [inputs] = model.samples(sizes, arguments.inputs)
    libraries = ["", *arguments.libraries]
    sessions = [model.session(options_for(arguments.threads), library) for library in libraries]
    core = openvino.Core()
    network = core.read_model(arguments.model)
    network.reshape({name: array.shape for name, array in inputs.items()})
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": arguments.threads,
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(network, "CPU", settings).create_infer_request()

    runs: list[Callable[[], Any]] = [
        *(partial(session.run, None, inputs) for session in sessions),
        lambda: request.infer(inputs).to_tuple(),
    ]
    results = [run() for run in runs]
    times = times_of(runs)
    print(f"{Path(arguments.model).name}: ONNX Runtime takes {1e3 * statistics.median(times[0]):.1f} ms")
    for name, result, own in list(zip([*libraries, "OpenVINO"], results, times, strict=True))[1:]:
        speedup = statistics.median(stock / one for stock, one in zip(times[0], own, strict=True))
        print(f"  {name}: {speedup:.2f}x, and differs by {difference(results[0], result):.0e}")

    def start(library: str) -> float:
        return min(
            timed(lambda: model.session(options_for(arguments.threads), library).run(None, inputs))
            for _ in range(3)
        )

    print(
        f"  A start and a first run with {libraries[-1]} take {start(libraries[-1]) / start(''):.2f}x the stock time"
    )


if __name__ == "__main__":
    main()
