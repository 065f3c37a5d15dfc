"""The Deep Learning Matrix Collection's .smtx: sizes, row pointers and columns, and no values."""

from typing import IO

import numpy as np

from spbench.core.matrix import LARGEST_SIZE, Csr, Shape
from spbench.core.types import TYPES, type_of
from spbench.files.compressed import tuples_of
from spbench.files.stored import FormatError, Outline, Output, Reading, Stored
from spbench.files.streams import Input
from spbench.files.text.chunks import Records
from spbench.files.text.faults import items, separator_of, whole
from spbench.files.text.writing import comment_lines, write_lines, write_records
from spbench.kernels.cpu.text import Grammar


def _read_header(source: Input) -> tuple[Shape, int, list[str]]:
    """Returns the shape, the number of entries and the comments."""
    comments = []
    for line in source.text_lines():
        if sizes := items(line, separator_of(line)):
            break
        if line.lstrip().startswith(("%", "#")):
            comments.append(line.lstrip()[1:])
    else:
        raise FormatError("the file ends before its size line")
    if len(sizes) != 3:
        raise FormatError(f"the size line has {len(sizes)} items; expected 3", source.line_number)
    m, n, nnz = (whole(item, source.line_number, 0, LARGEST_SIZE) for item in sizes)
    return (m, n), nnz, comments


def outline(source: Input, reading: Reading) -> Outline:
    shape, nnz, _ = _read_header(source)
    return Outline(shape, nnz, TYPES["fp64"], pattern=True)


def read(source: Input, reading: Reading) -> Stored:
    (m, n), nnz, comments = _read_header(source)
    index_type = TYPES["int32" if max(n, nnz) < 2**31 else "int64"]
    grammar = Grammar(type=index_type, flowing=True)
    body = Records(source, grammar, m + 1 + nnz, reading, noun="pointers and columns")
    numbers = body.columns[0]
    values = np.ones(nnz, reading.type_for(TYPES["fp64"]).dtype)
    tuples = tuples_of((m, n), numbers[: m + 1], numbers[m + 1 :], values)
    return Stored(tuples, pattern=True, comments=tuple(comments))


def write(stream: IO[bytes], output: Output) -> None:
    matrix = output.matrix
    assert isinstance(matrix, Csr)
    size_line = f"{matrix.shape[0]}, {matrix.shape[1]}, {matrix.nnz}"
    write_lines(stream, [*comment_lines("%", output.comments), size_line])
    for array in (matrix.row_ptr, matrix.col_idx):
        grammar = Grammar(type=type_of(array.dtype), flowing=True)
        write_records(stream, grammar, [], array, output.threads)
        stream.write(b"\n")
