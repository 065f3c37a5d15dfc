"""Edge lists and dense tables in Parquet, through pyarrow."""

from spbench.files.flow.stored import Stored
from spbench.files.formats.options import Reading
from spbench.files.formats.parquet import table
from spbench.files.formats.parquet.library import load_extra
from spbench.files.formats.parquet.reader import EdgeReader, opened_parquet, outline
from spbench.files.formats.parquet.writer import write
from spbench.files.io.streams import Input

__all__ = ["load_extra", "outline", "read", "write"]


def read(source: Input, reading: Reading) -> Stored:
    with opened_parquet(source) as file:
        if table.is_table(file.schema_arrow, reading):
            return table.read(file, reading)
        reader = EdgeReader(file, reading)
        reader.add(file)
        return reader.stored()
