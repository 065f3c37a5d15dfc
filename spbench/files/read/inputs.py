"""Where the matrix of a case comes from."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from spbench.core.errors import InputError
from spbench.core.notes import counted, note
from spbench.files.flow.faults import faults_of
from spbench.files.flow.stored import FilePath
from spbench.files.formats.foreign import refuse_zarr
from spbench.files.formats.options import Reading
from spbench.files.formats.recognition import is_edge_list
from spbench.files.formats.registry import files_of, folder_format, split_name
from spbench.files.io.collection import PREFIX
from spbench.files.read.opening import member_file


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


def named_apart(sources: Sequence[Source]) -> list[Source]:
    """Different files of one name get the folders that tell them apart, as in nat/a.mtx."""
    paths: dict[str, dict[str, str]] = {}
    for name, text in {(source.file_name, source.text) for source in sources}:
        paths.setdefault(name, {})[text] = os.path.abspath(text)  # noqa: PTH100 (links stay)
    labels: dict[tuple[str, str], str] = {}
    for name, whole in paths.items():
        if len(set(whole.values())) > 1:
            root = os.path.commonpath([Path(path).parent for path in whole.values()])
            labels |= {(name, text): os.path.relpath(path, root) for text, path in whole.items()}
    return [
        replace(source, label=label)
        if (label := labels.get((source.file_name, source.text)))
        else source
        for source in sources
    ]


def is_matrix_name(path: Path, with_tables: bool) -> bool:
    if file_format := split_name(path.name)[0]:
        return with_tables or not file_format.may_be_an_index
    return is_edge_list(path.name, b"") or ".tar" in path.suffixes or path.suffix == ".tgz"


def is_one_matrix(path: FilePath) -> bool:
    """Whether it is a 10x or npy folder. Several matrices in a 10x folder are its members."""
    return folder_format(path) is not None


def _has_one_sample(path: FilePath) -> bool:
    """A benchmark runs on each of several matrix files, even if 10x's names lie beside them."""
    return (
        is_one_matrix(path)
        and sum(is_matrix_name(file, False) for file in Path(path).glob("[!.]*")) <= 1
    )


def _sources_in(folder: Path, with_tables: bool, is_one: Callable[[Path], bool]) -> list[Source]:
    """The matrices in a folder, at any depth. A 10x or npy folder within it counts as one."""
    names = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    visible = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    parents = {parent for name in visible for parent in name.parents if parent.parts}
    folders = {name for name in parents if is_one(folder / name)}
    inner_files = {path for name in folders for path in files_of(folder / name)}
    files = [
        name for name in visible if name.parent not in folders and folder / name not in inner_files
    ]
    matrices = [name for name in files if is_matrix_name(name, with_tables)]
    if (
        others := len(files)
        - len(matrices)
        + sum(name.parent not in folders for name in set(names) - set(visible))
    ):
        note(f"{folder}: left out {counted(others, 'file')} without the ending of a matrix format")
    return [
        Source(str(folder / name), False, label=str(name)) for name in sorted([*matrices, *folders])
    ]


def sources_at(text: str, with_tables: bool = False, member: str | None = None) -> list[Source]:
    """The sources for a path, which may name a folder. `with_tables` is for convert, which also
    takes .csv and .tsv files."""
    is_one = is_one_matrix if with_tables or member is not None else _has_one_sample
    if text == "-" or not os.path.isdir(text) or is_one(text) or member_file(text, member):  # noqa: PTH112
        return [Source(text, False)]
    with faults_of(text):
        refuse_zarr(os.listdir(text))  # noqa: PTH208
    if found := _sources_in(Path(text), with_tables, is_one):
        return found
    raise InputError(f"the folder {text} holds no matrix file")
