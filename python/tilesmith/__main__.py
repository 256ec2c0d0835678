"""Starts the tilesmith program that the wheel holds."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = str(Path(__file__).parent / "bin" / "tilesmith")
    # Python ignores these, and the program and the commands that it records would inherit that.
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored, signal.SIG_DFL)
    os.execve(program, [program, *sys.argv[1:]], {"TILESMITH_PYTHON": sys.executable, **os.environ})


if __name__ == "__main__":
    main()
