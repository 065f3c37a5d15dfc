"""Writes the plain standard form: coordinate, general, shortest numbers that parse back exactly."""

from typing import IO

import numpy as np

from spbench.core.matrix import Coo
from spbench.core.types import type_of

_FIELDS = {"f": "real", "c": "complex"}
_CHUNK = 1 << 16


def write(stream: IO[bytes], matrix: Coo) -> None:
    of = type_of(matrix.values.dtype)
    field = "unsigned-integer" if of.name == "uint64" else _FIELDS.get(of.kind, "integer")
    lines = [f"%%MatrixMarket matrix coordinate {field} general"]
    if of.name not in ("fp64", "fc64", "int64", "uint64"):
        c_name = {"bool": "bool", "fc32": "float complex"}.get(of.name, of.c_name)
        lines.append(f"%%GraphBLAS type {c_name}")
    lines.append(f"{matrix.shape[0]} {matrix.shape[1]} {matrix.count}\n")
    stream.write("\n".join(lines).encode())
    for start in range(0, matrix.count, _CHUNK):
        part = slice(start, start + _CHUNK)
        values = matrix.values[part].view(np.uint8 if of.kind == "b" else of.dtype)
        columns = [matrix.rows[part].astype(np.int64) + 1, matrix.cols[part].astype(np.int64) + 1]
        columns += [values.real, values.imag] if of.kind == "c" else [values]
        line = " ".join(["{!r}"] * len(columns)) + "\n"
        stream.write("".join(map(line.format, *(each.tolist() for each in columns))).encode())
