"""What the library's refusals become."""

import enum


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
