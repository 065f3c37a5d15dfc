"""--write-names: an edge list's nodes as their names."""

import io
import re
from collections.abc import Sequence
from itertools import islice
from typing import IO

import numpy as np

from spbench.core.budget import budget
from spbench.core.cells import guarded
from spbench.core.ordering import blocks
from spbench.core.types import Array, type_of
from spbench.files.flow.faults import FormatError
from spbench.files.flow.labels import BYTES_PER_NAME, Labels, NumericIds
from spbench.files.flow.stored import Output
from spbench.files.formats.text.numbers import shown
from spbench.files.formats.text.writing import write_records
from spbench.kernels.cpu.text import Grammar

_LINES_AT_ONCE = 1 << 16
_PLAIN_NUMBER = re.compile("0|[1-9][0-9]{0,17}")
_NEEDS_QUOTES = re.compile(r'[\s,;|"]|^[#%]')


def as_numbers(names: Sequence[str]) -> Array | None:
    """The names as integers, if that changes none of them."""
    if isinstance(names, NumericIds):
        return names.numbers
    return (
        np.array(list(map(int, names)), np.int64)
        if all(map(_PLAIN_NUMBER.fullmatch, names))
        else None
    )


def _cell(name: str, is_for_spreadsheet: bool) -> str:
    if not name.isprintable() and re.search("[\0\n\r]", name):
        raise FormatError(f"the name {shown(name)} holds a line break; Parquet can hold it")
    name = guarded(name) if is_for_spreadsheet and not re.fullmatch("-[0-9]+", name) else name
    return '"' + name.replace('"', '""') + '"' if _NEEDS_QUOTES.search(name) else name


class _Cells:
    """The bytes of each node of one side, with what follows them on a line."""

    def __init__(self, labels: Labels | None, separator: str, ending: str) -> None:
        self._ending, self._cells = ending.encode(), None
        if labels:
            budget().add_claim(len(labels.names) * BYTES_PER_NAME // 2, "the names to write")
            cells = (_cell(name, separator != " ") + ending for name in labels.names)
            self._cells = np.array(
                [cell.encode(errors="surrogateescape") for cell in cells], object
            )

    def of(self, indices: Array) -> list[bytes]:
        if self._cells is None:
            return [b"%d%s" % (index, self._ending) for index in indices.tolist()]
        return list(self._cells[indices].tolist())


def write_named_tuples(stream: IO[bytes], output: Output) -> None:
    separator, grammar = output.separator, Grammar(type=type_of(output.matrix.dtype))
    rows = _Cells(output.row_labels, separator, separator)
    cols = _Cells(output.col_labels, separator, "\n" if output.pattern else separator)
    for batch in output.matrix:
        values = io.BytesIO()
        if not output.pattern:
            write_records(values, grammar, [[batch.values]], output.threads)
        values.seek(0)
        for block in blocks(batch.count, _LINES_AT_ONCE):
            count = len(batch.rows[block])
            pieces = [b""] * (3 * count)
            pieces[0::3], pieces[1::3] = rows.of(batch.rows[block]), cols.of(batch.cols[block])
            if not output.pattern:
                pieces[2::3] = islice(values, count)
            stream.write(b"".join(pieces))
