"""Edge lists in Parquet, through pyarrow."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from json import JSONDecodeError
from typing import IO, Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.machine import require_memory
from spbench.core.matrix import LARGEST_SIZE, Coo, choose_widths
from spbench.core.notes import counted, held_notes
from spbench.core.ordering import blocks
from spbench.core.types import TYPES, Array
from spbench.files.formats.edge_list.columns import choose_among
from spbench.files.formats.edge_list.roles import are_different_things, node_columns
from spbench.files.formats.edge_list.statements import Statements, declaration_of
from spbench.files.formats.edge_list.writer import headings_of
from spbench.files.nodes import Nodes, Numbered
from spbench.files.stored import FormatError, Outline, Output, Reading, Stored
from spbench.files.streams import Input
from spbench.files.text.faults import NEEDS_COMPACTING, shown

"""The fifth byte begins a Thrift structure, and tells the file from a text."""
_DECLARATION, _COMMENTS = b"spbench", b"spbench comments"
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_BYTES_PER_EDGE = 24
_ROW_GROUP = 1 << 20


def load_extra() -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            "Parquet needs pyarrow; install spbench with its parquet extra: "
            "pip install '.[parquet]'"
        ) from None
    return pyarrow


def _is_number(arrow_type: Any) -> bool:
    types = load_extra().types
    tests = types.is_integer, types.is_floating, types.is_boolean, types.is_decimal
    return any(test(arrow_type) for test in tests)


def _plain_type(arrow_type: Any) -> Any:
    """The type of the values, where the column is categorical."""
    return arrow_type.value_type if load_extra().types.is_dictionary(arrow_type) else arrow_type


def _index_of(schema: Any) -> list[Any]:
    """Each level of a pandas index is a column's name, or describes a range that is not stored."""
    return list((schema.pandas_metadata or {}).get("index_columns", []))


def _ranges(schema: Any) -> dict[str, range]:
    levels = (level for level in _index_of(schema) if isinstance(level, dict) and level["name"])
    return {
        str(level["name"]): range(level["start"], level["stop"], level["step"]) for level in levels
    }


def _column_names(schema: Any) -> list[str]:
    """An index that has no name does not count, whatever pandas or Dask calls its column."""
    names = [name for name in schema.names if not _UNNAMED_INDEX.fullmatch(name)]
    return names + [name for name in _ranges(schema) if name not in names]


def _chosen_names(schema: Any, reading: Reading, stated: Statements) -> list[str]:
    names = _column_names(schema)
    if len(names) < 2:
        raise FormatError(f"an edge list has at least 2 columns, and this has {len(names)}")
    is_own = stated.type and len(names) < 4 and node_columns(names) in ([], [0, 1])
    if is_own and not reading.columns:
        return names
    texts = {field.name for field in schema if not _is_number(_plain_type(field.type))}
    index_count = sum(name in _index_of(schema) or name not in schema.names for name in names)
    holds_numbers = [name not in texts for name in names]
    return [names[k] for k in choose_among(names, holds_numbers, index_count, reading.columns)]


def _read_table(file: Any, names: list[str], reading: Reading) -> Any:
    schema = file.schema_arrow
    stored = [name for name in names if name in schema.names]
    table = file.read(stored, use_threads=reading.threads != 1)
    for name, ids in _ranges(schema).items():
        if name in names and name not in stored:
            if len(ids) != table.num_rows:
                raise FormatError(f"the index {shown(name)} does not have an item for each row")
            table = table.append_column(name, [np.arange(ids.start, ids.stop, ids.step)])
    return table


def _column(table: Any, name: str) -> Any:
    column = table.column(name)
    if column.null_count:
        row = column.is_null().index(True).as_py() + 1
        raise FormatError(f"row {row} has no value in the column {shown(name)}")
    return column.cast(_plain_type(column.type))


def _array_of(column: Any, name: str) -> Array:
    pyarrow = load_extra()
    if not _is_number(column.type):
        raise FormatError(f"the column {shown(name)} holds {column.type}, and not numbers")
    if pyarrow.types.is_decimal(column.type):
        # pyarrow rounds correctly only from text.
        wanted = pyarrow.float64() if column.type.scale > 0 else pyarrow.int64()
        column = column.cast(pyarrow.string()).cast(wanted)
    array: Array = column.to_numpy()
    return array.astype(np.float32) if array.dtype == np.float16 else array


def _refuse_first(is_faulty: Array, ids: Array, name: str, cause: str) -> None:
    if is_faulty.any():
        k = int(is_faulty.argmax())
        raise FormatError(f"row {k + 1} has {ids[k]} in the column {shown(name)}, which {cause}")


def _integers_of(column: Any, name: str) -> Array:
    ids = _array_of(column, name)
    if ids.dtype.kind == "f":
        is_exact = (ids == np.floor(ids)) & (np.abs(ids) <= 2.0 ** (np.finfo(ids.dtype).nmant + 1))
        _refuse_first(~is_exact, ids, name, f"is no whole number that {ids.dtype} holds exactly")
    return ids if ids.dtype.kind in "iu" else ids.astype(np.int64)


