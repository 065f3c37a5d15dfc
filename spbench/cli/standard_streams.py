"""Keeps the command working when standard input, output or error is closed or full."""

import io
import os
import sys
from typing import Any, TextIO

from spbench.core.errors import InputError


class _StandardOutput(io.FileIO):
    """Reports the first failed write. It drops later ones, such as Python's flush at exit."""

    _failed = False

    def write(self, content: Any) -> int:
        if self._failed:
            return len(content)
        try:
            return super().write(content)
        except OSError as error:
            self._failed = True
            if isinstance(error, BrokenPipeError):
                raise
            raise InputError(f"cannot write standard output: {error.strerror}") from None


class _StandardError(io.FileIO):
    """A message that cannot be shown changes neither the work nor the exit code."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError:
            return len(content)


def _open_if_closed(descriptor: int, flags: int) -> None:
    """Otherwise the next file to be opened would get this number, and with it stray output.
    The lower descriptors must be open already."""
    try:
        os.fstat(descriptor)
    except OSError:
        os.set_inheritable(os.open(os.devnull, flags), True)


def _text_stream(file: io.FileIO, original: TextIO | None) -> TextIO:
    encoding = original.encoding if original else "utf-8"
    errors = original.errors if original else "backslashreplace"
    return io.TextIOWrapper(io.BufferedWriter(file), encoding, errors, line_buffering=True)


def guard_standard_streams() -> None:
    """A stream that the calling program has already replaced is left alone."""
    # Input and output are opened the wrong way round, so that using them still fails.
    _open_if_closed(0, os.O_WRONLY)
    _open_if_closed(1, os.O_RDONLY)
    _open_if_closed(2, os.O_WRONLY)
    if sys.stdin is None:
        sys.stdin = os.fdopen(0, closefd=False)
    if sys.stdout is sys.__stdout__:
        sys.stdout = _text_stream(_StandardOutput(1, "w", closefd=False), sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _text_stream(_StandardError(2, "w", closefd=False), sys.stderr)
