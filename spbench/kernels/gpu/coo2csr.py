"""coo2csr on a GPU."""

from spbench.core.matrix import Widths
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays, int32, int64
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.device import Buffer, Device
from spbench.kernels.gpu.module import BlockValues, Launch, load, parts

_BLOCKS = 16  # for each multiprocessor: twice what fits, to even out their lengths
_IN_FLIGHT = 4  # loads that a thread starts before it uses the first
COO2CSR = Family(
    "coo2csr",
    arrays("const spb_index", "row_idx")
    + arrays("spb_ptr", "out_row_ptr")
    + int64("nnz", "rows")
    + int32("base"),
    macros={"IN_FLIGHT": _IN_FLIGHT},
    by_widths=True,
)


def coo2csr_launch(device: Device, row_idx: Buffer, out: Buffer, base: int) -> Launch:
    module = load(device, Spec(COO2CSR, widths=Widths(out.dtype.itemsize, row_idx.dtype.itemsize)))
    needed = parts(max(row_idx.size, out.size), THREADS * _IN_FLIGHT)
    blocks = min(needed, _BLOCKS * device.multiprocessors)
    arguments: BlockValues = {"row_idx": row_idx, "out_row_ptr": out, "base": base}
    arguments |= {"rows": out.size - 1, "nnz": row_idx.size}
    return Launch(module, "compress", blocks, THREADS, arguments)
