"""The part of tilesmith.h that the module calls."""

import ctypes
import enum
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path


class Status(enum.IntEnum):
    """ts_status."""

    OK = 0
    INVALID_ARGUMENT = 1
    UNSUPPORTED = 2
    OUT_OF_MEMORY = 3
    INTERNAL_ERROR = 4
    NO_DEVICE = 5
    DEVICE_ERROR = 6
    INVALID_CONTEXT = 7
    INVALID_SIZE = 8
    INVALID_POINTER = 9
    SINGULAR = 10


class Error(RuntimeError):
    """The library refused a call."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = Status(status)

    def __str__(self) -> str:
        return str(self.args[1])


class Args(ctypes.Structure):
    _fields_ = (*((name, c_void_p) for name in ("x", "y", "out", "residual")), ("size", c_int64))


class Tensor(ctypes.Structure):
    _fields_ = (("type", c_int), ("rank", c_int), ("shape", c_int64 * 4), ("strides", c_int64 * 4))


class Description(ctypes.Structure):
    _fields_ = (
        *((name, Tensor) for name in ("x", "y", "out", "residual", "weights", "bias")),
        *((name, c_int) for name in ("device", "reads_out", "may_be_in_place")),
        *((name, c_int64) for name in ("least_size", "most_size")),
    )


def load(folder: Path) -> ctypes.CDLL:
    file = folder.absolute() / "lib" / "libtilesmith.so"
    if not file.is_file():
        raise FileNotFoundError(f"{folder} holds no library: there is no {file}")
    api = ctypes.CDLL(str(file))
    if not hasattr(api, "ts_describe"):
        raise Error(Status.UNSUPPORTED, f"{file} is older than this module; build it again")
    # ts_plan_run has no argtypes, since converting by them would double the cost of a call.
    api.ts_describe.argtypes = (c_void_p, c_char_p, c_int64, POINTER(Description))
    api.ts_plan_create.argtypes = (c_void_p, c_char_p, c_void_p, c_void_p, POINTER(c_void_p))
    api.ts_context_error.restype = api.ts_plan_kernel.restype = c_char_p
    return api


class Context:
    def __init__(self, api: ctypes.CDLL, threads: int) -> None:
        self.api = api
        self.handle = c_void_p()
        if status := api.ts_context_create(ctypes.byref(self.handle)):
            raise Error(status, "cannot create a context; check TILESMITH_MAX_ISA and TILESMITH_LOG")
        destroy_when_unused(self.handle, api["ts_context_destroy"])
        if c_int(threads).value != threads:
            raise Error(Status.INVALID_ARGUMENT, f"there cannot be {threads} threads")
        self.check(api.ts_context_set_threads(self.handle, c_int(threads)))

    def check(self, status: int) -> None:
        if status:
            raise Error(status, self.api.ts_context_error(self.handle).decode(errors="replace"))


def destroy_when_unused(handle: c_void_p, destroy: Callable[[c_void_p], object]) -> None:
    # Not at exit, when a daemon thread may still be in a call.
    weakref.finalize(handle, destroy, c_void_p(handle.value)).atexit = False
