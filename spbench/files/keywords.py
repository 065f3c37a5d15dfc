"""Checks the options of reading and converting, as a command or a function was given them."""

import os
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from spbench.core.budget import parse_size
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import InputError, unknown
from spbench.files.compact_ids import IdsFiles
from spbench.files.convert import Conversion
from spbench.files.fitting import Writing
from spbench.files.graph_edits import GraphEdits
from spbench.files.limits import Limits
from spbench.files.registry import FORMATS
from spbench.files.stored import LAYOUTS, FilePath, Reading, checked_columns, checked_sizes
from spbench.kernels.compiler.library import MAX_THREADS
from spbench.ops.orderings import ORDERINGS


def reading_of(
    format_name: Any, base: Any, shape: Any, columns: Any, member: Any, heading: Any = None
) -> Reading:
    if format_name is not None and str(format_name).lower() not in FORMATS:
        raise unknown("format", format_name, FORMATS)
    if base is not None and (not isinstance(base, Integral) or base not in (0, 1)):
        raise InputError(f"base must be 0 or 1, and is {base!r}")
    if member is not None and not isinstance(member, str):
        raise InputError(f"member must be a name, and is {member!r}")
    if (
        heading is not None
        and not isinstance(heading, bool)
        and str(heading).lower() not in ("yes", "no")
    ):
        raise InputError(f"heading must be yes or no, and is {heading!r}")
    return Reading(
        heading=None if heading is None else heading is True or str(heading).lower() == "yes",
        format=None if format_name is None else str(format_name).lower(),
        base=None if base is None else int(base),
        shape=None if shape is None else checked_sizes(shape),
        columns=None if columns is None else checked_columns(columns),
        member=member,
    )


def conversion_of(
    *,
    to: str | None = None,
    dup: str = "plus",
    type: str | None = None,
    transpose: bool = False,
    lossy: bool = False,
    threads: int | None = None,
    layout: str | None = None,
    symmetric: bool = False,
    compress: bool = False,
    symmetrize: bool = False,
    drop_diagonal: bool = False,
    pattern: bool = False,
    compact_ids: FilePath | None = None,
    row_ids: FilePath | None = None,
    col_ids: FilePath | None = None,
    reorder: str = "none",
    permutation: FilePath | None = None,
    memory: str | int | None = None,
    tmpdir: FilePath | None = None,
    input_format: str | None = None,
    input_base: int | None = None,
    columns: Any = None,
    shape: Any = None,
    heading: str | bool | None = None,
    member: str | None = None,
    row_names: FilePath | None = None,
    col_names: FilePath | None = None,
) -> Conversion:
    """The keywords are the flags of `spbench convert`."""
    if threads is not None and not (isinstance(threads, Integral) and 1 <= threads <= MAX_THREADS):
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, and is {threads!r}")
    if layout is not None and (layout := str(layout).lower()) not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    if (reorder := str(reorder).lower()) not in ORDERINGS:
        raise unknown("ordering", reorder, ORDERINGS)
    value_type, dup = None if type is None else BUILT_INS.type(str(type)), str(dup).lower()
    BUILT_INS.require_known(dup)
    reading = replace(
        reading_of(input_format, input_base, shape, columns, member, heading),
        threads=threads,
        row_names=None if row_names is None else os.fspath(row_names),
        col_names=None if col_names is None else os.fspath(col_names),
    )
    ids = IdsFiles(
        *(None if path is None else Path(path) for path in (compact_ids, row_ids, col_ids))
    )
    ordering = None if reorder == "none" else reorder
    permutation_path = None if permutation is None else Path(permutation)
    return Conversion(
        reading,
        Writing(dup, value_type, layout, symmetric, compress, threads, to),
        GraphEdits(symmetrize, drop_diagonal, pattern, ids, ordering, permutation_path),
        Limits(None if memory is None else parse_size(memory), Path(tmpdir) if tmpdir else None),
        transpose,
        lossy,
    )
