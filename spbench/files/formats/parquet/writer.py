"""Writes an edge list in Parquet, with its shape and comments in the metadata."""

from typing import IO, Any

import numpy as np

from spbench.core.matrix import Coo
from spbench.core.ordering import blocks
from spbench.files.flow.batches import index_dtype
from spbench.files.flow.stored import Output
from spbench.files.formats.edge_list.statements import declaration_of
from spbench.files.formats.edge_list.writer import headings_of
from spbench.files.formats.parquet.library import COMMENTS, DECLARATION, load_extra

_ROW_GROUP = 1 << 20


def write(stream: IO[bytes], output: Output) -> None:
    pyarrow, matrix, headings = load_extra(), output.matrix, headings_of(output)
    metadata = {DECLARATION: declaration_of(matrix, output.pattern).encode()}
    if output.comments:
        metadata[COMMENTS] = "\n".join(output.comments).encode(errors="surrogateescape")

    dtypes = (index_dtype(matrix.shape), index_dtype(matrix.shape), matrix.dtype)
    fields = zip(headings, map(pyarrow.from_numpy_dtype, dtypes), strict=False)
    schema = pyarrow.schema([pyarrow.field(*field, nullable=False) for field in fields], metadata)

    def table_of(batch: Coo) -> Any:
        """pyarrow's own conversion from NumPy would import pandas, which takes longer than it."""
        values = batch.values
        values = np.packbits(values, bitorder="little") if values.dtype == bool else values
        columns = [
            pyarrow.Array.from_buffers(field.type, batch.count, [None, pyarrow.py_buffer(array)])
            for field, array in zip(schema, (batch.rows, batch.cols, values), strict=False)
        ]
        return pyarrow.RecordBatch.from_arrays(columns, schema=schema)

    options = {
        "compression": "zstd" if output.compress else "snappy",
        "write_page_checksum": True,
        # Every reader has the plain encoding, and a dictionary would take four times as long.
        "use_dictionary": False,
        # The rows ascend, so their ranges let a reader skip groups. The others' would not.
        "write_statistics": headings[:1],
    }
    with pyarrow.parquet.ParquetWriter(stream, schema, **options) as writer:
        for batch in matrix.evened():
            for block in blocks(batch.count, _ROW_GROUP):  # Python sees Ctrl-C between two groups.
                writer.write_batch(table_of(batch.take(block)))
