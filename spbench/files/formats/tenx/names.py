"""The text files that name a 10x matrix's rows and columns."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from typing import IO, NamedTuple

from spbench.files.flow.faults import FormatError
from spbench.files.flow.labels import Labels
from spbench.files.formats.name_tables import NameTable, are_numbers, plain_heading
from spbench.files.io.codecs import CODECS

GENE_IDS, GENE_SYMBOLS, FEATURE_TYPES = "gene_ids", "gene_symbols", "feature_types"
"""What scanpy calls the columns of features.tsv."""
GENE_EXPRESSION = "Gene Expression"
"""The type of a feature that is a gene."""

_COMPRESSION = f"(?:{'|'.join(map(re.escape, CODECS))})?"
_MATRIX_NAME = re.compile(rf"(?:(.*)matrix|(.*/)?[^/]*)\.mtx{_COMPRESSION}")
_NAMES_NAME = re.compile(rf".*(?:(?:features|genes|barcodes)\.tsv|peaks\.bed){_COMPRESSION}")
_TYPES_OF_FEATURES = re.compile(r"\w+ Expression|.* Capture|Peaks|Custom")
_GENE_HEADINGS = {
    GENE_IDS: re.compile("(ensembl)?(gene|feature)?ids?|ensembl"),
    GENE_SYMBOLS: re.compile("(gene|feature)?(short)?(name|symbol)s?"),
    FEATURE_TYPES: re.compile("(feature)?types?"),
}
FURTHER_COLUMN = r"column_\d+"
"""What a column is called that has neither a heading nor a known meaning."""
GENE_ANNOTATIONS = "|".join((GENE_IDS, GENE_SYMBOLS, FEATURE_TYPES, FURTHER_COLUMN))


class Sample(NamedTuple):
    """The names of the three files of one matrix."""

    matrix: str
    features: str
    barcodes: str

    @property
    def is_surely_10x(self) -> bool:
        return "matrix.mtx" in self.matrix


def is_names_file(name: str) -> bool:
    return bool(_NAMES_NAME.fullmatch(name))


def sample_with(matrix: str, files: Collection[str]) -> Sample | None:
    """Finds the files that have the prefix of this matrix, as GSM123_barcodes.tsv.gz has. A matrix
    of another name, such as spliced.mtx, goes with those of its folder that have none."""
    match = _MATRIX_NAME.fullmatch(matrix)
    if not match:
        return None

    def present(*stems: str) -> str | None:
        names = (
            f"{match[1] or match[2] or ''}{stem}{codec}"
            for stem in stems
            for codec in ("", *CODECS)
        )
        return next((name for name in names if name in files), None)

    features, barcodes = present("features.tsv", "genes.tsv", "peaks.bed"), present("barcodes.tsv")
    return Sample(matrix, features, barcodes) if features and barcodes else None


def _places_of_gene_columns(table: NameTable) -> dict[str, int]:
    """Headings say which column is which. Without them, the order is id, name and type."""
    words = [plain_heading(heading) for heading in table.headings]
    places = {
        role: k
        for role, pattern in _GENE_HEADINGS.items()
        for k, word in reversed(list(enumerate(words)))
        if pattern.fullmatch(word)
    }
    if places:
        if 0 not in places.values():  # pandas writes the index first, which is one of these two.
            places.setdefault(GENE_IDS if GENE_SYMBOLS in places else GENE_SYMBOLS, 0)
        return places
    if any(GENE_EXPRESSION in column for column in table.columns[:2]):
        raise FormatError("its columns must be the id, the name and the type, in that order")
    has_types = len(table.columns) > 2 and (not words or GENE_EXPRESSION in table.columns[2])
    roles = [GENE_IDS, GENE_SYMBOLS, FEATURE_TYPES] if has_types else [GENE_IDS, GENE_SYMBOLS]
    return {role: k for k, role in enumerate(roles)} if table.columns[1:] else {GENE_SYMBOLS: 0}


def _are_ranges(columns: list[list[str]]) -> bool:
    """Whether the first three columns are a chromosome, a start and an end."""
    return len(columns) > 2 and all(map(are_numbers, columns[1:3]))


def genes_in(table: NameTable) -> Labels:
    columns = table.columns
    has_types_third = len(columns) > 2 and any(map(_TYPES_OF_FEATURES.fullmatch, set(columns[2])))
    if not (_are_ranges(columns) or has_types_third):
        table = table.without_row_numbers()
    if _are_ranges(table.columns):
        names = [
            f"{name}:{start}-{end}" for name, start, end in zip(*table.columns[:3], strict=True)
        ]
        return Labels(names, "genes", table.further(range(3)))
    places = _places_of_gene_columns(table)
    known = {role: table.columns[k] for role, k in places.items()}
    names = known.pop(GENE_SYMBOLS) if GENE_SYMBOLS in known else known[GENE_IDS]
    return Labels(names, "genes", known | table.further(places.values()))


def cells_in(table: NameTable) -> Labels:
    table = table.without_row_numbers()
    if table.columns[1:] and are_numbers(table.columns[0]):
        raise FormatError("its first column holds numbers; expected the barcodes there")
    return Labels(table.columns[0], "cells", table.further([0]))


def write_columns(stream: IO[bytes], *columns: Sequence[str]) -> None:
    for column in columns:
        if re.search("[\t\n\r]", "".join(column)):
            name = next(name for name in column if re.search("[\t\n\r]", name))
            raise FormatError(f"the name {name!r} holds a tab or a line break")
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(zip(*columns, strict=True))
    stream.write(text.getvalue().encode(errors="surrogateescape"))


def id_heading(headings: Iterable[str]) -> str | None:
    """That of the column with the genes' ids, if there is one."""
    known = {heading.lower(): heading for heading in headings}
    return known.get(GENE_IDS) or known.get("gene_id")
