"""A folder of NumPy's .npy files that hold CSR arrays, for programs that map them into memory."""

import io
from contextlib import ExitStack
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from spbench.core.matrix import Shape, checked_shape
from spbench.core.types import Array
from spbench.files.flow.arrays import Place, fill, length_of, widths_of
from spbench.files.flow.faults import FormatError
from spbench.files.flow.storage import Column, arrays_in
from spbench.files.flow.stored import Origin, Output, Stored
from spbench.files.formats.checked_arrays import compressed_batches
from spbench.files.formats.options import Reading

FILES = ("indptr.npy", "indices.npy", "data.npy", "shape.npy")


def matrix_files(folder: Path) -> list[str]:
    names = {path.name for path in folder.iterdir()}
    if "indptr.npy" not in names or "indices.npy" not in names:
        return []
    return [name for name in FILES if name in names]


def _mapped(path: Path) -> Any:
    """Mapping costs no memory, and fails if the file is shorter than its header says."""
    if not path.is_file():
        raise FormatError(f"{path.name} is missing; an npy folder holds {', '.join(FILES)}")
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        raise FormatError(f"{path.name} is not a whole .npy file of numbers: {error}") from None


def _is_by_col(folder: Path) -> bool:
    """SciPy's .npz, once unpacked, is such a folder, with one more file that names its layout."""
    if not (folder / "format.npy").exists():
        return False
    layout = _mapped(folder / "format.npy").astype(str).tolist()
    if layout not in ("csr", "csc"):
        raise FormatError(f"format.npy names the layout {layout}; expected csr or csc")
    return bool(layout == "csc")


def _shape(sizes: Array) -> Shape:
    if sizes.shape != (2,):
        raise FormatError(f"shape.npy holds {sizes.size:,} numbers; expected rows and columns")
    return checked_shape(sizes.tolist())


def _array(path: Path, files: ExitStack) -> Column:
    """Slices are read and not mapped, since another program could change an index once checked."""
    mapped = _mapped(path)
    if mapped.ndim != 1:
        return np.asarray(mapped)
    file = files.enter_context(path.open("rb"))
    return next(arrays_in(file, mapped.offset, [(mapped.dtype, len(mapped))]))


def read(folder: Path, reading: Reading, files: ExitStack) -> Stored:
    pointers, indices, values = (_array(folder / name, files) for name in FILES[:3])
    shape = _shape(_mapped(folder / "shape.npy"))
    batches = compressed_batches(shape, pointers, indices, values, _is_by_col(folder))
    return Stored(batches, origin=Origin(files=tuple(str(folder / name) for name in FILES)))


def npy_header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    fields = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


def npy_content(array: Array) -> bytes:
    return npy_header(array.dtype, array.shape) + array.tobytes()


def write(folder: Path, output: Output) -> None:
    """Pointers and indices get one width, so that SciPy can use them without a copy."""
    matrix = output.matrix
    width = widths_of(matrix).ptr_dtype
    arrays = {"pointers": width, "cols": width, "values": matrix.dtype}
    (folder / "shape.npy").write_bytes(npy_content(np.array(matrix.shape, np.int64)))
    with ExitStack() as files:
        places = {}
        for name, (array, dtype) in zip(FILES, arrays.items(), strict=False):
            file = files.enter_context((folder / name).open("wb"))
            start = file.write(npy_header(dtype, (length_of(matrix, array),)))
            places[array] = Place(file, start, dtype)
        fill(matrix, places)
