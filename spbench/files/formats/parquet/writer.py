"""Writes an edge list in Parquet, with its shape and comments in the metadata."""

from typing import IO, Any

import numpy as np

from spbench.core.matrix import Coo
from spbench.core.ordering import blocks
from spbench.core.types import Array
from spbench.files.flow.batches import index_dtype
from spbench.files.flow.faults import FormatError
from spbench.files.flow.labels import Labels
from spbench.files.flow.stored import Output
from spbench.files.formats.edge_list.naming import as_numbers
from spbench.files.formats.edge_list.statements import declaration_of
from spbench.files.formats.edge_list.writer import headings_of
from spbench.files.formats.parquet.library import COMMENTS, DECLARATION, load_extra

_ROW_GROUP = 1 << 20


def _in_arrow(array: Array) -> Any:
    """pyarrow's own conversion from NumPy would import pandas, which takes longer than it."""
    pyarrow = load_extra()
    content = np.packbits(array, bitorder="little") if array.dtype == bool else array
    arrow_type = pyarrow.from_numpy_dtype(array.dtype)
    return pyarrow.Array.from_buffers(arrow_type, len(array), [None, pyarrow.py_buffer(content)])


def _names_of(labels: Labels | None) -> Any:
    """Ids that were integers are integers again, so that they join with the user's own tables."""
    if labels is None:
        return None
    if (numbers := as_numbers(labels.names)) is not None:
        return _in_arrow(np.ascontiguousarray(numbers))
    try:
        return load_extra().array(list(labels.names), "string")
    except UnicodeEncodeError:
        raise FormatError("a name is not UTF-8; save the input as UTF-8") from None


def write(stream: IO[bytes], output: Output) -> None:
    pyarrow, matrix, headings = load_extra(), output.matrix, headings_of(output)
    declaration = declaration_of(matrix, output.pattern).encode()
    metadata = {} if output.with_names else {DECLARATION: declaration}
    if output.comments:
        metadata[COMMENTS] = "\n".join(output.comments).encode(errors="surrogateescape")

    sides = (output.row_labels, output.col_labels) if output.with_names else (None, None)
    names = [*map(_names_of, sides), None]
    dtypes = (index_dtype(matrix.shape), index_dtype(matrix.shape), matrix.dtype)
    types = [
        pyarrow.from_numpy_dtype(dtype) if own is None else own.type
        for dtype, own in zip(dtypes, names, strict=True)
    ]
    fields = zip(headings, types, strict=False)
    schema = pyarrow.schema([pyarrow.field(*field, nullable=False) for field in fields], metadata)

    def table_of(batch: Coo) -> Any:
        arrays = map(_in_arrow, (batch.rows, batch.cols, batch.values)[: len(headings)])
        columns = [
            array if own is None else own.take(array)
            for array, own in zip(arrays, names, strict=False)
        ]
        return pyarrow.RecordBatch.from_arrays(columns, schema=schema)

    options = {
        "compression": "zstd" if output.compress else "snappy",
        "write_page_checksum": True,
        # Every reader has the plain encoding. For numbers a dictionary takes four times as long.
        "use_dictionary": [field.name for field in schema if field.type == "string"],
        # The rows ascend, so their ranges let a reader skip groups. The others' would not.
        "write_statistics": headings[:1],
    }
    with pyarrow.parquet.ParquetWriter(stream, schema, **options) as writer:
        for batch in matrix.evened():
            for block in blocks(batch.count, _ROW_GROUP):  # Python sees Ctrl-C between two groups.
                writer.write_batch(table_of(batch.take(block)))
