"""The file formats: how each is recognised, and what it can hold."""

import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Literal

from spbench.core.matrix import Shape
from spbench.files.codecs import CODECS
from spbench.files.formats import (
    binsparse,
    edge_list,
    h5ad,
    harwell_boeing,
    matlab,
    matrix_market,
    metis,
    npy,
    npz,
    parquet,
    petsc,
    rocalution,
    smtx,
)
from spbench.files.formats.edge_list.statements import announces_edge_list
from spbench.files.formats.matrix_market import has_banner
from spbench.files.formats.tenx import folder as tenx_folder
from spbench.files.formats.tenx import h5 as tenx_h5
from spbench.files.hdf5 import load_h5py, reading_hdf5
from spbench.files.stored import (
    FilePath,
    FormatError,
    Original,
    Outline,
    Output,
    Reading,
    Rest,
    Stored,
)
from spbench.files.streams import Input
from spbench.files.text.faults import first_lines


@dataclass(frozen=True)
class Folder:
    """How a matrix is kept as several files in a folder."""

    matrix_files: Callable[[Collection[str]], list[str]]
    """Which of a folder's files make up its matrix. None do in a folder of another format."""
    read: Callable[[Path, Reading], Stored]
    write: Callable[[Path, Output], None]
    """Fills an empty folder."""
    files: tuple[str, ...]
    """The names of the files that are written."""
    outline: Callable[[Path, Reading], Outline]


@dataclass(frozen=True)
class Axis:
    """What a format's rows or columns stand for. Each has a name."""

    kind: str
    annotations: str = ".*"
    """A regular expression for the headings of the further columns of text that it can hold."""


_CELLS_BY_GENES = (Axis("cells"), Axis("genes"))
_GENES_BY_CELLS = (Axis("genes", tenx_folder.GENE_ANNOTATIONS), Axis("cells", ""))


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: str
    """A regular expression for the end of a file's name."""
    read: Callable[[Input, Reading], Stored] | None = None
    write: Callable[[IO[bytes], Output], None] | None = None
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
    outline: Callable[[Input, Reading], Outline] | None = None
    """Reads the header alone."""
    folder: Folder | None = None
    """A format that is a folder has this in place of `read` and `write`."""
    load_extra: Callable[[], object] | None = None
    """Imports the library that `write` needs, or names the extra that installs it."""
    require_room: Callable[[Shape], None] | None = None
    """Refuses a shape that the format cannot hold."""
    rest_of: Callable[[Stored, Original], Rest] | None = None
    """Plans how an output of this format takes over what else an input of this format holds."""
    describes_nodes: bool = False
    """Whether it has a place for the nodes' weights, which spbench neither reads nor writes."""


_CSR_FIRST = ("csr", "csc", "coo")
_COO_FIRST = ("coo", "csr", "csc")


def _edge_list(name: str, suffixes: str, separator: str) -> Format:
    write = partial(edge_list.write, separator=separator)
    return Format(
        name,
        suffixes,
        edge_list.read,
        write,
        _COO_FIRST,
        text=True,
        values="real",
        outline=edge_list.outline,
    )


_TABLE = (
    Format(
        "npz",
        "npz",
        npz.read,
        npz.write,
        _CSR_FIRST,
        magic=b"PK\x03\x04",
        outline=npz.outline,
        comments=False,
        compresses=True,
        rest_of=npz.rest_of,
    ),
    Format(
        "binsparse",
        "h5|hdf5|bsp",
        binsparse.read,
        binsparse.write,
        _COO_FIRST,
        magic=b"\x89HDF\r\n",
        outline=binsparse.outline,
        symmetry=True,
        compresses=True,
        canonical=True,
        rest_of=binsparse.rest_of,
        members=True,
        load_extra=load_h5py,
    ),
    Format(
        "h5ad",
        "h5ad",
        h5ad.read,
        h5ad.write,
        ("csr", "csc"),
        outline=h5ad.outline,
        comments=False,
        compresses=True,
        members=True,
        axes=_CELLS_BY_GENES,
        rest_of=h5ad.rest_of,
        load_extra=load_h5py,
    ),
    Format(
        "10x-h5", "h5", tenx_h5.read, outline=tenx_h5.outline, members=True, axes=_GENES_BY_CELLS
    ),
    Format(
        "csr",
        "csr",
        rocalution.read,
        rocalution.write,
        ("csr",),
        magic=rocalution.MAGIC,
        outline=rocalution.outline,
        require_room=rocalution.require_room,
        values="double",
        comments=False,
    ),
    Format(
        "mtx",
        "mtx|mm",
        matrix_market.read,
        matrix_market.write,
        _COO_FIRST,
        outline=matrix_market.outline,
        text=True,
        symmetry=True,
    ),
    Format(
        "mat",
        "mat",
        matlab.read,
        matlab.write,
        ("csc",),
        magic=matlab.MAGIC,
        outline=matlab.outline,
        require_room=matlab.require_room,
        values="double",
        comments=False,
        compresses=True,
        members=True,
    ),
    Format(
        "petsc",
        "petsc",
        petsc.read,
        petsc.write,
        ("csr",),
        magic=petsc.MAGIC,
        outline=petsc.outline,
        values="double",
        comments=False,
        members=True,
    ),
    Format("hb", "hb|rb|[rcipq][suhzr][ae]", harwell_boeing.read, outline=harwell_boeing.outline),
    Format("smtx", "smtx", smtx.read, smtx.write, ("csr",), values="none", outline=smtx.outline),
    Format(
        "metis",
        "graph|metis",
        metis.read,
        metis.write,
        ("csr",),
        values="real",
        outline=metis.outline,
        require_room=metis.require_room,
        describes_nodes=True,
    ),
    Format(
        "parquet",
        "parquet",
        parquet.read,
        parquet.write,
        ("coo",),
        magic=parquet.MAGIC,
        values="real",
        compresses=True,
        outline=parquet.outline,
        load_extra=parquet.load_pyarrow,
    ),
    _edge_list("el", "el|edges", " "),
    _edge_list("tsv", "tsv", "\t"),
    _edge_list("csv", "csv", ","),
)
FORMATS = {known.name: known for known in _TABLE}

