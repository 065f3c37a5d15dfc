"""Environment variables that every call of a Python function reads."""

import os
import posix


def variable(name: bytes) -> str:
    """Its value, or "" if it is not set.

    `posix.environ` is the dictionary behind `os.environ`, whose own look-up of a missing name takes
    a microsecond. That is as long as a small kernel runs.
    """
    return os.fsdecode(posix.environ[name]) if name in posix.environ else ""
