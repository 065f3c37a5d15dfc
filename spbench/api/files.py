"""`spbench.read` and `spbench.write`."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from spbench.api.keywords import reading_of, require_path_or_binary_file, with_keywords
from spbench.core.errors import InputError
from spbench.core.layer import trace
from spbench.core.loss import losses
from spbench.core.notes import held_notes, note
from spbench.files.collection import located
from spbench.files.reading import read_stored
from spbench.files.rest import require_only_a_matrix_at
from spbench.files.writing import write_matrix
from spbench.matrices.scipy_arrays import as_tuples, scipy_sparse

if TYPE_CHECKING:
    from scipy.sparse import coo_array


def read(
    path: str | os.PathLike[str] | IO[bytes],
    *,
    format: str | None = None,
    base: int | None = None,
    shape: tuple[int, int] | None = None,
    columns: Sequence[str | int] | None = None,
    member: str | None = None,
) -> "coo_array":
    """Read a matrix from a path, or from a file that is open in binary mode.

    Symmetry is expanded, and duplicates stay as they are in the file. `base`, `shape` and `columns`
    (headings, or numbers from 1) are for edge lists. `member` names one of several matrices in
    a file. A UserWarning tells of anything that had to be guessed or skipped.
    """
    trace("read", **{key: value for key, value in locals().items() if value is not None})
    require_path_or_binary_file(path)
    reading = reading_of(format, base, shape, columns, member)
    if isinstance(path, str):
        path = located(path)  # That a download begins is no cause for a warning.
    try:
        with held_notes() as notes:
            tuples = read_stored(path, reading).tuples
    except InputError as error:
        raise InputError(with_keywords(str(error))) from error.__cause__
    for message in notes:
        note(message)
        warnings.warn(with_keywords(message), stacklevel=2)
    arrays = tuples.values, (tuples.rows, tuples.cols)
    return scipy_sparse().coo_array(arrays, tuples.shape, copy=False)


def write(path: str | os.PathLike[str], matrix: Any, *, lossy: bool = False) -> None:
    """Write a SciPy sparse matrix in the format of the path's extension.

    It raises ValueError if the format would change a value, or if the path is a file that holds
    more than a matrix, such as a processed .h5ad. `lossy=True` allows both.
    """
    trace("write", path=path, matrix=matrix)
    with losses(lossy, "lossy=True"):
        require_only_a_matrix_at(Path(path))
        write_matrix(path, as_tuples(matrix))
