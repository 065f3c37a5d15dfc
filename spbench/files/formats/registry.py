"""The file formats: the ending of each, and what it can hold."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path, PurePath
from types import ModuleType
from typing import Literal

from spbench.files.flow.stored import FilePath
from spbench.files.formats.tenx.names import FEATURE_TYPES, GENE_ANNOTATIONS, GENE_IDS, GENE_SYMBOLS
from spbench.files.io.codecs import CODECS


@dataclass(frozen=True)
class Axis:
    """What a format's rows or columns stand for. Each has a name."""

    kind: str
    annotations: str = ".*"
    """A regular expression for the headings of the further columns of text that it can hold."""
    made_up: tuple[str, ...] = ()
    """The annotations that its writer may make of the names alone."""


_CELLS_BY_GENES = (Axis("cells"), Axis("genes", made_up=(GENE_SYMBOLS,)))
_GENES_BY_CELLS = (Axis("genes", GENE_ANNOTATIONS, (GENE_IDS, FEATURE_TYPES)), Axis("cells", ""))


@dataclass(frozen=True)
class Format:
    """Its module has `read`, whose batches may be read later. It may also have:

    outline        reads the header alone, where `read` does more than that
    write          if the format has layouts
    load_extra     imports the library that `write` needs, or names the extra that installs it
    require_room   refuses a shape that the format cannot hold
    fit_labels     renames the annotations whose headings the format does not allow
    rest_of        plans how an output takes over what else an input of the same format holds
    matrix_files   for a folder: which of its files make up the matrix, if it has this format
    """

    name: str
    suffixes: str
    """A regular expression for the end of a file's name."""
    module: str
    layouts: tuple[str, ...] = ()
    """The layouts that it can be written in. The first is the default."""
    magic: bytes | tuple[bytes, ...] = b""
    """The first bytes of a binary format."""
    text: bool = False
    """Whether it lists tuples as text, so that a layout only sets their order."""
    values: Literal["any", "real", "double", "none"] = "any"
    """The values that it holds. `double` stands for fp64 and fc64."""
    comments: bool = True
    symmetry: bool = False
    """Whether it can store one triangle."""
    compresses: bool = False
    """Whether it compresses within the file, and so takes no .gz or the like around it."""
    canonical: bool = False
    """Whether its tuples must be sorted and unique, even in the layout coo."""
    members: bool = False
    """Whether a file can hold several matrices, of which --member chooses one."""
    axes: tuple[Axis, ...] = ()
    """Its rows and its columns, if it holds their names."""
    files: tuple[str, ...] = ()
    """For a format that is a folder, the names of the files that are written."""
    separator: str = " "
    """What an edge list has between its cells."""
    several_passes: bool = False
    """Whether its writer goes through the matrix more than once."""
    describes_nodes: bool = False
    """Whether it has a place for the nodes' weights, which spbench neither reads nor writes."""
    first_index: int = 0
    """What its users call the first row and the first column."""
    lists_edges: bool = False
    """Whether --columns, --shape and --input-base apply to it."""
    takes_heading: bool = False
    """Whether --heading applies to it."""
    may_be_an_index: bool = False
    """Whether collections keep their index in it, so that a benchmark of a folder skips it."""
    has_names_beside: bool = False
    """Whether 10x's files of names may lie beside it."""
    has_samples: bool = False
    """For a format that is a folder: whether one folder may hold several samples."""

    @property
    def is_spreadsheet(self) -> bool:
        """Whether a file of its ending is as often a table that describes matrices."""
        return self.separator != " "

    @property
    def code(self) -> ModuleType:
        """It is imported only now, so that a command waits for no other format."""
        return import_module(f"spbench.files.formats.{self.module}")

    def has(self, function: str) -> bool:
        return hasattr(self.code, function)


