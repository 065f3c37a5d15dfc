"""The keywords of `spbench.read`: their values checked, and messages worded in their terms."""

import io
import os
import re
from numbers import Integral
from typing import Any

from spbench.core.errors import InputError, unknown
from spbench.files.registry import FORMATS
from spbench.files.stored import Reading, checked_columns, checked_sizes

_KEYWORDS = {
    "--input-base 1": "base=1",
    "--input-base": "base=",
    "--input-format": "format=",
    "--columns ROW,COL[,VALUE]": "columns=(row, col[, value])",
    "--columns": "columns=",
    "--shape": "shape=",
    "--member": "member=",
    "give --type fc32": "use `spbench convert --type fc32`",
    "give --type fp64": "use `spbench convert --type fp64`",
}


def with_keywords(message: str) -> str:
    """The readers name the command's flags, which a caller of the function cannot give."""
    message = re.sub(
        r"--columns (\d[\d,]*\d)", lambda found: f"columns=({found[1].replace(',', ', ')})", message
    )
    for flag, keyword in _KEYWORDS.items():
        message = message.replace(flag, keyword)
    return message


def require_path_or_binary_file(path: Any) -> None:
    if isinstance(path, io.TextIOBase):
        raise InputError("the file is open as text; open it in binary mode, with 'rb'")
    if not isinstance(path, str | os.PathLike) and not hasattr(path, "readinto"):
        raise InputError(f"give a path or a binary file, not {type(path).__name__}")


def reading_of(format_name: Any, base: Any, shape: Any, columns: Any, member: Any) -> Reading:
    if format_name is not None and str(format_name).lower() not in FORMATS:
        raise unknown("format", format_name, FORMATS)
    if base is not None and (not isinstance(base, Integral) or base not in (0, 1)):
        raise InputError(f"base must be 0 or 1, and is {base!r}")
    if member is not None and not isinstance(member, str):
        raise InputError(f"member must be a name, and is {member!r}")
    return Reading(
        format=None if format_name is None else str(format_name).lower(),
        base=None if base is None else int(base),
        shape=None if shape is None else checked_sizes(shape),
        columns=None if columns is None else checked_columns(columns),
        member=member,
    )
