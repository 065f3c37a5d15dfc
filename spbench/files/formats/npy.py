"""A folder of NumPy's .npy files that hold CSR arrays, for programs that map them into memory."""

from collections.abc import Collection
from pathlib import Path
from tokenize import TokenError

import numpy as np

from spbench.core.machine import require_memory
from spbench.core.matrix import Csr, Shape, checked_shape
from spbench.core.types import Array, type_of
from spbench.files.compressed import checked_values, tuples_of
from spbench.files.stored import FormatError, Outline, Output, Reading, Stored

FILES = ("indptr.npy", "indices.npy", "data.npy", "shape.npy")


def matrix_files(names: Collection[str]) -> list[str]:
    if "indptr.npy" not in names or "indices.npy" not in names:
        return []
    return [name for name in FILES if name in names]


def _mapped(path: Path) -> Array:
    """Mapping costs no memory, and fails if the file is shorter than its header says."""
    if not path.is_file():
        raise FormatError(f"{path.name} is missing; an npy folder holds {', '.join(FILES)}")
    try:
        return np.asarray(np.lib.format.open_memmap(path, "r"))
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


def outline(folder: Path, reading: Reading) -> Outline:
    _, _, values, sizes = (_mapped(folder / name) for name in FILES)
    return Outline(
        _shape(sizes), values.size, type_of(checked_values(np.empty(0, values.dtype)).dtype)
    )


def read(folder: Path, reading: Reading) -> Stored:
    pointers, indices, values, sizes = (_mapped(folder / name) for name in FILES)
    shape = _shape(sizes)
    size = pointers.nbytes + 2 * indices.nbytes + values.nbytes
    require_memory(int(size * reading.copies), "its arrays")
    # Copies, because another program could change a mapped index after it has been checked.
    pointers, indices, values = pointers.copy(), indices.copy(), checked_values(values.copy())
    tuples = tuples_of(shape, pointers, indices, values, _is_by_col(folder))
    return Stored(tuples, origins=tuple(str(folder / name) for name in FILES))


def write(folder: Path, output: Output) -> None:
    """Pointers and indices get one width, so that SciPy can use them without a copy."""
    matrix = output.matrix
    assert isinstance(matrix, Csr)
    width = np.result_type(matrix.row_ptr, matrix.col_idx)
    arrays = (
        matrix.row_ptr.astype(width, copy=False),
        matrix.col_idx.astype(width, copy=False),
        matrix.values,
        np.array(matrix.shape, np.int64),
    )
    for name, array in zip(FILES, arrays, strict=True):
        with (folder / name).open("wb") as file:  # numpy.save misses an error in its last flush.
            header = np.lib.format.header_data_from_array_1_0(array)
            np.lib.format.write_array_header_1_0(file, header)
            file.write(np.ascontiguousarray(array).view(np.uint8).data)
