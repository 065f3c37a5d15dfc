"""The Deep Learning Matrix Collection's .smtx: sizes, row pointers and columns, and no values."""

from typing import IO

import numpy as np

from spbench.core.matrix import LARGEST_SIZE, Shape
from spbench.core.types import TYPES
from spbench.files.flow.arrays import pointers_of
from spbench.files.flow.batches import Batches, batch_size
from spbench.files.flow.faults import FormatError
from spbench.files.flow.storage import SpooledArray
from spbench.files.flow.stored import Output, Stored
from spbench.files.formats.checked_arrays import compressed_batches
from spbench.files.formats.options import Reading
from spbench.files.formats.text.cells import items, separator_of
from spbench.files.formats.text.chunks import Body, is_long_enough
from spbench.files.formats.text.numbers import whole
from spbench.files.formats.text.writing import comment_lines, write_lines, write_records
from spbench.files.io.streams import Input
from spbench.kernels.cpu.text import Grammar

_BLOCK = 1 << 22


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


def read(source: Input, reading: Reading) -> Stored:
    shape, nnz, comments = _read_header(source)
    dtype = reading.type_for(TYPES["fp64"]).dtype
    grammar = Grammar(type=TYPES["int32" if max(shape[1], nnz) < 2**31 else "int64"], flowing=True)

    def batches() -> Batches:
        pointers, indices = SpooledArray(grammar.type.dtype), SpooledArray(grammar.type.dtype)
        count, size = shape[0] + 1 + nnz, min(batch_size(shape, dtype, nnz), _BLOCK)
        body = Body(source, [grammar], reading.threads)
        for (numbers,) in body.promised_batches(count, size, "pointers and columns"):
            missing = shape[0] + 1 - pointers.shape[0]
            pointers.append(numbers[:missing])
            indices.append(numbers[missing:])
        return compressed_batches(shape, pointers, indices, np.broadcast_to(np.ones(1, dtype), nnz))

    is_counted = reading.header_only or is_long_enough(source, grammar, nnz)
    entries = Batches(shape, dtype, nnz, batches, is_counted, is_repeatable=False)
    return Stored(entries, pattern=True, comments=tuple(comments))


def write(stream: IO[bytes], output: Output) -> None:
    matrix = output.matrix
    size_line = f"{matrix.shape[0]}, {matrix.shape[1]}, {matrix.count}"
    write_lines(stream, [*comment_lines("%", output.comments), size_line])
    grammar = Grammar(type=TYPES["int64"], flowing=True)
    for arrays in ([pointers_of(matrix)], (batch.cols for batch in matrix)):
        for array in arrays:
            write_records(stream, grammar, [[array.astype(np.int64, copy=False)]], output.threads)
        stream.write(b"\n")
