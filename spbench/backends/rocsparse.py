"""rocSPARSE's csr2coo and coo2csr as a peer, on our stream and by our clock."""

from functools import cache
from typing import Any

import cffi

from spbench.backends.gpu import HIP, device_job, output_buffer
from spbench.backends.implementation import Implementation
from spbench.backends.job import Job, KernelInfo, Settings
from spbench.compiler.rocm import open_rocm_library
from spbench.core.errors import KernelError, UnsupportedError
from spbench.core.matrix import Widths
from spbench.gpu.device import Device, Transfers
from spbench.problems.conversion import Conversion

CALLS = {
    "rocsparse_create_handle": "void **",
    "rocsparse_set_stream": "void *, void *",
    "rocsparse_get_version": "void *, int *",
    "rocsparse_csr2coo": "void *, uint64_t, int32_t, int32_t, uint64_t, int",
    "rocsparse_coo2csr": "void *, uint64_t, int32_t, int32_t, uint64_t, int",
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


def _probe(settings: Settings) -> str:
    device, version = HIP.device(settings), ffi.new("int *")
    _call("get_version", _handle(device), version)
    return f"{device.name}, rocSPARSE {version[0] // 100000}.{version[0] // 100 % 1000}"


ROCSPARSE = Implementation(_probe)


@ROCSPARSE.implements("csr2coo", "coo2csr")
def _convert_rows(problem: Conversion, settings: Settings) -> Job:
    """Both calls take one array and give one."""
    arguments, transfers = problem.arguments, Transfers(HIP.device(settings))
    if arguments.widths != Widths(4, 4):
        raise UnsupportedError(f"rocsparse_{problem.op} takes 32-bit indices only")
    (array,) = arguments.inputs.values()
    (output_name,) = arguments.outputs
    sent = transfers.send(array)
    out = output_buffer(problem, transfers.device, output_name)
    op, handle = problem.op, _handle(transfers.device)
    nnz, rows, base = arguments.nnz, arguments.shape[0], arguments.base

    def call() -> None:
        _call(op, handle, sent.address, nnz, rows, out.address, base)

    kernel = KernelInfo(f"rocsparse_{op}", "prebuilt")
    return device_job(transfers, call, lambda: {output_name: out.download()}, kernel)