def _numbered(columns: Sequence[Any], names: Sequence[str], nodes: Nodes) -> Numbered:
    pyarrow = load_extra()
    if all(_is_number(column.type) for column in columns):
        rows, cols = map(_integers_of, columns, names)
        is_signed = min(int(rows.min(initial=0)), int(cols.min(initial=0))) < 0
        if not is_signed or max(int(rows.max()), int(cols.max())) < 2**63:
            nodes.add_integers(rows, cols)
            return nodes.numbered(lambda found: found.keys.view("i8" if is_signed else "u8"))
    pieces = [piece for column in columns for piece in column.cast("large_string").chunks]
    encoded = pyarrow.chunked_array(pieces, "large_string").combine_chunks().dictionary_encode()
    nodes.add_integers(*np.split(encoded.indices.to_numpy(), 2))
    return nodes.numbered(lambda found: encoded.dictionary.take(found.keys).to_pylist())


def _indices(column: Any, name: str, base: int, size: int) -> Array:
    if not _is_number(column.type):
        cause = f"the column {shown(name)} holds {column.type}, and nodes must be numbers"
        raise FormatError(f"{cause}; {NEEDS_COMPACTING}")
    ids = _integers_of(column, name)
    cause = f"is outside {base}..{size - 1 + base}"
    advice = f"; {NEEDS_COMPACTING}" if size == LARGEST_SIZE else ""
    _refuse_first((ids < base) | (ids >= size + base), ids, name, cause + advice)
    return ids - base if base else ids


def _tuples(
    table: Any, names: list[str], values: Array, stated: Statements, reading: Reading
) -> Coo:
    shape = stated.known_shape(reading)
    base, sizes = stated.first_index(reading), shape or (LARGEST_SIZE, LARGEST_SIZE)
    rows, cols = (
        _indices(_column(table, name), name, base, size)
        for name, size in zip(names, sizes, strict=False)
    )
    if not shape:
        m, n = (int(ids.max()) + 1 if len(ids) else 0 for ids in (rows, cols))
        shape = (m, n) if stated.bipartite else (max(m, n), max(m, n))
    index = choose_widths(shape, 0, base=1).index_dtype
    tuples = Coo(shape, rows.astype(index), cols.astype(index), values)
    stated.note_guesses(reading, tuples)
    return tuples


@contextmanager
def _opened(source: Input) -> Iterator[Any]:
    pyarrow = load_extra()
    try:
        yield pyarrow.parquet.ParquetFile(source.whole(), page_checksum_verification=True)
    except (pyarrow.ArrowException, OSError, KeyError, UnicodeError, JSONDecodeError) as error:
        raise FormatError(f"cannot read it as Parquet: {str(error).strip()}") from None


def _metadata(file: Any, key: bytes) -> str:
    content: bytes = (file.schema_arrow.metadata or {}).get(key, b"")
    return content.decode(errors="surrogateescape")


def _statements(file: Any) -> Statements:
    stated = Statements()
    stated.take(_metadata(file, _DECLARATION), 1)
    return stated


def _read(file: Any, names: list[str], reading: Reading) -> Stored:
    stated = _statements(file)
    comments = tuple(_metadata(file, _COMMENTS).splitlines())
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    count = sum(group.num_rows for group in groups)
    require_memory(int(count * _BYTES_PER_EDGE * reading.copies), f"its {count:,} edges")
    table = _read_table(file, names, reading)
    stated.bipartite = are_different_things(names[:2])
    pattern = len(names) == 2
    if pattern:
        values = np.ones(table.num_rows, reading.type_for(stated.type or TYPES["fp64"]).dtype)
    else:
        values = np.array(_array_of(_column(table, names[2]), names[2]))
    if not stated.allows_any_nodes(reading):
        tuples = _tuples(table, names, values, stated, reading)
        first_id = stated.first_index(reading)
        return Stored(
            tuples,
            pattern=pattern,
            comments=comments,
            first_id=first_id,
            bipartite=stated.bipartite,
        )
    columns = [_column(table, name) for name in names[:2]]
    numbered = _numbered(columns, names, Nodes(stated.is_bipartite(reading), reading.threads))
    return numbered.stored(values, reading.shape, pattern, comments)


def _left_behind(schema: Any, used: int) -> tuple[str, ...]:
    unread_count = len(_column_names(schema)) - used
    return (counted(unread_count, "further column"),) if unread_count > 0 else ()


def read(source: Input, reading: Reading) -> Stored:
    with _opened(source) as file:
        names = _chosen_names(file.schema_arrow, reading, _statements(file))
        left_behind = _left_behind(file.schema_arrow, len(names))
        return replace(_read(file, names, reading), left_behind=left_behind, headings=tuple(names))


def outline(source: Input, reading: Reading) -> Outline:
    with _opened(source) as file:
        stated, used = _statements(file), 0
        with suppress(FormatError), held_notes():
            used = len(_chosen_names(file.schema_arrow, reading, stated))
        found = Outline(stated.shape, file.metadata.num_rows, stated.type, pattern=stated.pattern)
        return replace(found, left_behind=_left_behind(file.schema_arrow, used))


def write(stream: IO[bytes], output: Output) -> None:
    pyarrow, matrix = load_extra(), output.matrix
    assert isinstance(matrix, Coo)
    columns = dict(
        zip(headings_of(output), (matrix.rows, matrix.cols, matrix.values), strict=False)
    )
    metadata = {_DECLARATION: declaration_of(matrix, output.pattern).encode()}
    if output.comments:
        metadata[_COMMENTS] = "\n".join(output.comments).encode(errors="surrogateescape")
    table = pyarrow.table(columns, metadata=metadata)
    options = {"compression": "zstd" if output.compress else "snappy", "write_page_checksum": True}
    with pyarrow.parquet.ParquetWriter(stream, table.schema, **options) as writer:
        for block in blocks(matrix.count, _ROW_GROUP):  # Python sees Ctrl-C between two groups.
            writer.write_table(table[block])
