"""rocSPARSE's csr2coo as a peer, on our stream and by our clock."""

from functools import cache
from typing import Any

import cffi
import numpy as np

from spbench.backends.gpu import HIP, device_job
from spbench.backends.job import Job, KernelInfo, Settings
from spbench.core.errors import KernelError, UnsupportedError
from spbench.core.matrix import Widths
from spbench.gpu.device import Buffer, Device, Transfers
from spbench.kernels.rocm import open_rocm_library
from spbench.ops.csr2coo import Csr2cooProblem

CALLS = {
    "rocsparse_create_handle": "void **",
    "rocsparse_set_stream": "void *, void *",
    "rocsparse_get_version": "void *, int *",
    "rocsparse_csr2coo": "void *, uint64_t, int32_t, int32_t, uint64_t, int",
}
ffi: Any = cffi.FFI()
ffi.cdef("".join(f"int {name}({parameters});" for name, parameters in CALLS.items()))


@cache
def _library() -> Any:
    return open_rocm_library(ffi, "rocsparse")


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"rocsparse_{name}")(*arguments):
        raise KernelError(f"rocsparse_{name} returned {status}")


@cache
def _handle(device: Device) -> Any:
    handle = ffi.new("void **")
    _call("create_handle", handle)
    _call("set_stream", handle[0], device.stream)
    return handle[0]


def probe(settings: Settings) -> str:
    device, version = HIP.device(settings), ffi.new("int *")
    _call("get_version", _handle(device), version)
    return f"{device.name}, rocSPARSE {version[0] // 100000}.{version[0] // 100 % 1000}"


def prepare_csr2coo(problem: Csr2cooProblem, settings: Settings) -> Job:
    matrix, link = problem.matrix, Transfers(HIP.device(settings))
    if matrix.widths != Widths(4, 4):
        raise UnsupportedError("rocsparse_csr2coo takes 32-bit indices only")
    row_ptr, out = link.send(matrix.row_ptr), Buffer(link.device, matrix.nnz, np.int32).fill(0xFF)
    handle, sizes = _handle(link.device), (matrix.nnz, matrix.shape[0])

    def call() -> None:
        _call("csr2coo", handle, row_ptr.address, *sizes, out.address, matrix.base)

    return device_job(link, call, out.download, KernelInfo("rocsparse_csr2coo", "prebuilt"))
