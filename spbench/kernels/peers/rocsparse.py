"""rocSPARSE's csr2coo, coo2csr and csrmv as a peer, on our stream and by our clock."""

from dataclasses import replace
from functools import cache
from typing import Any

import cffi

from spbench.core.errors import KernelError, UnsupportedError
from spbench.core.matrix import Widths
from spbench.kernels.backends import Implementation
from spbench.kernels.compiler.params import address
from spbench.kernels.compiler.rtc import open_rocm_library
from spbench.kernels.gpu.backend import HIP
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.jobs import (
    OPTIMIZED,
    DeviceProduct,
    analysis_timer,
    device_job,
    output_buffer,
    require_layout,
)
from spbench.kernels.gpu.memory import Transfers
from spbench.kernels.job import Job, KernelInfo, Settings
from spbench.kernels.requests import GPU_LAYOUT, KernelCall, Product

OPERATION_NONE = 111
_LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
_SIZES = "void *, int, int32_t, int32_t, int32_t"
_MATRIX = "void *, uint64_t, uint64_t, uint64_t, void *"
CALLS = {
    "rocsparse_create_handle": "void **",
    "rocsparse_set_stream": "void *, void *",
    "rocsparse_get_version": "void *, int *",
    "rocsparse_csr2coo": "void *, uint64_t, int32_t, int32_t, uint64_t, int",
    "rocsparse_coo2csr": "void *, uint64_t, int32_t, int32_t, uint64_t, int",
    "rocsparse_create_mat_descr": "void **",
    "rocsparse_destroy_mat_descr": "void *",
    "rocsparse_set_mat_index_base": "void *, int",
    "rocsparse_create_mat_info": "void **",
    "rocsparse_destroy_mat_info": "void *",
}
for _letter in _LETTERS.values():
    CALLS[f"rocsparse_{_letter}csrmv_analysis"] = f"{_SIZES}, {_MATRIX}"
    CALLS[f"rocsparse_{_letter}csrmv"] = (
        f"{_SIZES}, uint64_t, {_MATRIX}, uint64_t, uint64_t, uint64_t"
    )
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
def _convert_rows(request: KernelCall, settings: Settings) -> Job:
    """Both calls take one array and give one."""
    arguments, transfers = request.arguments, Transfers(HIP.device(settings))
    if arguments.widths != Widths(4, 4):
        raise UnsupportedError(f"rocsparse_{request.op} takes 32-bit indices only")
    (array,) = arguments.inputs.values()
    (output_name,) = arguments.outputs
    sent = transfers.send(array)
    out = output_buffer(request, transfers.device, output_name)
    op, handle = request.op, _handle(transfers.device)
    nnz, rows, base = arguments.nnz, arguments.shape[0], arguments.base

    def call() -> None:
        _call(op, handle, sent.address, nnz, rows, out.address, base)

    kernel = KernelInfo(f"rocsparse_{op}", "prebuilt")
    return device_job(transfers, call, lambda: {output_name: out.download()}, kernel)


def _create(name: str) -> Any:
    """An object of the library's, which is destroyed with the result."""
    created = ffi.new("void **")
    _call(f"create_{name}", created)
    return ffi.gc(created[0], getattr(_library(), f"rocsparse_destroy_{name}"))


@ROCSPARSE.implements("spmv")
def _spmv(request: Product, settings: Settings) -> Job:
    require_layout(request, (GPU_LAYOUT, OPTIMIZED))
    arguments, transfers = request.arguments, Transfers(HIP.device(settings))
    if arguments.widths != Widths(4, 4):
        raise UnsupportedError("rocSPARSE's csrmv takes 32-bit indices only")
    if not arguments.nnz:
        raise UnsupportedError("rocSPARSE's csrmv is given a matrix with at least one entry only")
    # Its documentation does not promise that y is left unread where beta is 0.
    product = DeviceProduct(request, transfers, filler=0)
    csrmv = f"{_LETTERS[product.y.dtype.name]}csrmv"
    description = _create("mat_descr")
    _call("set_mat_index_base", description, arguments.base)
    sizes = _handle(transfers.device), OPERATION_NONE, *arguments.shape, arguments.nnz
    arrays = [product.inputs[name].address for name in ("values", "row_ptr", "col_idx")]

    def analyse() -> Any:
        info = _create("mat_info")
        _call(f"{csrmv}_analysis", *sizes, description, *arrays, info)
        return info

    info = analyse() if request.layout == OPTIMIZED else ffi.NULL

    def call() -> None:
        alpha, beta = address(arguments.inputs["alpha"]), address(arguments.inputs["beta"])
        x, y = product.inputs["x"].address, product.y.address
        _call(csrmv, *sizes, alpha, description, *arrays, info, x, beta, y)

    kernel = KernelInfo(f"rocsparse_{csrmv}", "prebuilt")
    job = product.updating(device_job(transfers, call, product.download, kernel))
    if request.layout == OPTIMIZED:
        return replace(job, run_conversion=analysis_timer(transfers.device, analyse))
    return job
