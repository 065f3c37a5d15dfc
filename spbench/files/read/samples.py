"""The matrices that a folder or an archive of several samples stands for, and their names."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from spbench.core.notes import listed, note
from spbench.files.flow.faults import FormatError
from spbench.files.formats.registry import files_of, folder_format, split_name
from spbench.files.io.codecs import opened
from spbench.files.read.archives import Contents, contents_of
from spbench.files.read.inputs import is_matrix_name, sources_at

_OTHER_ENDINGS = re.compile(r"(?<=.)\.(tar|tgz|zip|txt|konect|edgelist)$", re.IGNORECASE)
"""These name no format, but are no part of a matrix's name either."""


class Sample(NamedTuple):
    path: str
    member: str | None
    name: PurePath
    """With the folders that it lies in, below the one that the user named."""
    is_doubtful: bool = False
    """Whether it is a table that lies beside other matrices, and so may only describe them."""


def stem_of(name: str) -> str:
    """The name without the endings of its format and its compression."""
    named, codec = split_name(name)
    name = Path(name).stem if codec else name
    return Path(name).stem if named else _OTHER_ENDINGS.sub("", name)


def name_in_archive(member: str) -> PurePath:
    """GSM1_matrix.mtx.gz is GSM1, and so is GSM1/matrix.mtx.gz. No name leads out of a folder."""
    *folders, file = (part for part in member.split("/") if part not in ("", ".", ".."))
    stem = re.sub(r"[_.-]*matrix$", "", stem_of(file)) if "matrix.mtx" in file else stem_of(file)
    name = PurePath(*folders, stem if stem.strip(".") else "")
    return name if name.parts else PurePath("matrix")


def archive_contents(path: str) -> Contents:
    if os.path.isfile(path) and not split_name(path)[0]:  # noqa: PTH113 (it never raises)
        with suppress(OSError, FormatError), opened(Path(path), is_watched=False) as source:
            return contents_of(source, path)
    return Contents([], [], [], None)


def _samples_of_one(
    path: str, name: PurePath, is_named_by_user: bool, opens_archives: bool
) -> list[Sample]:
    """`path` is a file, or a folder with the files of one or more matrices."""
    inner = PurePath() if is_named_by_user else name
    if (folder := folder_format(path)) and folder.has_samples:
        prefixes = list(folder.code.samples_in(Path(path)))
        files = sorted(set(Path(path).glob("[!.]*")) - set(files_of(path)))
        # A folder from GEO may have some of its samples in other formats.
        others = [file for file in files if file.is_file() and is_matrix_name(file, False)]
        if prefixes != ["matrix"] and len(prefixes) + len(others) > 1:
            found = [Sample(path, prefix, inner / prefix) for prefix in prefixes]
            return found + [Sample(str(file), None, inner / stem_of(file.name)) for file in others]
    elif opens_archives and not (contents := archive_contents(path)).namesake:
        members = contents.matrices or contents.tables
        if len(members) > 1:
            if left_out := [*contents.others, *(contents.tables if contents.matrices else ())]:
                note(f"{path}: left out {listed(left_out)}")
            return [Sample(path, member, inner / name_in_archive(member)) for member in members]
    return [Sample(path, None, name)]


def samples_at(text: str, member: str | None, opens_archives: bool = True) -> list[Sample]:
    """`member` applies to each file, which then stands for that one matrix."""
    samples = []
    for source in sources_at(text, with_tables=True, member=member):
        name = PurePath(source.label or Path(os.path.abspath(source.text)).name or "matrix")  # noqa: PTH100
        if source.text == "-":
            name = PurePath("stdin")
        elif name.suffix.lower() == ".parquet" or not os.path.isdir(source.text):  # noqa: PTH112
            name = name.with_name(stem_of(name.name))
        if member is None and source.text != "-":
            samples += _samples_of_one(source.text, name, not source.label, opens_archives)
        else:
            samples.append(Sample(source.text, member, name))
    return samples


def members_of_archive(path: str) -> Sequence[str | None]:
    """The matrices of an archive of several. Any other path stands for one, which has no name."""
    contents = archive_contents(path)
    members = [] if contents.namesake else contents.matrices or contents.tables
    return members if len(members) > 1 else [None]
