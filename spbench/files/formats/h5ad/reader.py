"""Reads one matrix of an .h5ad, with the names and the text columns of its rows and columns."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from spbench.core.matrix import Shape, checked_shape
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.flow.stored import Origin, Outline, Stored, outline_of
from spbench.files.formats.h5ad.elements import attribute, keys_in
from spbench.files.formats.h5ad.rest import OLD_GRAPHS
from spbench.files.formats.h5ad.tables import only_numbers_its_rows, read_labels
from spbench.files.formats.hdf5.arrays import batches_in
from spbench.files.formats.hdf5.files import is_group, reading_hdf5
from spbench.files.formats.members import choose_member
from spbench.files.formats.options import Reading
from spbench.files.io.streams import Input

_TABLES_OF_MATRICES = {"layers": ("obs", "var"), "obsp": ("obs", "obs"), "varp": ("var", "var")}
"""The groups of further matrices, and the tables that describe their rows and their columns."""
_MAPPINGS = (*_TABLES_OF_MATRICES, "obsm", "varm", "uns", "raw")
_SINGLE_MATRICES = {"X": ("obs", "var"), "raw/X": ("obs", "raw/var"), "raw.X": ("obs", "raw.var")}


def is_anndata(file: Any) -> bool:
    """Only anndata 0.8 and later marks its files."""
    is_marked = attribute(file, "encoding-type") == "anndata"
    has_tables = "obs" in file and "var" in file and "X" in file
    return is_marked or (has_tables and "binsparse" not in {*file.attrs, *file["X"].attrs})


def _matrices(file: Any) -> dict[str, str]:
    """Each matrix's name, with its path in the file."""
    paths = {path: path for path in _SINGLE_MATRICES if path in file}
    for group in _TABLES_OF_MATRICES:
        keys = keys_in(file.get(group))
        paths |= {f"{group}/{name}": f"{group}/{key}" for name, key in keys.items()}
    return paths


def tables_of(matrix: str) -> tuple[str, str]:
    """The paths of the tables for a matrix's rows and for its columns."""
    return _SINGLE_MATRICES.get(matrix) or _TABLES_OF_MATRICES[matrix.partition("/")[0]]


def _chosen_name(paths: Collection[str], member: str | None) -> str:
    """A layer may be named without its group, and raw/X as raw."""
    if member is not None:
        spellings = (member, f"layers/{member}", f"{member}/X", f"{member}.X")
        member = next((path for path in spellings if path in paths), member)
    return choose_member(list(paths), member, default="X")


def _other_elements(file: Any, used: set[str]) -> list[str]:
    paths = []
    for name, item in file.items():
        if name in _MAPPINGS and (is_group(item) or keys_in(item)):
            paths += [f"{name}/{inner}" for inner in keys_in(item)]
        elif attribute(item, "encoding-type") != "null":
            paths.append(name)
    paths += [path for path in OLD_GRAPHS if path in file]
    is_empty = {path: is_group(file.get(path)) and not keys_in(file[path]) for path in paths}
    if set(file.attrs) - {"encoding-type", "encoding-version"}:
        paths.append("the file's attributes")
    return [path for path in paths if path not in used and not is_empty.get(path)]


def _shape_and_layout(matrix: Any) -> tuple[Shape, str]:
    if not is_group(matrix):
        return checked_shape(matrix.shape), "dense"
    encoding = attribute(matrix, "encoding-type") or attribute(matrix, "h5sparse_format")
    layout = encoding.removesuffix("_matrix")
    if layout not in ("csr", "csc"):
        raise FormatError(f"{matrix.name} is encoded as {encoding!r}; expected csr or csc")
    sizes = matrix.attrs["shape" if "shape" in matrix.attrs else "h5sparse_shape"]
    return checked_shape(np.ravel(sizes).tolist()), layout


def _batches(matrix: Any, source: Input) -> Batches:
    shape, layout = _shape_and_layout(matrix)
    return batches_in(matrix, source.whole(), shape, layout == "csc")


def outline(source: Input, reading: Reading) -> Outline:
    with reading_hdf5(".h5ad", source.whole()) as file:
        paths = _matrices(file)
        name = _chosen_name(paths, reading.member)
        tables = tables_of(name)
        others = [table for table in tables if not only_numbers_its_rows(file[table])]
        others += _other_elements(file, {name, *tables})
        header = outline_of(Stored(_batches(file[paths[name]], source)))
        return replace(header, left_behind=tuple(others))


def _layers(file: Any, source: Input, shape: Shape) -> dict[str, Batches]:
    """One that is no matrix of numbers in this shape can only be copied."""
    layers = {}
    for name, key in keys_in(file.get("layers")).items():
        with suppress(FormatError, KeyError):
            layers[name] = _batches(file["layers"][key], source)
    return {name: layer for name, layer in layers.items() if layer.shape == shape}


def read(source: Input, reading: Reading) -> Stored:
    with reading_hdf5(".h5ad", source.whole()) as file:
        paths = _matrices(file)
        name = _chosen_name(paths, reading.member)
        batches, original = _batches(file[paths[name]], source), source.as_original(name)
        sides = zip(tables_of(name), batches.shape, strict=True)
        rows, cols = (read_labels(file, table, size, original) for table, size in sides)
        has_layers = reading.wants_names and tables_of(name) == tables_of("X")
        layers = _layers(file, source, batches.shape) if has_layers else {}
        others = _other_elements(file, {name, *tables_of(name)})
    for table in (*rows.tables, *cols.tables):
        others += [f"{table.path}/{heading}" for heading in table.columns]
    origin = Origin(left_behind=tuple(dict.fromkeys(others)), original=original)
    return Stored(batches, row_labels=rows, col_labels=cols, layers=layers, origin=origin)
