"""Version 4 of .mat, which SciPy reads whole. It has no mark by which to know it."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import IO

import numpy as np

from spbench.files.flow.batches import batches_of
from spbench.files.flow.faults import FormatError
from spbench.files.flow.stored import Stored, outline_of
from spbench.files.formats.matlab.variables import Matrix, Variable
from spbench.ops.inputs import as_tuples, scipy_sparse


def may_be_version4(head: bytes) -> bool:
    """It begins with a small number in either byte order, where later versions have text."""
    return 0 in head[:4]


def variables(file: IO[bytes]) -> Iterator[Variable]:
    from scipy.io import loadmat

    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            found = loadmat(file, appendmat=False)
    except Exception as error:  # SciPy has no one error for a damaged file.
        raise FormatError(f"this is not a whole .mat file of version 4: {error}") from None
    for name, value in found.items():
        is_sparse = scipy_sparse().issparse(value)
        if not (is_sparse or (isinstance(value, np.ndarray) and value.dtype.kind in "iufc")):
            yield Variable(name)
            continue
        native = value.astype(value.dtype.newbyteorder("=")) if not is_sparse else value
        tuples = as_tuples(scipy_sparse().coo_array(native))
        header = outline_of(Stored(batches_of(tuples)))
        yield Variable(name, Matrix(header, is_sparse, partial(batches_of, tuples)))
