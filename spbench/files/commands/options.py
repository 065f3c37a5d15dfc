"""Checks the options of converting, as a command or a function was given them."""

import os
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from spbench.core.budget import parse_size
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import InputError, unknown
from spbench.files.commands.limits import Limits
from spbench.files.edits.choosing import Lists
from spbench.files.edits.compact_ids import IdsFiles
from spbench.files.edits.graphs import GraphEdits
from spbench.files.flow.stored import LAYOUTS, FilePath
from spbench.files.formats.options import Reading
from spbench.files.read.options import reading_of
from spbench.files.write.arranging import Writing
from spbench.kernels.compiler.library import MAX_THREADS
from spbench.ops.orderings import ORDERINGS


@dataclass(frozen=True)
class Conversion:
    reading: Reading
    writing: Writing
    edits: GraphEdits
    limits: Limits
    transpose: bool = False
    lossy: bool = False

    def as_one_of(self, processes: int) -> "Conversion":
        """For a process that shares the machine with so many, and so has one thread."""
        return replace(
            self,
            reading=replace(self.reading, threads=1),
            writing=replace(self.writing, threads=1),
            limits=replace(self.limits, processes=processes),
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
    keep_rows: FilePath | None = None,
    keep_cols: FilePath | None = None,
    write_names: bool = False,
    memory: str | int | None = None,
    tmpdir: FilePath | None = None,
    **reading_flags: Any,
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
    reading = replace(reading_of(**reading_flags), threads=threads)
    ids = IdsFiles(
        *(None if path is None else Path(path) for path in (compact_ids, row_ids, col_ids))
    )
    ordering = None if reorder == "none" else reorder
    permutation_path = None if permutation is None else Path(permutation)
    keep = Lists(*(None if path is None else os.fspath(path) for path in (keep_rows, keep_cols)))
    return Conversion(
        reading,
        Writing(dup, value_type, layout, symmetric, compress, threads, to, write_names),
        GraphEdits(symmetrize, drop_diagonal, pattern, ids, ordering, permutation_path, keep),
        Limits(None if memory is None else parse_size(memory), Path(tmpdir) if tmpdir else None),
        transpose,
        lossy,
    )
