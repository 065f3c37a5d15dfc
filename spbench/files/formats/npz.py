"""SciPy's .npz."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.matrix import Csr
from spbench.core.memory import require_memory
from spbench.files.signals import handlers_wrapped
from spbench.files.stored import FormatError, Output, Reading, Stored
from spbench.files.streams import Input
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


class _InterruptibleAtWrites:
    """A stream that holds signals back until its next write. zipfile cleans up after an error in a
    write, but a Ctrl-C just as it opens or closes a member leaves it unable to close."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._held: list[Callable[[], object]] = []
        self.read, self.seek = stream.read, stream.seek
        self.tell, self.flush = stream.tell, stream.flush

    def hold(self, handler: Callable[..., object], *arguments: object) -> None:
        self._held.append(partial(handler, *arguments))

    def run_handlers(self) -> None:
        while self._held:
            self._held.pop(0)()

    def write(self, content: bytes) -> int:
        self.run_handlers()
        return self._stream.write(content)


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
    save: Callable[..., None] = np.savez_compressed if output.compress else np.savez
    file = _InterruptibleAtWrites(stream)
    try:
        with handlers_wrapped(file.hold):
            save(file, **arrays, _is_array=True)
    finally:
        file.run_handlers()
