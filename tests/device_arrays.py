"""Stand-ins for CuPy's arrays and sparse matrices, on an emulated GPU or a real one."""

from types import SimpleNamespace

import numpy as np

from spbench.kernels.backends import BACKENDS
from spbench.kernels.gpu.device import Transfers
from spbench.kernels.gpu.driver import ffi
from spbench.kernels.job import Settings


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
        vendor.call("download", ffi.from_buffer(result), interface["data"][0], result.nbytes)
    return result
