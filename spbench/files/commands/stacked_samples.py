"""Which matrices `concat` takes from its arguments.

No file of a folder or an archive that could be a sample is left out: it is stacked, or the job is
refused, naming it.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path, PurePath

from spbench.core.errors import InputError
from spbench.core.notes import held_notes, listed, note
from spbench.files.flow.faults import faults_of
from spbench.files.formats.foreign import refuse_zarr
from spbench.files.formats.options import Reading
from spbench.files.formats.registry import files_of, folder_format, split_name
from spbench.files.formats.tenx.names import is_names_file, sample_with
from spbench.files.read.opening import read_outline
from spbench.files.read.samples import (
    Sample,
    archive_contents,
    name_in_archive,
    samples_at,
    stem_of,
)

_ONE_BY_ONE = "name the samples one by one"
_RAW_OR_FILTERED = re.compile(r"(?<![a-z])(?:raw|unfiltered|filtered)(?![a-z])", re.IGNORECASE)


def _may_be_a_table(name: str) -> bool:
    named = split_name(name)[0]
    return named is None or named.is_spreadsheet


def _is_matrix(path: str, member: str | None = None) -> bool:
    """Whether a file begins as a matrix does. A table that holds only texts does not."""
    with suppress(InputError), held_notes():
        return not read_outline(path, Reading(member=member)).is_unreadable
    return False


def _candidates_in_archive(path: str, inner: PurePath) -> list[Sample] | None:
    """Returns None if the file is no archive, or one of a single matrix."""
    matrices, tables, others, namesake = archive_contents(path)
    if namesake:  # The collection keeps a matrix's right-hand sides beside it, as in NAME_b.mtx.
        prefix = f"{stem_of(namesake)}_"
        matrices = [member for member in matrices if not member.startswith(prefix)]
    unread = [table for table in tables if matrices and not _is_matrix(path, table)]
    members = [member for member in (*matrices, *tables) if member not in unread]
    if len(members) < 2:
        return None
    if others or unread:
        note(f"{path}: left out {listed([*others, *unread])}")
    return [
        Sample(path, member, inner / name_in_archive(member), bool(matrices) and member in tables)
        for member in members
    ]


def _used_files(samples: list[Sample]) -> set[Path]:
    used = {file for sample in samples for file in files_of(sample.path)}
    for file in [file for file in used if ".mtx" in file.name]:
        if names := sample_with(file.name, os.listdir(file.parent)):  # noqa: PTH208
            used |= {file.parent / name for name in names}
    return used


def _other_files(folder: Path, samples: list[Sample]) -> Iterator[Path]:
    used = _used_files(samples)
    unpacked = {file.with_name(stem_of(file.name)) for file in used}
    for file in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
        is_copy = file.with_name(stem_of(file.name)) in unpacked and ".mtx" in file.name
        if file.is_file() and not (
            is_hidden or file in used or is_copy or is_names_file(file.name)
        ):
            yield file


def _with_other_files(folder: Path, samples: list[Sample]) -> list[Sample]:
    """A table may be a sample, which its names will show. Any other matrix is refused."""
    samples, left_out = list(samples), []
    for file in _other_files(folder, samples):
        name = file.relative_to(folder)
        if not _is_matrix(str(file)):
            left_out.append(str(name))
        elif _may_be_a_table(file.name):
            samples.append(Sample(str(file), None, name.with_name(stem_of(file.name)), True))
        else:
            raise InputError(f"{file} may be a sample, or a part of another; {_ONE_BY_ONE}")
    if left_out:
        note(f"{folder}: left out {listed(left_out)}")
    return samples


def _in_folder(folder: str) -> list[Sample]:
    with faults_of(folder):
        refuse_zarr(path.name for path in Path(folder).rglob("*"))
    found: list[Sample] = []
    with suppress(InputError), held_notes():  # A folder may hold nothing but tables in .txt.
        found = samples_at(folder, None, opens_archives=False)
    sure = [each for each in found if each.member or not _is_spreadsheet(each.path)]
    samples = _with_other_files(Path(folder), sure)
    if not samples:
        raise InputError(f"the folder {folder} holds no matrix file")
    if not sure:
        samples = [sample._replace(is_doubtful=False) for sample in samples]
    unpacked = (_candidates_in_archive(each.path, each.name) or [each] for each in samples)
    return sorted((sample for some in unpacked for sample in some), key=lambda each: each.name)


def _is_spreadsheet(path: str) -> bool:
    named = split_name(path)[0]
    return bool(named and named.is_spreadsheet) and not os.path.isdir(path)  # noqa: PTH112


def _run_of(sample: Sample) -> str:
    """Its place, without what tells its format."""
    path = Path(sample.path).absolute()
    path = path.parent if path.name.startswith("matrix.mtx") else path.with_name(stem_of(path.name))
    return f"{path}/{name_in_archive(sample.member)}" if sample.member else str(path)


def _refuse_cells_twice(samples: list[Sample], are_from_one_place: bool) -> None:
    runs: dict[str, list[Sample]] = {}
    for sample in samples:
        runs.setdefault(_RAW_OR_FILTERED.sub("", _run_of(sample)), []).append(sample)
    for one, other in (pair for alike in runs.values() for pair in combinations(alike, 2)):
        both = " and ".join(each.member or each.path for each in (one, other))
        if _run_of(one) != _run_of(other):
            raise InputError(
                f"{both} are the raw and the filtered matrix of one run, and hold the same cells; "
                "name only one of them"
            )
        if are_from_one_place:
            raise InputError(f"{both} may be one sample in two formats; {_ONE_BY_ONE}")


def _samples_at(text: str, member: str | None) -> list[Sample]:
    if member is not None or text == "-":
        return samples_at(text, member)
    folder = folder_format(text)
    if os.path.isdir(text) and (not folder or folder.has_samples):  # noqa: PTH112
        return _in_folder(text)
    return _candidates_in_archive(text, PurePath()) or samples_at(text, None, opens_archives=False)


def samples_to_stack(inputs: Sequence[str], member: str | None) -> list[Sample]:
    samples = []
    for text in inputs:
        found = _samples_at(text, member)
        _refuse_cells_twice(found, are_from_one_place=True)
        samples += found
    _refuse_cells_twice(samples, are_from_one_place=False)
    return samples
