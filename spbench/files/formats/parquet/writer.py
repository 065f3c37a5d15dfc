"""Writes an edge list in Parquet, with its shape and comments in the metadata."""

from typing import IO, Any

from spbench.core.matrix import Coo
from spbench.core.ordering import blocks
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

    def table_of(batch: Coo) -> Any:
        arrays = (batch.rows, batch.cols, batch.values)[: len(headings)]
        return pyarrow.table(list(arrays), headings, metadata=metadata)

    schema = table_of(matrix.joined([])).schema
    options = {
        "compression": "zstd" if output.compress else "snappy",
        "write_page_checksum": True,
        # Every reader has the plain encoding, and a dictionary would take four times as long.
        "use_dictionary": False,
    }
    with pyarrow.parquet.ParquetWriter(stream, schema, **options) as writer:
        for batch in matrix.evened():
            for block in blocks(batch.count, _ROW_GROUP):  # Python sees Ctrl-C between two groups.
                writer.write_table(table_of(batch.take(block)))
