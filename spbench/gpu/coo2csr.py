"""coo2csr on a GPU."""

from spbench.compiler.encoding import Spec
from spbench.compiler.families import Family, conversion_members
from spbench.compiler.rtc import THREADS
from spbench.core.matrix import Widths
from spbench.gpu.device import Buffer, Device
from spbench.gpu.module import BlockValues, Launch, load, parts
from spbench.ops.coo2csr import SIGNATURE

_BLOCKS = 16  # for each multiprocessor: twice what fits, to even out their lengths
_IN_FLIGHT = 4  # loads that a thread starts before it uses the first
COO2CSR = Family(
    "coo2csr", conversion_members(SIGNATURE), macros={"IN_FLIGHT": _IN_FLIGHT}, by_widths=True
)


def coo2csr_launch(device: Device, row_idx: Buffer, out: Buffer, base: int) -> Launch:
    module = load(device, Spec(COO2CSR, widths=Widths(out.dtype.itemsize, row_idx.dtype.itemsize)))
    needed = parts(max(row_idx.size, out.size), THREADS * _IN_FLIGHT)
    blocks = min(needed, _BLOCKS * device.multiprocessors)
    arguments: BlockValues = {"row_idx": row_idx, "out_row_ptr": out, "base": base}
    arguments |= {"rows": out.size - 1, "nnz": row_idx.size}
    return Launch(module, "compress", blocks, THREADS, arguments)
