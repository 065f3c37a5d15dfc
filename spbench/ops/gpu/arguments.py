"""What the functions on a GPU ask of a caller's arrays, and the messages that name a wrong one."""

from functools import cache
from pathlib import Path

import numpy as np

from spbench.core.errors import InputError
from spbench.core.matrix import INT32_MAX, Shape
from spbench.core.signature import Rule
from spbench.kernels.backends import BACKENDS, Backend, backend_named
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.check import explain, obeys
from spbench.kernels.gpu.backend import Gpu
from spbench.kernels.gpu.driver import Vendor
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.queue import Queue
from spbench.ops.calls import checked_threads, require_name, require_one_length

INT32, INT64 = np.dtype(np.int32), np.dtype(np.int64)


@cache
def _vendor_of(backend: Backend) -> Vendor:
    if not isinstance(backend.implementation, Gpu):
        raise InputError(f"arrays on a GPU need the back end cuda or hip, not {backend.name}")
    return backend.implementation.vendor


@cache
def _installed_backend() -> str:
    """cuda, unless the machine has AMD's driver and not NVIDIA's."""
    return "hip" if Path("/dev/kfd").exists() and not Path("/dev/nvidiactl").exists() else "cuda"


def vendor_for(backend: str, threads: int | None) -> Vendor:
    """The back end "c" is the default, and so stands for no choice."""
    if threads is not None:
        checked_threads(threads)
    if backend == "c":
        return _vendor_of(BACKENDS[_installed_backend()])
    require_name("backend", backend)
    return _vendor_of(backend_named(backend))


def require_index_type(name: str, array: Region, largest: int = 0) -> None:
    if array.dtype == INT32:
        if largest > INT32_MAX:
            raise InputError(f"{name} must be int64 here, because {largest:,} does not fit int32")
    elif array.dtype != INT64:
        raise InputError(f"{name} must hold int32 or int64 on a GPU, and holds {array.dtype}")


def require_pointer_type(name: str, pointers: Region, base: int = 0, index_bytes: int = 4) -> None:
    require_index_type(name, pointers)
    if not pointers.size:
        raise InputError(f"{name} must start with the index base, {base}")
    if pointers.dtype.itemsize < index_bytes:
        raise InputError(f"{name} must be int64 on a GPU, as the indices are")


def require_tuple_types(shape: Shape, arrays: dict[str, Region]) -> None:
    """`arrays` holds the rows, the columns and any values, under the caller's names."""
    (row_name, rows), (col_name, cols), *_ = arrays.items()
    require_one_length(arrays)
    require_index_type(row_name, rows, max(shape))
    if rows.dtype != cols.dtype:
        raise InputError(f"{row_name} and {col_name} must have one type on a GPU")


def require_rule(
    queue: Queue, name: str, rule: Rule, array: Region, limit: int, base: int = 0
) -> None:
    """For after a kernel has found something wrong. The array is fetched, so that the host's check
    can name the element."""
    fetched = queue.download(array)
    if not obeys(handle_for(None), rule, fetched, limit, base):
        raise explain(name, rule, fetched, limit, base) from None


def require_in_shape(queue: Queue, shape: Shape, arrays: dict[str, Region]) -> None:
    """As `require_rule`, for the rows and the columns with which `arrays` begins."""
    for (name, array), limit in zip(arrays.items(), shape, strict=False):
        require_rule(queue, name, Rule.IN_RANGE, array, limit)
