"""ONNX Runtime sessions that run on a library that `tilesmith tune` or `tilesmith build` wrote."""

import os
import threading
from pathlib import Path

import onnxruntime as ort

__all__ = ["session"]

_registering = threading.Lock()


def _devices_of(library: str | os.PathLike[str]) -> list[ort.OrtEpDevice]:
    file = Path(library, "lib/libtilesmith_onnxruntime.so").resolve()
    if not file.exists():
        raise FileNotFoundError(
            f"{file} does not exist; give the folder of a library that was built with --generic all, the default"
        )

    def registered() -> list[ort.OrtEpDevice]:
        return [each for each in ort.get_ep_devices() if each.ep_metadata.get("registered_name") == str(file)]

    with _registering:
        if not registered():
            ort.register_execution_provider_library(str(file), str(file))
    return registered()


def session(
    model: str | bytes | os.PathLike[str],
    library: str | os.PathLike[str],
    options: ort.SessionOptions | None = None,
    **provider_options: str | int,
) -> ort.InferenceSession:
    """`library` is the library's folder. The provider is added to `options`, so they serve one session only.

    The provider's own options, such as accuracy="fast", are keywords.
    """
    options = options or ort.SessionOptions()
    settings = {"threads": options.intra_op_num_threads, **provider_options}
    options.add_provider_for_devices(_devices_of(library), {key: str(value) for key, value in settings.items()})
    # Otherwise a bad option would only be printed, and the session would go on without the provider.
    return ort.InferenceSession(model, options, enable_fallback=False)
