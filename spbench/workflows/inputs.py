"""Where the matrix of a case comes from."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from spbench.core.errors import InputError
from spbench.core.notes import counted, note
from spbench.files.collection import PREFIX
from spbench.files.reading import member_file
from spbench.files.registry import FORMATS, folder_format, is_edge_list, split_name
from spbench.files.stored import FilePath, Reading

_TABLES = {"csv", "tsv", "parquet"}
"""A collection keeps its index in such a file, so in a folder they are not taken for matrices."""
_RELEASED_FORMATS = {"npz", "binsparse", "csr", "mtx", "hb", "smtx", "el"}
"""What a suite finds in a folder. A format added here would change the cases of stored suites."""


@dataclass(frozen=True)
class Source:
    text: str
    """A path, or a generator with its numbers."""
    generated: bool
    reading: Reading = field(default_factory=Reading)
    """What the user chose about how the file is read."""
    label: str | None = None
    """The name to show, where a file's own name may not be unique."""

    @property
    def name(self) -> str:
        member = self.reading.member
        return self.file_name if member is None or self.generated else f"{self.file_name}:{member}"

    @property
    def file_name(self) -> str:
        if self.label:
            return self.label
        if self.generated or self.text.startswith(PREFIX):
            return self.text
        return "stdin" if self.text == "-" else Path(self.text).name

    @property
    def can_be_read_again(self) -> bool:
        """Standard input and a pipe cannot."""
        if self.generated or self.text.startswith(PREFIX):
            return True
        is_file = os.path.isfile(self.text)  # noqa: PTH113 (it never raises)
        return self.text != "-" and (is_file or is_one_matrix(self.text))


def _is_matrix_name(path: Path, formats: Collection[str]) -> bool:
    if any(part.startswith(".") for part in path.parts):
        return False
    if file_format := split_name(path.name)[0]:
        return file_format.name in formats
    if is_edge_list(path.name, b""):
        return formats != _RELEASED_FORMATS
    return ".tar" in path.suffixes or path.suffix == ".tgz"


def _matrix_files(folder: Path, formats: Collection[str]) -> tuple[list[Path], list[Path]]:
    """Returns the matrix files at any depth, and the other files, as paths from the folder."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    matrices = [name for name in names if _is_matrix_name(name, formats)]
    return matrices, [name for name in names if not _is_matrix_name(name, formats)]


def is_one_matrix(path: FilePath) -> bool:
    """Whether it is a 10x or npy folder. Several matrices in a 10x folder are its members."""
    return folder_format(path) is not None


def _is_benchmarked_as_one(path: FilePath) -> bool:
    """A benchmark runs on each of several matrix files, even if 10x's names lie beside them."""
    if not is_one_matrix(path):
        return False
    names = (Path(file.name) for file in Path(path).iterdir())
    return sum(_is_matrix_name(name, _RELEASED_FORMATS) for name in names) <= 1


def _sources(folder: Path, matrices: list[Path], others: list[Path]) -> list[Source]:
    if others:
        files = counted(len(others), "file")
        note(f"{folder}: left out {files} whose names are not those of matrices")
    return [Source(str(folder / name), False, label=str(name)) for name in matrices]


def _sources_in(
    folder: Path, formats: Collection[str], is_one: Callable[[Path], bool]
) -> list[Source]:
    """The matrices in a folder, at any depth. A 10x or npy folder within it counts as one."""
    matrices, others = _matrix_files(folder, formats)
    parents = {name.parent for name in [*matrices, *others]} - {Path()}
    visible = (name for name in parents if not any(part.startswith(".") for part in name.parts))
    folders = {name for name in visible if is_one(folder / name)}
    matrices = [name for name in matrices if name.parent not in folders]
    others = [name for name in others if name.parent not in folders]
    return _sources(folder, sorted([*matrices, *folders]), others)


def suite_sources_in(folder: Path) -> list[Source]:
    """A stored suite keeps its cases, so a 10x folder stands for its matrix.mtx there."""
    matrices, others = _matrix_files(folder, _RELEASED_FORMATS)
    if not matrices and is_one_matrix(folder):
        return [Source(str(folder), False)]
    return _sources(folder, matrices, others)


def sources_at(text: str, with_tables: bool = False, member: str | None = None) -> list[Source]:
    """The sources for one --mtx, which may name a folder. `with_tables` is for convert, which also
    takes .csv and .tsv files."""
    is_one = is_one_matrix if with_tables or member is not None else _is_benchmarked_as_one
    if text == "-" or not os.path.isdir(text) or is_one(text):  # noqa: PTH112 (it never raises)
        return [Source(text, False)]
    if member_file(text, member):
        return [Source(text, False)]
    formats = FORMATS if with_tables else FORMATS.keys() - _TABLES
    if found := _sources_in(Path(text), formats, is_one):
        return found
    raise InputError(f"the folder {text} holds no matrix file")
