"""Matrix Market files."""

from dataclasses import replace

import numpy as np

from spbench.core.matrix import Coo
from spbench.core.types import Array
from spbench.files.formats.matrix_market.header import Header, read_header
from spbench.files.formats.matrix_market.writer import write
from spbench.files.stored import Reading, Stored
from spbench.files.streams import Input
from spbench.files.symmetry import expand
from spbench.files.text.promised import Promised

__all__ = ["read", "write"]


def _array_tuples(header: Header, values: Array) -> tuple[Coo, Array]:
    """The array format goes column by column, down the lower triangle if there is symmetry. Its
    zeros are no entries. Also gives each tuple's place among the values."""
    places, m = np.flatnonzero(values), header.shape[0]
    if header.symmetry == "general":
        cols, rows = np.divmod(places, max(m, 1))
    else:
        gap = header.symmetry == "skew-symmetric"
        ends = np.cumsum(np.arange(m - gap, 0, -1))
        cols = np.searchsorted(ends, places, "right")
        rows = m - (ends[cols] - places)
    tuples = Coo(header.shape, rows, cols, values[places].astype(header.type.dtype, copy=False))
    return tuples.reindexed(np.dtype(f"i{header.grammar.index_bytes}"), 0), places


def read(source: Input, reading: Reading) -> Stored:
    header = read_header(source, reading)
    grammar, count, of = header.grammar, header.count, header.type.dtype
    spare = 2 if grammar.sizes and header.symmetry != "general" else 1
    body = Promised(source, grammar, count, reading, spare)
    comments, plain = (
        (*header.comments, *body.chunks.comments),
        header.plain and not body.chunks.unusual,
    )
    if not grammar.sizes:
        tuples, places = _array_tuples(header, body.columns[0])
        stored = Stored(tuples, header.symmetry, comments=comments)
        return expand(stored, None, lambda k: body.line_of(int(places[k])))
    rows = body.columns[0]
    cols = body.columns[1] if len(grammar.sizes) == 2 else np.zeros_like(rows)
    values = body.columns[-1].astype(of, copy=False) if grammar.numbers else np.ones(len(rows), of)
    stored = Stored(Coo(header.shape, rows, cols, values), header.symmetry, comments=comments)
    return expand(replace(stored, pattern=not grammar.numbers, plain=plain), count, body.line_of)
