"""coo2csr on a GPU."""

from spbench.compiler.encoding import Spec
from spbench.compiler.gpu_families import COO2CSR_IN_FLIGHT, THREADS
from spbench.core.matrix import Widths
from spbench.gpu.device import Buffer, Device
from spbench.gpu.module import Arguments, Launch, load, parts

_BLOCKS = 16  # for each multiprocessor: twice what fits, to even out their lengths


def coo2csr_launch(device: Device, row_idx: Buffer, out: Buffer, base: int) -> Launch:
    module = load(
        device, Spec("coo2csr", widths=Widths(out.dtype.itemsize, row_idx.dtype.itemsize))
    )
    blocks = parts(max(row_idx.size, out.size), THREADS * COO2CSR_IN_FLIGHT)
    arguments: Arguments = {"row_idx": row_idx, "row_ptr": out, "base": base}
    return Launch(
        module, "compress", min(blocks, _BLOCKS * device.multiprocessors), THREADS, arguments
    )
