"""coosort and csrsort on a GPU: the sort of tuples, with each one's place as its value."""

from spbench.core.signature import Arguments, Arrays
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.csr2coo import csr2coo_launch
from spbench.kernels.gpu.device import Buffer, Transfers
from spbench.kernels.gpu.families import KEY_MEMBERS, NOT_BY_COL, NOT_BY_ROW
from spbench.kernels.gpu.module import NOTHING, BlockValues, Launch, load, parts
from spbench.kernels.gpu.sort import DeviceTuples, TupleSort

_BLOCKS = 16  # for each multiprocessor: twice what fits, to even out their lengths
SORT_INDICES = Family(
    "sort_indices",
    KEY_MEMBERS
    + arrays("spb_ptr", "values", "out_permutation")
    + arrays("spb_index", "out_row_idx", "out_col_idx"),
)


class IndexSorter:
    """It takes the arguments of either sort. Row pointers are first expanded to row indices."""

    def __init__(
        self, transfers: Transfers, arguments: Arguments, outputs: dict[str, Buffer]
    ) -> None:
        device, inputs, widths = transfers.device, arguments.inputs, arguments.widths
        nnz, base = arguments.nnz, arguments.base
        self._outputs = outputs
        self._first_steps: list[Launch] = []
        if "row_ptr" in inputs:
            row_ptr = transfers.send(inputs["row_ptr"])
            rows = Buffer(device, nnz, widths.index_dtype)
            self._first_steps.append(csr2coo_launch(device, row_ptr, rows, base))
        else:
            rows = transfers.send(inputs["row_idx"])
        cols, places = transfers.send(inputs["col_idx"]), Buffer(device, nnz, widths.ptr_dtype)
        tuples = DeviceTuples(arguments.shape, rows, cols, places, base)
        self._sort = TupleSort(device, tuples, widths)
        self.module = load(
            device, Spec(SORT_INDICES, widths=widths, key_bytes=self._sort.key_bytes)
        )

        blocks = min(parts(nnz, THREADS), _BLOCKS * device.multiprocessors)
        written: BlockValues = {"out_row_idx": NOTHING}
        written |= {f"out_{name}": buffer for name, buffer in outputs.items()}
        self._unpack = {}
        for first_bit, plan in self._sort.plans.items():
            given = self._sort.arguments_after(plan) | written
            self._unpack[first_bit] = Launch(self.module, "unpack", blocks, THREADS, given)
        given = self._sort.arguments | written
        self._first_steps.append(Launch(self.module, "number", blocks, THREADS, given))

    def run(self) -> None:
        for launch in self._first_steps:
            launch()
        found = self._sort.inspect()
        first_bit = self._sort.first_bit(not found & NOT_BY_ROW, not found & NOT_BY_COL)
        self._sort.plans[first_bit].run()
        self._unpack[first_bit]()

    def result(self) -> Arrays:
        return {name: buffer.download() for name, buffer in self._outputs.items()}
