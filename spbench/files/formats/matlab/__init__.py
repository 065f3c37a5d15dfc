"""MATLAB's .mat files. Those of the SuiteSparse collection hold a struct named Problem."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO

import numpy as np

from spbench.core.machine import require_memory
from spbench.core.matrix import INT32_MAX, Shape
from spbench.core.matrix import Coo as Coo
from spbench.core.matrix import Csr as Csr
from spbench.core.notes import listed
from spbench.files.flow.arrays import pointers_of
from spbench.files.flow.batches import Batches, chained
from spbench.files.flow.faults import FormatError
from spbench.files.flow.stored import Origin, Outline, Output, Stored
from spbench.files.formats.hdf5.files import reading_hdf5
from spbench.files.formats.matlab import version4, version5, version73
from spbench.files.formats.matlab.variables import Matrix, Variable
from spbench.files.formats.members import choose_member
from spbench.files.formats.options import Reading
from spbench.files.io.streams import Input
from spbench.ops.inputs import scipy_sparse

_VERSION_5 = {b"\0\1IM": "<", b"\1\0MI": ">"}
_VERSION_73 = (b"\0\2IM", b"\2\0MI")
"""The last four bytes of the header give the version, in the file's byte order."""
_PROBLEM = "Problem.A"
_PROBLEM_ZEROS = "Problem.Zeros"
"""MATLAB drops explicit zeros, so the collection keeps their pattern in a matrix of its own."""
_LARGEST_VARIABLE = INT32_MAX - 1024
"""MATLAB's limit on the bytes of a variable in version 5, less some room for its tags."""


def _version(head: bytes) -> bytes:
    return head[version5.HEADER_BYTES - 4 : version5.HEADER_BYTES]


@contextmanager
def _variables(source: Input) -> Iterator[Iterator[Variable]]:
    head = source.whole().read(version5.HEADER_BYTES)
    if version4.may_be_version4(head):
        yield version4.variables(source.whole())
        return
    version = _version(head)
    if version in _VERSION_5:
        yield version5.variables(source.whole(), _VERSION_5[version])
        return
    if version not in _VERSION_73:
        raise FormatError(
            "this is not a .mat file of version 4, 5 or 7.3; in MATLAB or Octave, save it with "
            "-v7, or give --input-format if it has another format"
        )
    with reading_hdf5(".mat", source.whole()) as file:
        yield version73.variables(file)


def _chosen_name(matrices: dict[str, Matrix], member: str | None) -> str:
    """A dense matrix must be asked for, since most are right-hand sides or scalars."""
    if member is not None:
        return choose_member(list(matrices), member)
    if sparse := [name for name, matrix in matrices.items() if matrix.sparse]:
        return choose_member(sparse, None, default=_PROBLEM)
    cause = "it holds no sparse matrix, unless in a cell array or an array of structs"
    if matrices:
        cause += f"; --member reads one of its dense ones: {listed(list(matrices))}"
    raise FormatError(cause)


def _in_words(others: list[str]) -> tuple[str, ...]:
    noun = "variable" if len(others) == 1 else "variables"
    return (f"the {noun} {listed(others)}",) if others else ()


def outline(source: Input, reading: Reading) -> Outline:
    names, matrices = [], {}
    with _variables(source) as variables:
        for variable in variables:
            names.append(variable.name)
            if variable.matrix:
                matrices[variable.name] = variable.matrix
                if variable.name == (reading.member or _PROBLEM) and variable.matrix.sparse:
                    break  # Going further in a struct would inflate the whole matrix.
    chosen = _chosen_name(matrices, reading.member)
    names.remove(chosen)
    if chosen == _PROBLEM:
        names.append("Problem")  # Its other fields were not looked at.
    return replace(matrices[chosen].outline, left_behind=_in_words(names))


def _loaded(matrix: Matrix) -> Batches:
    count, value_type = matrix.outline.count or matrix.outline.room or 0, matrix.outline.type
    assert value_type
    require_memory(count * (8 + value_type.size), f"its {count:,} entries")
    return matrix.load()


def _with_zeros(tuples: Batches, zeros: Batches) -> Batches:
    if zeros.shape != tuples.shape:
        raise FormatError(f"{_PROBLEM_ZEROS} does not have the shape of {_PROBLEM}")
    return chained(
        tuples, zeros.map_values(partial(np.zeros_like, dtype=tuples.dtype), tuples.dtype)
    )


def _may_be_needed(name: str, matrix: Matrix, member: str | None, is_first: bool) -> bool:
    if name == _PROBLEM_ZEROS and member in (None, _PROBLEM):
        return True
    if member is not None:
        return name == member
    return matrix.sparse and (is_first or name == _PROBLEM)


def read(source: Input, reading: Reading) -> Stored:
    """Inflating cannot go back, so each likely matrix is loaded as it passes."""
    names: list[str] = []
    matrices: dict[str, Matrix] = {}
    loaded: dict[str, Batches] = {}
    with _variables(source) as variables:
        for variable in variables:
            name, matrix = variable.name, variable.matrix
            names.append(name)
            if not matrix:
                continue
            if name in matrices:
                raise FormatError(f"it holds two variables named {name}")
            matrices[name] = matrix
            is_first = loaded.keys() <= {_PROBLEM_ZEROS}
            if _may_be_needed(name, matrix, reading.member, is_first):
                loaded[name] = _loaded(matrix)
    chosen = _chosen_name(matrices, reading.member)
    tuples = loaded[chosen]
    names.remove(chosen)
    if chosen == _PROBLEM and _PROBLEM_ZEROS in loaded:
        tuples = _with_zeros(tuples, loaded[_PROBLEM_ZEROS])
        names.remove(_PROBLEM_ZEROS)
    return Stored(tuples, origin=Origin(left_behind=_in_words(names), headings=(chosen,)))


def is_hdf5(head: bytes) -> bool:
    return _version(head) in _VERSION_73


def require_room(shape: Shape, value_bytes: int = 0, count: int = 0) -> None:
    size = 4 * (shape[1] + 1) + (4 + value_bytes) * count
    if size > _LARGEST_VARIABLE or shape[0] > INT32_MAX:
        raise FormatError(
            "spbench writes .mat files of version 5, which hold at most 2 GiB and 2^31 - 1 rows, "
            f"and the matrix has {size:,} bytes or more, and {shape[0]:,} rows"
        )


def write(stream: IO[bytes], output: Output) -> None:
    """Writes version 5, with the matrix as the variable A unless it has a name."""
    from scipy.io import savemat

    columns = output.matrix
    require_room(output.shape, columns.dtype.itemsize, columns.count)
    require_memory(3 * columns.nbytes, "a .mat file, which is written from memory,")
    stream.seek(0)  # This refuses a pipe before anything goes into it.
    entries = columns.collected()
    arrays = entries.values, entries.cols, pointers_of(columns).astype(np.int32)
    matrix = scipy_sparse().csc_array(arrays, output.shape, copy=False)
    for name in reversed((output.headings or ("A",))[0].split(".")):  # A field lies in its struct.
        matrix = {name: matrix}
    savemat(stream, matrix, long_field_names=True, do_compression=output.compress)