_FOLDER_TABLE = (
    Format(
        "npy",
        "",
        layouts=("csr",),
        comments=False,
        folder=Folder(npy.matrix_files, npy.read, npy.write, npy.FILES, npy.outline),
    ),
    Format(
        "10x",
        "",
        layouts=("csc",),
        text=True,
        compresses=True,
        members=True,
        axes=_GENES_BY_CELLS,
        folder=Folder(
            tenx_folder.matrix_files,
            tenx_folder.read,
            tenx_folder.write,
            tenx_folder.FILES,
            tenx_folder.outline,
        ),
    ),
)
FOLDER_FORMATS = {known.name: known for known in _FOLDER_TABLE}


def _names_in(path: FilePath) -> set[str]:
    try:
        return set(os.listdir(path))  # noqa: PTH208 (Path("") would be the current folder)
    except (OSError, ValueError):
        return set()


def folder_format(path: FilePath) -> Format | None:
    """Returns the format of a folder that is one matrix, and None for any other path."""
    names = _names_in(path)
    for candidate in _FOLDER_TABLE:
        if candidate.folder and candidate.folder.matrix_files(names):
            return candidate
    return None


def files_of(path: FilePath) -> list[Path]:
    """The files of a folder that is one matrix, or else the path itself."""
    found = folder_format(path)
    if not found or not found.folder:
        return [Path(path)]
    return [Path(path, name) for name in found.folder.matrix_files(_names_in(path))]


def split_name(name: str) -> tuple[Format | None, str | None]:
    """Returns the format and the compression that a file's name ends in."""
    path = PurePath(name.lower())
    codec = path.suffix if path.suffix in CODECS else None
    suffix = (path.with_suffix("") if codec else path).suffix[1:]
    for candidate in _TABLE:
        if re.fullmatch(candidate.suffixes, suffix):
            return candidate, codec
    return None, codec


def by_content(head: bytes) -> Format | None:
    """Returns the format that a file's first bytes show, if they show one."""
    for candidate in FORMATS.values():
        if candidate.magic and head.startswith(candidate.magic):
            return candidate
    lines = first_lines(head)
    if has_banner(lines):
        return FORMATS["mtx"]
    return FORMATS["hb"] if harwell_boeing.has_type_line(lines) else None


def hdf5_format(name: str, stream: IO[bytes]) -> Format:
    """Binsparse, AnnData and 10x begin with the same bytes, and differ in their groups. Of a
    damaged file the name decides, and that format's reader says what is wrong."""
    with suppress(FormatError), reading_hdf5("HDF5", stream) as file:
        if "binsparse" in file.attrs:
            return FORMATS["binsparse"]
        if h5ad.is_anndata(file):
            return FORMATS["h5ad"]
        if tenx_h5.is_10x(file):
            return FORMATS["10x-h5"]
    return FORMATS["h5ad" if split_name(name)[0] is FORMATS["h5ad"] else "binsparse"]


def is_in_hdf5(found: Format, head: bytes) -> bool:
    return found.name in ("binsparse", "h5ad", "10x-h5") or (
        found.name == "mat" and matlab.is_hdf5(head)
    )


def is_konect_name(name: str) -> bool:
    return ".konect" in PurePath(name.lower()).suffixes[-2:] and not split_name(name)[0]


def is_edge_list(name: str, head: bytes) -> bool:
    """Whether a file of no listed suffix is an edge list. NetworkX's docs use .edgelist."""
    is_named_so = is_konect_name(name) or ".edgelist" in PurePath(name.lower()).suffixes[-2:]
    return is_named_so or announces_edge_list(first_lines(head))


def recognise(name: str, head: bytes) -> Format:
    """Goes by the content, and then by the name. An unknown file is tried as Matrix Market."""
    named = split_name(name)[0]
    if named is FORMATS["smtx"]:  # Its comments may look like anything.
        return named
    return by_content(head) or named or FORMATS["el" if is_edge_list(name, head) else "mtx"]