_CSR, _CSR_FIRST, _COO_FIRST = ("csr",), ("csr", "csc", "coo"), ("coo", "csr", "csc")
_MATLAB_MAGIC = (b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file", b"MATLAB 7.0 MAT-file")
_PETSC_MAGIC = tuple(
    class_id.to_bytes(width) for class_id in (1211216, 1211214, 1211218) for width in (4, 8)
)
_binary = partial(Format, comments=False)
_csr_arrays = partial(Format, layouts=_CSR, several_passes=True)
_edge_list = partial(
    Format,
    module="edge_list",
    layouts=_COO_FIRST,
    text=True,
    values="real",
    lists_edges=True,
    takes_heading=True,
)

_TABLE = (
    _binary("npz", "npz", "npz", _CSR_FIRST, b"PK\x03\x04", compresses=True),
    Format(
        "binsparse",
        "h5|hdf5|bsp",
        "binsparse",
        _COO_FIRST,
        b"\x89HDF\r\n",
        symmetry=True,
        compresses=True,
        canonical=True,
        members=True,
    ),
    _binary(
        "h5ad", "h5ad", "h5ad", ("csr", "csc"), compresses=True, members=True, axes=_CELLS_BY_GENES
    ),
    Format("10x-h5", "h5", "tenx.h5", members=True, axes=_GENES_BY_CELLS),
    _csr_arrays(
        "csr",
        "csr",
        "rocalution",
        magic=b"#rocALUTION binary csr file\n",
        values="double",
        comments=False,
    ),
    Format(
        "mtx",
        "mtx|mm",
        "matrix_market",
        _COO_FIRST,
        text=True,
        symmetry=True,
        first_index=1,
        has_names_beside=True,
    ),
    _binary(
        "mat",
        "mat",
        "matlab",
        ("csc",),
        _MATLAB_MAGIC,
        values="double",
        compresses=True,
        members=True,
        several_passes=True,
        first_index=1,
    ),
    _csr_arrays(
        "petsc", "petsc", "petsc", magic=_PETSC_MAGIC, values="double", comments=False, members=True
    ),
    Format("hb", "hb|rb|[rcipq][suhzr][ae]", "harwell_boeing", first_index=1),
    _csr_arrays("smtx", "smtx", "smtx", values="none"),
    _csr_arrays(
        "metis", "graph|metis", "metis", values="real", describes_nodes=True, first_index=1
    ),
    Format(
        "parquet",
        "parquet",
        "parquet",
        ("coo",),
        b"PAR1\x15",
        values="real",
        compresses=True,
        lists_edges=True,
        may_be_an_index=True,
    ),
    Format("table", "(?!)", "table", takes_heading=True),
    _edge_list("el", "el|edges"),
    _edge_list("tsv", "tsv", separator="\t", may_be_an_index=True),
    _edge_list("csv", "csv", separator=",", may_be_an_index=True),
)
FORMATS = {known.name: known for known in _TABLE}
STANDARD_OUTPUT_FORMAT = FORMATS["mtx"]

_FOLDER_TABLE = (
    _binary("npy", "", "npy", _CSR, files=("indptr.npy", "indices.npy", "data.npy", "shape.npy")),
    Format(
        "10x",
        "",
        "tenx.folder",
        ("csc",),
        text=True,
        compresses=True,
        members=True,
        axes=_GENES_BY_CELLS,
        files=("matrix.mtx.gz", "features.tsv.gz", "barcodes.tsv.gz"),
        first_index=1,
        has_samples=True,
    ),
    Format("parquet", "", "parquet.parts", lists_edges=True),
)
FOLDER_FORMATS = {known.name: known for known in _FOLDER_TABLE if known.files}
"""Those that can be written."""


def folder_format(path: FilePath, stated: str | None = None) -> Format | None:
    """Returns the format of a folder that is one matrix, and None for any other path. A folder
    that is `stated` to be Parquet is one table, whatever its parts are called."""
    with suppress(OSError, ValueError):
        if os.path.isdir(path):  # noqa: PTH112 (Path("") would be the current folder)
            found = (known for known in _FOLDER_TABLE if known.code.matrix_files(Path(path)))
            return next(found, _FOLDER_TABLE[-1] if stated == _FOLDER_TABLE[-1].name else None)
    return None


def files_of(path: FilePath) -> list[Path]:
    """The files of a folder that is one matrix, or else the path itself."""
    found = folder_format(path)
    if not found:
        return [Path(path)]
    return [Path(path, name) for name in found.code.matrix_files(Path(path))]


@lru_cache(1024)
def split_name(name: str) -> tuple[Format | None, str | None]:
    """Returns the format and the compression that a file's name ends in."""
    path = PurePath(name.lower())
    codec = path.suffix if path.suffix in CODECS else None
    suffix = (path.with_suffix("") if codec else path).suffix[1:]
    for candidate in _TABLE:
        if re.fullmatch(candidate.suffixes, suffix):
            return candidate, codec
    return None, codec


def format_called(name: str) -> Format | None:
    """Returns None for a matrix that comes from no file."""
    return FORMATS.get(name) or FOLDER_FORMATS.get(name)
