"""An ONNX model under ONNX Runtime, and inputs to run it on."""

import shlex
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

import provider

Arrays = dict[str, NDArray[Any]]


class BadModelError(Exception):
    """The file, or the inputs that were given for it."""


def read_arrays(file: str) -> Arrays:
    try:
        with open(file, "rb") as stream:
            return dict(np.lib.npyio.NpzFile(stream))
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise BadModelError(f"cannot read {file} as an .npz file of arrays: {error}") from error


@dataclass
class Axis:
    names: list[str]  # What --dim may call it. The first is best.
    size: int | None  # If the model fixes it.


def axes_of(given: onnx.ValueInfoProto) -> list[Axis]:
    sizes = given.type.tensor_type.shape.dim
    uses = Counter(size.dim_param for size in sizes)
    axes = []
    for index, size in enumerate(sizes):
        names = [size.dim_param] * bool(size.dim_param)
        is_telling = uses[size.dim_param] == 1 and size.dim_param != "?"
        names.insert(1 if is_telling else 0, f"{given.name}:{index}")
        axes.append(Axis(names, size.dim_value if size.dim_value > 0 else None))
    return axes


class Model:
    def __init__(self, file: str) -> None:
        self.file = file
        try:
            proto = onnx.load(file, format="protobuf", load_external_data=False)
        except OSError as error:
            raise BadModelError(f"cannot read it: {error.strerror}") from error
        except DecodeError as error:
            raise BadModelError("it is not an ONNX model, or it is cut short") from error
        if not proto.graph.node or not proto.opset_import:
            raise BadModelError("it is not an ONNX model, or it is cut short")
        weights = {stored.name for stored in proto.graph.initializer}
        self.inputs = [given for given in proto.graph.input if given.name not in weights]
        self.axes = {given.name: axes_of(given) for given in self.inputs}

        # Some exporters write 0 for a size that is open, to which ONNX Runtime would hold an input.
        declared = (*proto.graph.input, *proto.graph.value_info, *proto.graph.output)
        is_patched = any(
            axis_is_zero(size) for given in self.inputs for size in given.type.tensor_type.shape.dim
        )
        for size in (size for value in declared for size in value.type.tensor_type.shape.dim):
            if axis_is_zero(size):
                size.Clear()
        self.source: str | bytes = proto.SerializeToString() if is_patched else file

    @property
    def symbols(self) -> list[str]:
        return [name for axes in self.axes.values() for axis in axes for name in axis.names]

    def session(self, options: ort.SessionOptions, library: str = "", **settings: str) -> ort.InferenceSession:
        """With the provider, if there is a `library`."""
        options.log_severity_level = 4
        folder = str(Path(self.file).parent)
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
        if library:
            return provider.session(self.source, library, options, **settings)
        return ort.InferenceSession(self.source, options, providers=["CPUExecutionProvider"])

    def samples(self, dimensions: dict[str, list[int]], arrays_file: str) -> list[Arrays]:
        """Inputs at the least sizes and, if any size is a range, at the most."""
        given = read_arrays(arrays_file) if arrays_file else {}
        if unknown := given.keys() - self.axes.keys():
            raise BadModelError(f"it has no input {min(unknown)!r}; its inputs are {', '.join(self.axes)}")
        ends = [self._sample({name: ends[end] for name, ends in dimensions.items()}, given) for end in (0, 1)]
        return ends[:1] if all(ends[0][name].shape == ends[1][name].shape for name in self.axes) else ends

    def _sample(self, sizes: dict[str, int], given: Arrays) -> Arrays:
        shapes = {name: shape_of(axes, sizes, given.get(name)) for name, axes in self.axes.items() if axes}
        pairs = (pair for name, shape in shapes.items() for pair in zip(self.axes[name], shape, strict=True))
        if missing := dict.fromkeys(axis.names[0] for axis, size in pairs if size is None):
            options = " ".join("--dim " + shlex.quote(f"{name}=VALUE") for name in missing)
            raise BadModelError(f"its inputs have symbolic sizes; set them with {options}, or give --inputs")
        return {
            each.name: values_for(each, shapes.get(each.name), given.get(each.name)) for each in self.inputs
        }


def axis_is_zero(size: onnx.TensorShapeProto.Dimension) -> bool:
    return size.HasField("dim_value") and size.dim_value == 0


def shape_of(axes: list[Axis], sizes: dict[str, int], sample: NDArray[Any] | None) -> list[Any]:
    """None stands for a size that nothing gives."""
    if sample is not None and sample.ndim != len(axes):
        raise BadModelError(f"the sample for {axes[0].names[-1]!r} has {sample.ndim} axes, not {len(axes)}")
    shape = []
    for index, axis in enumerate(axes):
        # INPUT:AXIS names one axis, so it goes before a symbol.
        asked = [
            sizes[name]
            for name in sorted(axis.names, key=lambda name: not name.endswith(f":{index}"))
            if name in sizes
        ]
        size = asked[0] if asked else axis.size if sample is None else sample.shape[index]
        if axis.size not in (None, size):
            raise BadModelError(f"it fixes {axis.names[0]} at {axis.size}, so that cannot be {size}")
        shape.append(size)
    return shape


def values_for(
    given: onnx.ValueInfoProto, shape: list[int] | None, sample: NDArray[Any] | None
) -> NDArray[Any]:
    """A sample is cut or repeated to fill the shape."""
    if not given.type.HasField("tensor_type"):
        raise BadModelError(f"its input {given.name!r} is not a tensor")
    element = onnx.helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type)
    if sample is not None:
        for axis, size in enumerate(shape or []):
            sample = sample.take(np.arange(size), axis, mode="wrap")
        return sample.astype(element, casting="same_kind")
    if element.kind == "f":
        return np.asarray(np.random.default_rng(0).standard_normal(shape or ()), element)
    return np.ones(shape or (), element)
