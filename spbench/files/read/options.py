"""Checks the options of reading, as a command, a function or a suite was given them."""

import os
from numbers import Integral
from typing import Any

from spbench.core.errors import InputError, unknown
from spbench.files.flow.stored import FilePath
from spbench.files.formats.options import Reading, checked_columns, checked_sizes
from spbench.files.formats.registry import FORMATS


def _checked_heading(heading: Any) -> bool | None:
    if heading is None or isinstance(heading, bool):
        return heading
    if str(heading).lower() not in ("yes", "no"):
        raise InputError(f"heading must be yes or no, and is {heading!r}")
    return str(heading).lower() == "yes"


def reading_of(
    *,
    input_format: Any = None,
    input_base: Any = None,
    columns: Any = None,
    shape: Any = None,
    heading: Any = None,
    member: Any = None,
    row_names: FilePath | None = None,
    col_names: FilePath | None = None,
) -> Reading:
    """The keywords are the flags."""
    if input_format is not None and str(input_format).lower() not in FORMATS:
        raise unknown("format", input_format, FORMATS)
    if input_base is not None and not (isinstance(input_base, Integral) and input_base in (0, 1)):
        raise InputError(f"base must be 0 or 1, and is {input_base!r}")
    if member is not None and not isinstance(member, str):
        raise InputError(f"member must be a name, and is {member!r}")
    return Reading(
        format=None if input_format is None else str(input_format).lower(),
        base=None if input_base is None else int(input_base),
        columns=None if columns is None else checked_columns(columns),
        shape=None if shape is None else checked_sizes(shape),
        heading=_checked_heading(heading),
        member=member,
        row_names=None if row_names is None else os.fspath(row_names),
        col_names=None if col_names is None else os.fspath(col_names),
    )


READING_KEYWORDS = tuple(reading_of.__kwdefaults__ or ())


def take_reading(flags: dict[str, Any]) -> Reading:
    """Removes the options of reading from `flags`, and returns them as one."""
    return reading_of(**{name: flags.pop(name) for name in READING_KEYWORDS if name in flags})
