"""Recognises binary formats that spbench does not read, so that a refusal can name them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spbench.files.flow.faults import FormatError

_SCIPY = "load it in Python, and save it with scipy.sparse.save_npz"
_TABLE = "export its row, column and value columns as CSV"
_R = "in R, save the matrix with Matrix::writeMM"
_UNPACK = "unpack it first"
_NO_MATRIX = "give a matrix file"

_KNOWN: list[tuple[bytes | tuple[bytes, ...], str, str]] = [
    ((b"ARROW1", b"FEA1"), "an Arrow or Feather file", _TABLE),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook or another Office file", _TABLE),
    (b"SQLite format 3", "an SQLite database", _TABLE),
    (b"\x93NUMPY", "a NumPy .npy file", _SCIPY),
    ((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"), "a Python pickle", _SCIPY),
    ((b"CDF\x01", b"CDF\x02", b"CDF\x05"), "a NetCDF file", _SCIPY),
    (b"X\n\0\0\0", "an RDS file of R", _R),
    ((b"RDX2\n", b"RDX3\n"), "an RData file of R", _R),
    (b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", _UNPACK),
    (b"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (b"\x04\x22\x4d\x18", "an LZ4 file", _UNPACK),
    (b"\x89PNG\r\n", "a PNG picture", _NO_MATRIX),
]


def _refusal(what: str, advice: str) -> FormatError:
    return FormatError(f"this is {what}, which spbench does not read; {advice}")


def refuse_foreign(head: bytes) -> None:
    if b"\0" not in head:  # A text may begin with any letters.
        return
    for magic, what, advice in _KNOWN:
        if head.startswith(magic):
            raise _refusal(what, advice)


def foreign_hdf5(file: Any) -> FormatError:
    """Returns the error for an HDF5 file in which no group has Binsparse's descriptor."""
    if "matrix" in file and "row_attrs" in file and "col_attrs" in file:
        return _refusal("a Loom file", "load it with scanpy.read_loom, and save it as .h5ad")
    return _refusal("an HDF5 file in which no group has the attribute 'binsparse'", _SCIPY)


def refuse_foreign_zip(members: list[str]) -> None:
    """Some formats are zip archives, and are known by what they hold."""
    refuse_zarr(members)
    if any(name.startswith("xl/workbook.") for name in members):
        raise _refusal("an Excel workbook", _TABLE)
    if "mimetype" in members and "content.xml" in members:
        raise _refusal("an OpenDocument file", _TABLE)
    if any(name.endswith("/data.pkl") for name in members):
        raise _refusal("a PyTorch file", _SCIPY)


def refuse_zarr(names: Iterable[str]) -> None:
    """Takes the paths of the files in a folder or an archive."""
    if any(name.rpartition("/")[2] in (".zgroup", ".zarray", "zarr.json") for name in names):
        raise _refusal("a Zarr store", "load it with anndata.read_zarr, and save it as .h5ad")


def no_matrix_in(folder: Path) -> FormatError:
    """Returns the error for a folder that was to be one matrix."""
    if any(folder.glob("*.parquet")):
        cause = "if its Parquet files are the parts of one table, give --input-format parquet"
    else:
        cause = (
            "it holds neither 10x's matrix.mtx, barcodes.tsv and features.tsv (or genes.tsv), "
            "nor the arrays indptr.npy and indices.npy"
        )
    several = "to convert several files, name a folder and a format: IN... FOLDER --to npz"
    return FormatError(f"this is a folder, and {cause}; {several}")
