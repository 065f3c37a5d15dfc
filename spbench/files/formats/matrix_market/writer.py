"""Writes the plain standard form: coordinates, and the shortest numbers that parse back exactly."""

from typing import IO

from spbench.core.matrix import Coo
from spbench.core.types import type_of
from spbench.files.stored import Output
from spbench.files.text.writing import comment_lines, write_lines, write_tuples

_FIELDS = {"f": "real", "c": "complex"}


def write(stream: IO[bytes], output: Output, unsigned_field: str = "unsigned-integer") -> None:
    matrix = output.matrix
    assert isinstance(matrix, Coo)
    value_type = type_of(matrix.values.dtype)
    field = (
        unsigned_field if value_type.name == "uint64" else _FIELDS.get(value_type.kind, "integer")
    )
    field = "pattern" if output.pattern else field
    lines = [f"%%MatrixMarket matrix coordinate {field} {output.symmetry}"]
    implied_types = ["fp64"] if output.pattern else ["fp64", "fc64", "int64"]
    if value_type.name not in implied_types and field != "unsigned-integer":
        c_names = {"bool": "bool", "fc32": "float complex", "fc64": "double complex"}
        lines.append(f"%%GraphBLAS type {c_names.get(value_type.name, value_type.c_name)}")
    size_line = f"{matrix.shape[0]} {matrix.shape[1]} {matrix.count}"
    write_lines(stream, [*lines, *comment_lines("%", output.comments), size_line])
    write_tuples(stream, matrix, output.pattern, 1, " ", output.threads)
