"""The file formats: how each is recognised, and what it can hold."""

import re
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import PurePath
from types import ModuleType
from typing import Any

from spbench.files.codecs import CODECS
from spbench.files.formats.edge_list.statements import announces_edge_list
from spbench.files.formats.harwell_boeing import has_type_line
from spbench.files.formats.matrix_market.header import has_banner
from spbench.files.formats.rocalution import MAGIC
from spbench.files.text.faults import first_lines


@dataclass(frozen=True)
class Format:
    """Its module has `read(source, reading)` and, if it has layouts, `write(stream, output)`."""

    name: str
    module_name: str
    suffixes: str
    """A pattern for the end of a file's name."""
    magic: bytes = b""
    """The first bytes of a binary format."""
    layouts: tuple[str, ...] = ()
    """The first is the default."""
    text: bool = False
    """A text format holds tuples, in the order of its layout."""
    values: str = "any"
    """Or `real`, `double` for fp64 and fc64, or `none`."""
    comments: bool = True
    symmetry: bool = False
    compresses: bool = False
    """Within the file, which can then take no compression around it."""
    canonical: bool = False
    """Whether even its tuples must be sorted and unique."""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def module(self) -> ModuleType:
        return import_module(f"spbench.files.formats.{self.module_name}")


_ALL, _ORDERS = ("csr", "csc", "coo"), ("coo", "csr", "csc")
FORMATS = {
    each.name: each
    for each in (
        Format("npz", "npz", "npz", b"PK\x03\x04", _ALL, comments=False, compresses=True),
        Format(
            "binsparse",
            "binsparse",
            "h5|hdf5|bsp",
            b"\x89HDF\r\n",
            _ORDERS,
            symmetry=True,
            compresses=True,
            canonical=True,
        ),
        Format("csr", "rocalution", "csr", MAGIC, ("csr",), values="double", comments=False),
        Format(
            "mtx",
            "matrix_market",
            "mtx|mm",
            layouts=_ORDERS,
            text=True,
            symmetry=True,
        ),
        Format("hb", "harwell_boeing", "hb|rb|[rcipq][suhzr][ae]"),
        Format("smtx", "smtx", "smtx", layouts=("csr",), values="none"),
        *(
            Format(
                name,
                "edge_list",
                suffixes,
                b"",
                _ORDERS,
                text=True,
                values="real",
                options={"separator": mark},
            )
            for name, suffixes, mark in (
                ("el", "el|edges", " "),
                ("tsv", "tsv", "\t"),
                ("csv", "csv", ","),
            )
        ),
    )
}


def split_name(name: str) -> tuple[Format | None, str | None]:
    """The format and the compression that a file's name tells."""
    path = PurePath(name.lower())
    codec = path.suffix if path.suffix in CODECS else None
    suffix = (path.with_suffix("") if codec else path).suffix[1:]
    return next(
        (each for each in FORMATS.values() if re.fullmatch(each.suffixes, suffix)), None
    ), codec


def by_content(head: bytes) -> Format | None:
    """The format that a file's first bytes prove, if they prove one."""
    for candidate in FORMATS.values():
        if candidate.magic and head.startswith(candidate.magic):
            return candidate
    lines = first_lines(head)
    if has_banner(lines):
        return FORMATS["mtx"]
    return FORMATS["hb"] if has_type_line(lines) else None


def is_konect_name(name: str) -> bool:
    return ".konect" in PurePath(name.lower()).suffixes[-2:] and not split_name(name)[0]


def is_edge_list(name: str, head: bytes) -> bool:
    """For a file whose name is that of no format in the table. NetworkX's docs use .edgelist."""
    is_named_so = is_konect_name(name) or ".edgelist" in PurePath(name.lower()).suffixes[-2:]
    return is_named_so or announces_edge_list(first_lines(head))


def recognise(name: str, head: bytes) -> Format:
    """By its content, or else by its name. What is neither gets Matrix Market's complaint."""
    named = split_name(name)[0]
    if named is FORMATS["smtx"]:  # Its comments may look like anything.
        return named
    return by_content(head) or named or FORMATS["el" if is_edge_list(name, head) else "mtx"]
