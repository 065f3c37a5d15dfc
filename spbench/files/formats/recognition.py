"""Which format a file has, by its content, its name and the options of reading."""

from contextlib import suppress
from pathlib import PurePath
from typing import IO

from spbench.files.flow.faults import FormatError
from spbench.files.formats.foreign import refuse_foreign
from spbench.files.formats.hdf5.files import reading_hdf5
from spbench.files.formats.options import Reading
from spbench.files.formats.registry import FORMATS, Format, split_name
from spbench.files.formats.text.numbers import first_lines
from spbench.files.io.streams import Input


def by_content(head: bytes) -> Format | None:
    """Returns the format that a file's first bytes show, if they show one."""
    for candidate in FORMATS.values():
        if candidate.magic and head.startswith(candidate.magic):
            return candidate
    lines = first_lines(head)
    if FORMATS["mtx"].code.has_banner(lines):
        return FORMATS["mtx"]
    return FORMATS["hb"] if FORMATS["hb"].code.has_type_line(lines) else None


def hdf5_format(name: str, stream: IO[bytes]) -> Format:
    """Binsparse, AnnData and 10x begin with the same bytes, and differ in their groups. Of a
    damaged file the name decides, and that format's reader says what is wrong."""
    with suppress(FormatError), reading_hdf5("HDF5", stream) as file:
        if "binsparse" in file.attrs:
            return FORMATS["binsparse"]
        if FORMATS["h5ad"].code.is_anndata(file):
            return FORMATS["h5ad"]
        if FORMATS["10x-h5"].code.is_10x(file):
            return FORMATS["10x-h5"]
    return FORMATS["h5ad" if split_name(name)[0] is FORMATS["h5ad"] else "binsparse"]


def is_in_hdf5(found: Format, head: bytes) -> bool:
    return found.name in ("binsparse", "h5ad", "10x-h5") or (
        found.name == "mat" and found.code.is_hdf5(head)
    )


def is_konect_name(name: str) -> bool:
    return ".konect" in PurePath(name.lower()).suffixes[-2:] and not split_name(name)[0]


def is_edge_list(name: str, head: bytes) -> bool:
    """Whether a file of no listed suffix is an edge list. NetworkX's docs use .edgelist."""
    from spbench.files.formats.edge_list.statements import announces_edge_list

    is_named_so = is_konect_name(name) or ".edgelist" in PurePath(name.lower()).suffixes[-2:]
    return is_named_so or announces_edge_list(first_lines(head))


def recognise(name: str, head: bytes) -> Format:
    """Goes by the content, and then by the name. An unknown file is tried as Matrix Market."""
    named = split_name(name)[0]
    if named is FORMATS["smtx"]:  # Its comments may look like anything.
        return named
    return by_content(head) or named or FORMATS["el" if is_edge_list(name, head) else "mtx"]


def is_table(source: Input, reading: Reading) -> bool:
    return bool(FORMATS["table"].code.is_table(source, reading))


def is_zip(source: Input) -> bool:
    return source.head().startswith(FORMATS["npz"].magic)


def is_named_npz(name: str) -> bool:
    return split_name(name)[0] is FORMATS["npz"]


def apparent_format(source: Input, name: str, reading: Reading) -> Format:
    head = source.head()
    refuse_foreign(head)
    if reading.format == "table" and by_content(head) is FORMATS["parquet"]:
        return FORMATS["parquet"]
    if reading.format:
        return FORMATS[reading.format]
    has_edge_list_options = reading.columns is not None or reading.shape is not None
    is_unknown = not (split_name(name)[0] or by_content(head))
    wants_edges = has_edge_list_options or reading.is_edge_list
    if wants_edges and is_unknown:
        return FORMATS["el"]
    found = recognise(name, head)
    may_be_table = is_unknown or found.takes_heading
    if may_be_table and not wants_edges and is_table(source, reading):
        return FORMATS["table"]
    return FORMATS["el"] if is_unknown and reading.numbers_nodes else found


def exact_format(apparent: Format, source: Input, name: str, reading: Reading) -> Format:
    """Looks into a file in HDF5, and so must run in the child that reads it."""
    is_open = apparent is FORMATS["binsparse"] and not reading.format
    return hdf5_format(name, source.whole()) if is_open else apparent
