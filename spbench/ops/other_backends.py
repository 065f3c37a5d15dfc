"""One untimed call on a back end, which is what `backend=` asks for in the Python functions."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from spbench.core.algebra import Monoid, Operator
from spbench.core.matrix import Coo, Csr, Vector, Widths
from spbench.core.ordering import lengths, run_starts, stable_order
from spbench.core.signature import Arguments, Arrays
from spbench.core.types import Array, ValueType
from spbench.kernels.backends import backend_named
from spbench.kernels.job import Settings
from spbench.kernels.requests import Build, KernelCall, Product, Reduction, Request
from spbench.ops.calls import require_name


def _run(request: Request, name: str, threads: int) -> Any:
    require_name("backend", name)
    backend = backend_named(name)
    settings = Settings(threads)
    backend.probe(settings)
    return backend.prepare(request, settings).fetch()


def _with_ties_in_order(permutation: Array, sorted_indices: list[Array]) -> Array:
    """A peer's sort may reorder duplicates, and the Python functions promise not to."""
    starts = run_starts(*sorted_indices)
    if len(starts) == len(permutation):
        return permutation
    runs = np.repeat(np.arange(len(starts)), lengths(starts, len(permutation)))
    return np.asarray(permutation[stable_order(runs, permutation)])


def convert(arguments: Arguments, backend: str, threads: int) -> Arrays:
    """The outputs are writable, and have the types and the order that the arguments give them."""
    fetched = _run(KernelCall(arguments), backend, threads)
    outputs = {
        name: np.require(fetched[name], slot.dtype, ["C_CONTIGUOUS", "WRITEABLE"])
        for name, slot in arguments.outputs.items()
    }
    if "permutation" in outputs:
        indices = [array for name, array in outputs.items() if name != "permutation"]
        outputs["permutation"] = _with_ties_in_order(outputs["permutation"], indices)
    return outputs


def product(arguments: Arguments, y: Array, backend: str, threads: int) -> Array:
    if arguments.inputs["beta"].any():
        arguments.inputs["y"] = y
    result: Array = _run(Product(arguments), backend, threads)["y"]
    return result


def reduce(matrix: Csr, monoid: Monoid, axis: str, backend: str, threads: int) -> Vector:
    result: Vector = _run(Reduction(matrix, monoid, axis), backend, threads)
    return result


def build(
    tuples: Coo, dup: Operator, target: ValueType, widths: Widths, backend: str, threads: int
) -> Csr:
    matrix: Csr = _run(Build(tuples, dup, target, widths), backend, threads)
    return matrix


@cache
def on_gpu(module: str) -> Any:
    """A module of `ops.gpu`. The code for GPUs is imported only when arrays are on one."""
    return import_module(f"spbench.ops.gpu.{module}")
