"""Results as SciPy's arrays."""

from typing import Any

import numpy as np

from spbench.core.matrix import Shape, Vector
from spbench.core.types import Array
from spbench.matrices.scipy_arrays import scipy_sparse


def compressed(layout: str, shape: Shape, pointers: Array, indices: Array, values: Array) -> Any:
    sparse = scipy_sparse()
    array_class = {"csr": sparse.csr_array, "csc": sparse.csc_array, "bsr": sparse.bsr_array}
    return array_class[layout]((values, indices, pointers), shape, copy=False)


def sparse_vector(vector: Vector) -> Any:
    slots = np.flatnonzero(vector.present)
    values = vector.values if len(slots) == len(vector.values) else vector.values[slots]
    return scipy_sparse().coo_array((values, (slots,)), vector.values.shape)
