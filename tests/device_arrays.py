"""Stand-ins for CuPy's arrays and sparse matrices, on an emulated GPU or a real one."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_array_equal
from scipy import sparse

import spbench
from spbench.kernels.backends import BACKENDS
from spbench.kernels.gpu.driver import ffi
from spbench.kernels.gpu.memory import Transfers
from spbench.kernels.job import Settings

SHAPE, COUNT = (300, 200), 3000


class ForeignArray:
    """It offers the interface and nothing else. `changes` replace what that says."""

    def __init__(self, backend, array, device=0, skip=0, **changes):
        """The array starts `skip` elements into its allocation, as a slice does."""
        array = np.asarray(array)
        gpu = BACKENDS[backend].implementation.device(Settings(device=device))
        self._buffer = Transfers(gpu).send(np.concatenate([np.zeros(skip, array.dtype), array]))
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": array.shape,
            "typestr": array.dtype.str,
            "data": (self._buffer.address + skip * array.itemsize, False),
            **changes,
        }


def foreign_matrix(backend, matrix):
    names = ("row", "col", "data") if matrix.format == "coo" else ("indptr", "indices", "data")
    arrays = {name: ForeignArray(backend, getattr(matrix, name)) for name in names}
    return SimpleNamespace(format=matrix.format, shape=matrix.shape, **arrays)


def fetched(backend, array):
    """Reads an array as another library would, by its interface alone."""
    interface = array.__cuda_array_interface__
    result = np.empty(interface["shape"], interface["typestr"])
    if result.nbytes:
        vendor = BACKENDS[backend].implementation.vendor
        vendor.call("finish_all")
        vendor.call("download", ffi.from_buffer(result), interface["data"][0], result.nbytes)
    return result


class Gpu:
    """The calls of a user who works on one back end."""

    def __init__(self, name):
        self.name = name
        self.array = partial(ForeignArray, name)
        self.matrix = partial(foreign_matrix, name)
        self.fetch = partial(fetched, name)

    def call(self, function, *arguments, **keywords):
        return getattr(spbench, function)(*arguments, backend=self.name, **keywords)

    def assert_equal(self, result, expected):
        assert_array_equal(self.fetch(result), expected, strict=True)

    def assert_same_matrix(self, result, expected):
        assert (result.format, result.shape) == (expected.format, expected.shape)
        for name in ("indptr", "indices", "data"):
            self.assert_equal(getattr(result, name), getattr(expected, name))


def tuples(count=COUNT):
    """With duplicates and empty rows. The values are whole, so any order of sums gives the same."""
    rng = np.random.default_rng(0)
    rows, cols = (2 * rng.integers(size // 2, size=count, dtype=np.int32) for size in SHAPE)
    return rows, cols, rng.integers(1, 9, count).astype(float)


def example(layout):
    rows, cols, values = tuples()
    if layout == "unsorted":
        order = rows.argsort(kind="stable")
        row_ptr = spbench.coo2csr(rows[order], SHAPE[0])
        return sparse.csr_array((values[order], cols[order], row_ptr), SHAPE)
    return sparse.coo_array((values, (rows, cols)), SHAPE).asformat(layout)
