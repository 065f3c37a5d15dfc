"""Edge lists in Parquet, through pyarrow."""

from spbench.files.formats.parquet.library import load_extra
from spbench.files.formats.parquet.reader import outline, read
from spbench.files.formats.parquet.writer import write

__all__ = ["load_extra", "outline", "read", "write"]
