"""coo2csr on a GPU."""

from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays, int32
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.module import Module, blocks_for, load_for_widths, parts
from spbench.kernels.gpu.queue import FINDING_MACROS, FINDING_MEMBERS, Queue

_IN_FLIGHT = 2  # loads of 16 bytes that a thread starts before it uses the first
COO2CSR = Family(
    "coo2csr",
    arrays("const spb_index", "row_idx")
    + arrays("spb_ptr", "out_row_ptr")
    + FINDING_MEMBERS
    + int32("base"),
    macros={**FINDING_MACROS, "IN_FLIGHT": _IN_FLIGHT},
    by_widths=True,
)


def coo2csr_module(device: Device, row_idx: Region, out: Region) -> Module:
    return load_for_widths(device, COO2CSR, out.itemsize, row_idx.itemsize)


def compress_rows(queue: Queue, row_idx: Region, out: Region, base: int) -> None:
    """Writes the row pointers to `out`. Indices that descend or are out of range are reported."""
    for_entries = parts(row_idx.nbytes, 16 * THREADS * _IN_FLIGHT)
    for_last_rows = blocks_for(queue.device, out.size // 16 + 1, resident=4)
    module = coo2csr_module(queue.device, row_idx, out)
    kernels = queue.kernels(module, row_idx=queue.aligned(row_idx), out_row_ptr=out, base=base)
    kernels.launch("compress", max(for_entries, for_last_rows))
