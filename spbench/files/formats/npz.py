"""SciPy's .npz."""

import io
import zlib
from typing import IO, Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.matrix import Csr
from spbench.core.memory import require_memory
from spbench.files.stored import FormatError, Output, Reading, Stored
from spbench.files.streams import Input
from spbench.files.zip_writing import Content, write_zip
from spbench.matrices.scipy_arrays import as_tuples


def read(source: Input, reading: Reading) -> Stored:
    import zipfile

    from scipy import sparse

    file = source.whole()
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
        require_memory(int(size * reading.copies), "its arrays")
        file.seek(0)
        return Stored(as_tuples(sparse.load_npz(file)))
    except InputError as error:
        raise FormatError(str(error)) from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        ArithmeticError,
        MemoryError,
        SyntaxError,
    ) as error:
        cause = str(error).replace(f"The file {file}", "it")
        raise FormatError(f"this is not a whole file from scipy.sparse.save_npz: {cause}") from None


def _npy(item: Any) -> Content:
    array, header = np.asarray(item), io.BytesIO()
    flat = np.ascontiguousarray(array)
    fields = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue(), flat.view(np.uint8).data


def write(stream: IO[bytes], output: Output) -> None:
    """Writes the same arrays as scipy.sparse.save_npz, which is slow to import."""
    matrix = output.matrix
    arrays: dict[str, Any]
    if isinstance(matrix, Csr):
        width = np.result_type(matrix.row_ptr, matrix.col_idx)
        arrays = {
            "indices": matrix.col_idx.astype(width, copy=False),
            "indptr": matrix.row_ptr.astype(width, copy=False),
        }
    else:
        arrays = {"row": matrix.rows, "col": matrix.cols}
    arrays |= {"format": output.layout.encode(), "shape": output.shape, "data": matrix.values}
    arrays["_is_array"] = True
    members = {f"{name}.npy": _npy(item) for name, item in arrays.items()}
    write_zip(stream, members, output.compress)
