"""Prints a digest of each of many results. Every platform must print the same lines."""

import hashlib
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

import spbench
from spbench.core.types import TYPES
from spbench.files.read.generators import generate

INPUTS = "fem3d:7", "rmat:11,12", "uniform:9000,9000,20000", "heavy:2000,30000,20000"


def results(spec, type_name):
    tuples = generate(spec, TYPES[type_name])
    dup = "max" if type_name == "int8" else "plus"
    matrix = spbench.build(tuples.rows, tuples.cols, tuples.values, tuples.shape, dup=dup)
    yield "build", (matrix.indptr, matrix.indices, matrix.data)
    yield "csr2csc", [spbench.csr2csc(matrix).data]
    yield "coosort", spbench.coosort(tuples.rows, tuples.cols, tuples.shape)
    yield "csrsort", spbench.csrsort(matrix.indptr, matrix.indices[::-1] // 2)
    yield "coo2csr", [spbench.coo2csr(spbench.csr2coo(matrix.indptr), matrix.shape[0])]
    for monoid in ("sum", "times"):
        yield monoid, [spbench.reduce(matrix, monoid, axis=axis, fill=0) for axis in (0, 1)]
    yield "total", [spbench.reduce(matrix)]
    with tempfile.TemporaryDirectory() as folder:
        spbench.write(path := Path(folder, "a.mtx"), matrix)
        yield "text", (np.fromfile(path, np.uint8), spbench.read(path).data)
    if matrix.dtype.kind in "fc":
        yield from products(matrix)


def products(matrix):
    x, y = (np.resize(matrix.data, (size, 11)) for size in matrix.shape[::-1])
    yield "spmm", (spbench.spmm(matrix, x, alpha=0.3), spbench.spmm(matrix.T, y))
    product = spbench.spgemm(matrix[:300], matrix.T)
    yield "spgemm", (product.indices, product.data)
    yield "transposed", [spbench.spmv(matrix.T, y[:, 0])]
    forms = matrix, sparse.coo_array(matrix), spbench.csr2sell(matrix)
    yield (
        "spmv",
        [spbench.spmv(form, x[:, 0], alpha=0.3, beta=0.7, out=y[:, 0].copy()) for form in forms],
    )
    yield "bsr", [spbench.operator(matrix, layout="bsr") @ x[:, 0]]


def bits_of(array):
    """A NaN that arithmetic makes is negative on x86-64, and positive on Arm."""
    array = np.ascontiguousarray(array)
    parts = array.view(array.real.dtype)
    return (np.where(parts == parts, parts, np.nan) if parts.dtype.kind == "f" else parts).tobytes()


if __name__ == "__main__":
    for spec in INPUTS:
        for type_name in ("fp64", "fp32", "fc64", "int8"):
            for name, arrays in results(spec, type_name):
                content = b"".join(map(bits_of, arrays))
                print(spec, type_name, name, hashlib.sha256(content).hexdigest()[:16])
