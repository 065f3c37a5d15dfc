"""From a compiler's messages back to the line of a definitions file."""

import re
from collections.abc import Iterable

from spbench.core.algebra import Algebra
from spbench.core.errors import CompileError, InputError
from spbench.kernels.compiler.text import codes_of

# GCC and Clang write KEY:LINE:COLUMN: error, and NVRTC writes KEY(LINE): error.
_MESSAGE = re.compile(
    r"^(\S+?)(?::(\d+)(?::\d+)?|\((\d+)\)): (?:\w+ )?(error|note)[^:]*: (.*)", re.M
)


def first_error(error: Exception) -> str:
    lines = str(error).splitlines()
    return next((line for line in lines if "error" in line), lines[0]).strip()


def blame(error: CompileError, stages: Iterable[Algebra]) -> InputError | None:
    """The first error, if it or a macro expansion that led to it lies in a user's text."""
    codes = {".".join(code.key): code for stage in stages for code in codes_of(stage)}
    cause = None
    for key, line, other_line, kind, message in _MESSAGE.findall(str(error)):
        if kind == "error" and cause:
            break
        cause = message if kind == "error" else cause
        if cause and key in codes:
            place, text = codes[key].quote(int(line or other_line))
            return InputError(f"{place} does not compile: {cause}\n    {text}")
    return None
