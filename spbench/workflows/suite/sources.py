"""The matrices that a suite names: files, folders, globs, generators and downloads."""

import glob
import os
from pathlib import Path

from spbench.core.errors import InputError
from spbench.core.notes import counted, note
from spbench.files.collection import PREFIX
from spbench.files.registry import split_name
from spbench.matrices.generators import FORMS
from spbench.workflows.inputs import Source


def path_from(folder: Path, text: str) -> str:
    return os.path.normpath(folder / os.path.expanduser(text))  # noqa: PTH111


def _is_matrix_name(path: Path) -> bool:
    if any(part.startswith(".") for part in path.parts):
        return False
    if file_format := split_name(path.name)[0]:
        return file_format.name not in ("csv", "tsv")  # A collection keeps its index in a table.
    return ".tar" in path.suffixes or path.suffix == ".tgz"


def _in_folder(folder: Path) -> list[Source]:
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    matrices = [name for name in names if _is_matrix_name(name)]
    if left := len(names) - len(matrices):
        note(f"{folder}: left out {counted(left, 'file')} whose names are not those of matrices")
    return [Source(str(folder / name), False, label=str(name)) for name in matrices]


def _matching(pattern: str, folder: Path) -> list[Source]:
    pattern = path_from(Path(glob.escape(str(folder))), pattern)
    paths = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))  # noqa: PTH207
    root = os.path.commonpath([Path(path).parent for path in paths]) if paths else ""
    return [Source(path, False, label=os.path.relpath(path, root)) for path in paths]


def sources_for(text: str, folder: Path) -> list[Source]:
    """The sources for one item of `matrices`. Paths start from `folder`."""
    generated = ":" in text and text.partition(":")[0].strip().lower() in FORMS
    if generated or text.startswith(PREFIX):
        return [Source(text, generated)]
    path = Path(path_from(folder, text))
    if path.is_dir():
        found = _in_folder(path)
    elif path.exists() or glob.escape(text) == text:  # A missing file fails only its own cases.
        found = [Source(str(path), False)]
    else:
        found = _matching(text, folder)
    if not found:
        raise InputError(f"{text!r} holds no matrix file (from {folder})")
    return found
