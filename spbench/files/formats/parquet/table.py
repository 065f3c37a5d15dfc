"""A dense table in Parquet, as pandas writes one: labels, and then a column for each sample."""

from typing import Any

import numpy as np

from spbench.files.flow.labels import Labels
from spbench.files.flow.storage import Spool
from spbench.files.flow.stored import Stored
from spbench.files.formats.edge_list.roles import names_both_nodes
from spbench.files.formats.name_tables import claim_texts
from spbench.files.formats.options import Reading
from spbench.files.formats.parquet.library import DECLARATION
from spbench.files.formats.parquet.reader import (
    UNNAMED_INDEX,
    array_of,
    cells_in,
    index_of,
    is_numeric,
    plain_type,
)
from spbench.files.formats.table import label_count, row_labels_of

_CELLS_AT_ONCE = 1 << 20


def _columns_and_label_count(schema: Any) -> tuple[list[str], int]:
    """pandas stores its index last, and it counts as first."""
    index = [name for name in index_of(schema) if isinstance(name, str)]
    names = [*index, *(name for name in schema.names if name not in index)]
    holds_text = [not is_numeric(plain_type(schema.field(name).type)) for name in names]
    if UNNAMED_INDEX.fullmatch(names[0]) and not holds_text[0] and any(holds_text):
        del names[0], holds_text[0]  # It only numbers the rows.
    return names, label_count(holds_text, names)


def is_table(schema: Any, reading: Reading) -> bool:
    """By the same rules as for a text."""
    if reading.format == "table":
        return True
    is_for_edges = reading.columns or reading.shape or reading.is_edge_list
    if is_for_edges or DECLARATION in (schema.metadata or {}) or len(set(schema.names)) < 3:
        return False
    if len(set(schema.names)) < len(schema.names) or names_both_nodes(schema.names):
        return False
    names, labels = _columns_and_label_count(schema)
    has_text = any(not is_numeric(plain_type(schema.field(name).type)) for name in names[:labels])
    return has_text and len(names) - labels >= 2


def read(file: Any, reading: Reading) -> Stored:
    names, count = _columns_and_label_count(file.schema_arrow)
    columns, spool = [list[str]() for _ in range(count)], Spool()
    for rows in file.iter_batches(max(_CELLS_AT_ONCE // len(names), 1), columns=names):
        before = len(columns[0])
        block = np.column_stack(
            [array_of(cells_in(rows, name, {}, before)) for name in names[count:]]
        )
        offsets, cols = np.nonzero(block)
        spool.append(
            (offsets + before).astype(np.int32), cols.astype(np.int32), block[offsets, cols]
        )
        columns[0] += map(str, cells_in(rows, names[0], {}, before).cells.to_pylist())
        for name, column in zip(names[1:count], columns[1:], strict=True):
            column += ("" if cell is None else str(cell) for cell in rows.column(name).to_pylist())
        claim_texts(rows.num_rows * count, "the names")
    return Stored(
        spool.batches((len(columns[0]), len(names) - count), spool.dtype),
        row_labels=row_labels_of(columns, names[:count], reading),
        col_labels=Labels(names[count:]),
    )
