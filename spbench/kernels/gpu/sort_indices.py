"""coosort on a GPU: the sort of tuples, with each one's place as its value."""

from spbench.core.matrix import Shape
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.matrix import DeviceTuples
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.module import Module, blocks_for, load_for_widths
from spbench.kernels.gpu.queue import Queue
from spbench.kernels.gpu.sort import KEY_MEMBERS, RadixSort, key_bytes_of

SORT_INDICES = Family(
    "sort_indices",
    KEY_MEMBERS
    + arrays("spb_ptr", "values", "out_permutation")
    + arrays("spb_index", "out_row_idx", "out_col_idx"),
)


def sort_indices_module(device: Device, shape: Shape, ptr_bytes: int, index_bytes: int) -> Module:
    key_bytes = key_bytes_of(shape)
    return load_for_widths(device, SORT_INDICES, ptr_bytes, index_bytes, key_bytes=key_bytes)


def number(queue: Queue, shape: Shape, places: Region, index_bytes: int) -> Region:
    """Writes 0, 1, 2 and so on to `places`."""
    module = sort_indices_module(queue.device, shape, places.itemsize, index_bytes)
    queue.kernels(module, values=places).launch("number", blocks_for(queue.device, places.size))
    return places


def sort_indices(
    queue: Queue,
    shape: Shape,
    rows: Region,
    cols: Region,
    outputs: dict[str, Region],
    base: int = 0,
) -> None:
    """`outputs` has `col_idx` and `permutation`, and `row_idx` if that is wanted. It waits once."""
    mark, ptr_dtype = queue.mark(), outputs["permutation"].dtype
    places = number(queue, shape, queue.scratch(cols.size, ptr_dtype), cols.itemsize)
    sort = RadixSort(queue, DeviceTuples(shape, rows, cols, places, base), ptr_dtype.itemsize)
    sort.inspect()
    members = sort.sort(queue.wait()) | {f"out_{name}": out for name, out in outputs.items()}
    module = sort_indices_module(queue.device, shape, ptr_dtype.itemsize, cols.itemsize)
    queue.kernels(module, **members).launch("unpack", blocks_for(queue.device, cols.size))
    queue.release(mark)
