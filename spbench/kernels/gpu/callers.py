"""Kernels for a caller's arrays on the device: the checks that must pass before others run."""

import numpy as np

from spbench.core.matrix import Widths
from spbench.core.signature import Rule
from spbench.core.types import Array
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays, int32, int64
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu.check import explain
from spbench.kernels.gpu.device import Buffer, Device, Transfers
from spbench.kernels.gpu.module import NOTHING, BlockValues, Launch, load, parts

_BLOCKS = 8  # for each multiprocessor
_BROKEN, _UNORDERED = 1, 2
CALLERS = Family(
    "callers",
    arrays("const spb_ptr", "row_ptr")
    + arrays("const spb_index", "indices")
    + arrays("uint32_t", "findings")
    + arrays("const uint8_t", "present", "filler")
    + arrays("uint8_t", "slots")
    + int64("limit")
    + int32("base"),
    macros={"BROKEN": _BROKEN, "UNORDERED": _UNORDERED},
    by_widths=True,
    service=True,
)
_UNUSED: BlockValues = {
    **dict.fromkeys(("row_ptr", "indices", "findings", "present", "filler", "slots"), NOTHING),
    **dict.fromkeys(("limit", "base"), 0),
}


def _run(device: Device, kernel: str, widths: Widths, count: int, given: BlockValues) -> None:
    module = load(device, Spec(CALLERS, widths=widths))
    blocks = min(parts(count, THREADS), _BLOCKS * device.multiprocessors)
    Launch(module, kernel, blocks, THREADS, _UNUSED | given)()


def _findings(kernel: str, array: Buffer, widths: Widths, given: BlockValues) -> int:
    findings = Buffer(array.device, 1, np.uint32).fill(0)
    _run(array.device, kernel, widths, array.size, given | {"findings": findings})
    return int(findings.download()[0])


def require_pointers(name: str, pointers: Buffer, nnz: int, base: int = 0) -> None:
    """Here and below, only a wrong array is fetched, so that the message can name the element."""
    widths = Widths(pointers.dtype.itemsize, pointers.dtype.itemsize)
    given: BlockValues = {"row_ptr": pointers, "limit": nnz, "base": base}
    if _findings("check_pointers", pointers, widths, given):
        raise explain(name, Rule.POINTERS, pointers.download(), nnz, base)


def require_indices(
    name: str, indices: Buffer, limit: int, base: int = 0, row_ptr: Buffer | None = None
) -> bool:
    """Refuses an index out of range. Returns whether none descends or, given valid row pointers,
    whether they ascend strictly within each row."""
    ptr_bytes = index_bytes = indices.dtype.itemsize
    given: BlockValues = {"indices": indices, "limit": limit, "base": base}
    if row_ptr is not None:
        given["row_ptr"], ptr_bytes = row_ptr, row_ptr.dtype.itemsize
    found = _findings("check_indices", indices, Widths(ptr_bytes, index_bytes), given)
    if found & _BROKEN:
        raise explain(name, Rule.IN_RANGE, indices.download(), limit, base)
    return not found & _UNORDERED


def require_ascending(name: str, indices: Buffer, limit: int, base: int) -> None:
    if not require_indices(name, indices, limit, base):
        raise explain(name, Rule.ASCENDING, indices.download(), limit, base)


def fill_absent(values: Buffer, present: Buffer, filler: Array) -> None:
    """`filler` is one element of the values' type."""
    device = values.device
    sent = Transfers(device).send(filler.view(np.uint8))
    given: BlockValues = {"slots": values, "present": present, "filler": sent}
    _run(device, "fill_absent", Widths(4, 4), present.size, given)
    device.finish()  # before `sent` is freed
