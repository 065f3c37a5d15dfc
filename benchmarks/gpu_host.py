"""The host's own time in a call on a GPU, against a driver that does nothing. It needs no GPU.

Run `python benchmarks/gpu_host.py`. The driver and the arrays are the tests' stand-ins.
"""

import sys
import timeit
from pathlib import Path

import numpy as np
from standard import heading, row

import spbench
from spbench.bench.report.cells import duration
from spbench.kernels.backends import BACKENDS

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from device_arrays import SHAPE, Gpu, example, tuples
from emulation import EMULATED_32

if __name__ == "__main__":
    BACKENDS["cuda"], gpu = EMULATED_32, Gpu("cuda")
    matrix, x = gpu.matrix(example("csr")), gpu.array(np.ones(SHAPE[1]))
    rows, cols, values = map(gpu.array, tuples())
    plan, operator = spbench.plan(rows, cols, SHAPE), spbench.operator(matrix)
    calls = {
        "spmv (target 25us)": lambda: spbench.spmv(matrix, x),
        "operator @ x": lambda: operator @ x,
        "plan.build": lambda: plan.build(values),
        "sums of rows": lambda: spbench.reduce(matrix, axis=1, fill=0),
    }
    EMULATED_32.library.do_nothing(True)
    heading("Host time", ["Call", "Time"])
    for name, call in calls.items():
        row(name, duration(np.median(timeit.repeat(call, number=2000, repeat=9)) / 2000))
