"""A folder or an archive with matrix.mtx, features.tsv (or genes.tsv) and barcodes.tsv."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.notes import counted, note
from spbench.files.flow.faults import faults_of
from spbench.files.flow.labels import Labels
from spbench.files.flow.stored import Origin, Output, Stored
from spbench.files.flow.symmetry import expand
from spbench.files.formats import matrix_market
from spbench.files.formats.members import choose_member
from spbench.files.formats.name_tables import NameFile, read_content, read_text
from spbench.files.formats.options import Reading
from spbench.files.formats.tenx.names import (
    FEATURE_TYPES,
    FURTHER_COLUMN,
    GENE_EXPRESSION,
    GENE_IDS,
    GENE_SYMBOLS,
    Sample,
    cells_in,
    genes_in,
    is_names_file,
    sample_with,
    write_columns,
)
from spbench.files.io.codecs import compressing, decompressed, opened
from spbench.files.io.streams import Input

FILES = Sample("matrix.mtx.gz", "features.tsv.gz", "barcodes.tsv.gz")
_RANGE = re.compile(r"[^:]+:\d+-\d+")


def samples_in(folder: Path) -> dict[str, Sample]:
    """The matrices by their prefixes. Of a file and its compressed copy, the plain one counts."""
    samples: dict[str, Sample] = {}
    files = {path.name for path in folder.iterdir()}
    for name in sorted(files):
        sample = None if name.startswith(".") else sample_with(name, files)
        if sample and sample.is_surely_10x:
            prefix = name.rpartition("matrix.mtx")[0]
            samples.setdefault(prefix or "matrix", sample)
    short = {prefix.rstrip("_.-"): sample for prefix, sample in samples.items()}
    return short if len(short) == len(samples) else samples


def matrix_files(folder: Path) -> list[str]:
    return [name for sample in samples_in(folder).values() for name in sample]


def _misfit(name: str, file: NameFile, count: int, axis: str) -> InputError:
    advice = "; if the first line is a heading, remove it" if file.line_count == count + 1 else ""
    names = counted(file.line_count, "name")
    return InputError(f"{name}: it has {names}, and the matrix has {counted(count, axis)}{advice}")


def with_names(stored: Stored, sample: Sample, text_of: Callable[[str], str]) -> Stored:
    """Adds what the sample's text files say. `text_of` gives the text in a file of a name.

    Some pipelines write cells by genes under 10x's names, which the counts of names show.
    """
    with faults_of(sample.features):
        features = NameFile(text_of(sample.features), has_several_columns=True)
    with faults_of(sample.barcodes):
        barcodes = NameFile(text_of(sample.barcodes), has_several_columns=False)
    m, n = stored.batches.shape
    has_genes_in_rows = features.fits(m) and barcodes.fits(n)
    if not (has_genes_in_rows or (features.fits(n) and barcodes.fits(m))):
        if features.fits(m):
            raise _misfit(sample.barcodes, barcodes, n, "column")
        raise _misfit(sample.features, features, m, "row")
    with faults_of(sample.features):
        genes = genes_in(features.table(m if has_genes_in_rows else n))
    with faults_of(sample.barcodes):
        cells = cells_in(barcodes.table(n if has_genes_in_rows else m))
    rows, cols = (genes, cells) if has_genes_in_rows else (cells, genes)
    return replace(stored, row_labels=rows, col_labels=cols)


def with_names_that_fit(
    stored: Stored, sample: Sample, text_of: Callable[[str], str], are_wanted: bool
) -> Stored:
    """For a matrix that was asked for by itself, or in an archive."""
    try:
        return with_names(stored, sample, text_of)
    except InputError as error:
        if not sample.is_surely_10x:
            return stored
        if are_wanted:
            lose(f"the names cannot be read ({error})")
            return stored
        return stored.with_origin(left_behind=(f"the names, which cannot be read ({error})",))


def _text_in(folder: Path, name: str) -> str:
    with opened(folder / name, is_watched=False) as source:
        return read_text(source)


def with_names_beside(stored: Stored, path: Path) -> Stored:
    files: list[str] = []
    with suppress(OSError):
        files = os.listdir(path.parent)  # noqa: PTH208 (only the names are needed)
    if sample := sample_with(path.name, files):
        return with_names_that_fit(stored, sample, partial(_text_in, path.parent), are_wanted=True)
    return stored


def _chosen_sample(folder: Path, reading: Reading) -> Sample:
    samples = samples_in(folder)
    wanted = reading.member
    if wanted is not None and wanted not in samples:
        wanted = wanted.rstrip("_.-")
    return samples[choose_member(list(samples), wanted)]


def read(folder: Path, reading: Reading, files: ExitStack) -> Stored:
    sample = _chosen_sample(folder, reading)
    with faults_of(sample.matrix):
        stored = matrix_market.read(files.enter_context(opened(folder / sample.matrix)), reading)
        if reading.header_only:
            return stored
        stored = expand(stored, reading.threads)
    return replace(
        with_names(stored, sample, partial(_text_in, folder)),
        batches=stored.batches.within(partial(faults_of, sample.matrix)),
        trailer=lambda: stored.trailer()._replace(is_plain=False),  # A folder is no one file.
        origin=Origin(files=tuple(str(folder / name) for name in sample)),
    )


@contextmanager
def _created(path: Path) -> Iterator[IO[bytes]]:
    with path.open("wb") as file, compressing(file, ".gz") as stream:
        yield stream


def _write_features(stream: IO[bytes], genes: Labels) -> None:
    """Each column is needed, and scanpy keeps only the rows of the type Gene Expression."""
    if genes.annotations.keys() >= {GENE_IDS, GENE_SYMBOLS}:
        columns = genes.names, genes.annotations[GENE_IDS], genes.annotations[GENE_SYMBOLS]
        if other_count := sum(name not in others for name, *others in zip(*columns, strict=True)):
            note(f"wrote {GENE_SYMBOLS} in place of {counted(other_count, 'name')} of genes")
    types = genes.annotations.get(FEATURE_TYPES)
    if types is None:
        types = ["Peaks" if _RANGE.fullmatch(name) else GENE_EXPRESSION for name in genes.names]
        note(f"the features have no types, so took them as {' and '.join(sorted(set(types)))}")
    further = (name for name in genes.annotations if re.fullmatch(FURTHER_COLUMN, name))
    write_columns(
        stream,
        genes.annotations.get(GENE_IDS, genes.names),
        genes.annotations.get(GENE_SYMBOLS, genes.names),
        types,
        *(genes.annotations[name] for name in further),
    )


def write(folder: Path, output: Output) -> None:
    """Writes the files of Cell Ranger 3 and later, whose matrix always has values."""
    assert output.row_labels and output.col_labels
    with _created(folder / FILES.features) as stream:
        _write_features(stream, output.row_labels)
    with _created(folder / FILES.barcodes) as stream:
        write_columns(stream, output.col_labels.names)
    with _created(folder / FILES.matrix) as stream:
        # R's readMM, and so Seurat, knows no field for unsigned integers.
        matrix_market.write(stream, replace(output, pattern=False), unsigned_field="integer")


class ArchivedNames:
    """A stream cannot go back, so the files of names are kept as they pass."""

    def __init__(self, wanted: str | None) -> None:
        """If one matrix is `wanted`, the names of other samples are passed over."""
        self._contents: dict[str, bytes] = {}
        self._prefix = PurePosixPath(wanted or "").name.rpartition("matrix.mtx")[0]

    def keep(self, member: str, source: Input) -> Input:
        """Returns a stream with the content of `source`."""
        if not is_names_file(member) or self._prefix not in member:
            return source
        self._contents[member] = read_content(source)
        return Input(io.BytesIO(self._contents[member]))

    def _text_of(self, member: str) -> str:
        return read_text(decompressed(Input(io.BytesIO(self._contents[member]))))

    def added_to(self, stored: Stored, member: str, are_wanted: bool) -> Stored:
        sample = sample_with(member, self._contents)
        return with_names_that_fit(stored, sample, self._text_of, are_wanted) if sample else stored
