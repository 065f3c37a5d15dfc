"""Uses the five functions with all their arguments, and prints the answers as JSON."""

import json
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

import spbench


def described(result):
    about = {"class": type(result).__name__, "dtype": str(result.dtype), "shape": result.shape}
    if not sparse.issparse(result):
        return about | {"values": result.tolist()}
    indices = (result.indptr, result.indices) if result.format == "csr" else result.coords
    return about | {
        "indices": [described(array) for array in indices],
        "data": result.data.tolist(),
    }


def refusal(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except ValueError:
        return "ValueError"
    except RuntimeError:
        return "RuntimeError"


coo = spbench.read(path=Path(__file__).parent / "input.mtx")
tuples = coo.row, coo.col, coo.data
csr = spbench.build(rows=coo.row, cols=coo.col, values=coo.data, shape=coo.shape)
answers = {
    "read": coo,
    "build": csr,
    "build max": spbench.build(*tuples, coo.shape, dup="max", dtype="fp32", threads=2),
    "build minus": spbench.build(*tuples, coo.shape, dup="minus:fp64", dtype=np.int16),
    "build lists": spbench.build([1, 0, 1], [0, 2, 0], [1, 2, 3], (2, 3), backend="scipy"),
    "reduce fused": spbench.reduce(csr, "min,max"),
    "reduce cast": spbench.reduce(matrix=csr, monoid="plus", axis="all", dtype="int32"),
    "reduce logical": spbench.reduce(csr, "LAND", threads=1),
    "reduce matrix": spbench.reduce(sparse.csr_matrix(csr), "times", backend="scipy"),
    "reduce vector": spbench.reduce(spbench.reduce(csr, axis="rows"), axis="rows"),
    "csr2coo": spbench.csr2coo(row_ptr=csr.indptr),
    "csr2coo out": spbench.csr2coo([1, 3, 3, 4], base=1, out=np.empty(3, np.int32), threads=2),
    "csr2coo peer": spbench.csr2coo([0, 1, 3], backend="scipy"),
}
for form in ("coo", "csr", "csc", "bsr", "lil", "dok", "dia"):
    for monoid in ("plus", "min"):
        for axis in ("all", "rows", "cols"):
            result = spbench.reduce(coo.copy().asformat(form), monoid, axis=axis)
            answers[f"reduce {form} {monoid} {axis}"] = result
with tempfile.TemporaryDirectory() as folder:
    for name in ("m.mtx", "m.npz"):
        spbench.write(path=f"{folder}/{name}", matrix=coo)
        answers[f"write {name}"] = spbench.read(f"{folder}/{name}")

printed = {name: described(answer) for name, answer in answers.items()}
printed["refusals"] = [
    refusal(spbench.build, *tuples, coo.shape, dup="error"),
    refusal(spbench.build, *tuples, (1, 1)),
    refusal(spbench.reduce, csr, "nothing"),
    refusal(spbench.csr2coo, [0, 2, 1]),
    refusal(spbench.read, "no such file.mtx"),
    refusal(spbench.build, *tuples, coo.shape, dup="max", backend="scipy"),
]
lines = [f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in printed.items()]
print("{\n" + ",\n".join(lines) + "\n}")
