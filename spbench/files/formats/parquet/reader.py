"""Reads the edges of a Parquet file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from json import JSONDecodeError
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from spbench.core.budget import budget
from spbench.core.matrix import LARGEST_SIZE
from spbench.core.notes import counted, held_notes
from spbench.core.types import TYPES, Array
from spbench.files.flow.faults import FormatError
from spbench.files.flow.stored import Outline, Stored
from spbench.files.formats.edge_list.columns import choose_among
from spbench.files.formats.edge_list.edges import Edges
from spbench.files.formats.edge_list.roles import (
    are_different_things,
    names_both_nodes,
    node_columns,
)
from spbench.files.formats.edge_list.statements import Statements
from spbench.files.formats.nodes import Ids, Names, Nodes
from spbench.files.formats.options import Reading
from spbench.files.formats.parquet.library import COMMENTS, DECLARATION, load_extra
from spbench.files.formats.text.numbers import NEEDS_COMPACTING, shown
from spbench.files.io.streams import Input
from spbench.kernels.cpu.numbering import Numbering

UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_READ_ROWS, _READ_BYTES = 1 << 18, 1 << 20
_BYTES_PER_TEXT = 160


def is_numeric(arrow_type: Any) -> bool:
    types = load_extra().types
    tests = types.is_integer, types.is_floating, types.is_boolean, types.is_decimal
    return any(test(arrow_type) for test in tests)


def plain_type(arrow_type: Any) -> Any:
    """The type of the values, where the column is categorical."""
    return arrow_type.value_type if load_extra().types.is_dictionary(arrow_type) else arrow_type


def index_of(schema: Any) -> list[Any]:
    """Each level of a pandas index is a column's name, or describes a range that is not stored."""
    return list((schema.pandas_metadata or {}).get("index_columns", []))


def ranges_of(schema: Any) -> dict[str, range]:
    levels = (level for level in index_of(schema) if isinstance(level, dict) and level["name"])
    return {
        str(level["name"]): range(level["start"], level["stop"], level["step"]) for level in levels
    }


def column_names(schema: Any) -> list[str]:
    """An index that has no name does not count, whatever pandas or Dask calls its column."""
    names = [name for name in schema.names if not UNNAMED_INDEX.fullmatch(name)]
    return names + [name for name in ranges_of(schema) if name not in names]


def _has_index_of_ids(file: Any) -> bool:
    """Whether pandas has stored an index without a name, which starts with neither 0 nor 1."""
    unnamed = [name for name in file.schema_arrow.names if name.startswith("__index_level_")]
    top = next(file.iter_batches(1, columns=unnamed[:1]), None) if unnamed else None
    return top is not None and top.column(0)[0].as_py() not in (0, 1)


def _chosen_names(file: Any, reading: Reading, stated: Statements) -> list[str]:
    schema = file.schema_arrow
    names = column_names(schema)
    if len(names) < 2:
        raise FormatError(f"an edge list has at least 2 columns, and this has {len(names)}")
    is_own = stated.type and len(names) < 4 and node_columns(names) in ([], [0, 1])
    if is_own and not reading.columns:
        return names
    columns = [name for name in names if name in schema.names and name not in index_of(schema)]
    if names_both_nodes(columns) and not reading.columns:
        names = columns  # A named index beside them is no weight.
    elif not reading.columns and _has_index_of_ids(file):
        raise FormatError(
            "its rows have an index that does not count them, so this may be a dense table; give "
            f"--input-format table, or for an edge list --columns {','.join(names[:3])}"
        )
    texts = {field.name for field in schema if not is_numeric(plain_type(field.type))}
    index_count = sum(name in index_of(schema) or name not in schema.names for name in names)
    holds_numbers = [name not in texts for name in names]
    return [names[k] for k in choose_among(names, holds_numbers, index_count, reading.columns)]


class _Cells(NamedTuple):
    """Some rows of a column."""

    name: str
    cells: Any
    before: int
    """How many rows of the file precede them."""

    def refuse_first(self, is_faulty: Array, ids: Array, cause: str) -> None:
        if is_faulty.any():
            k = int(is_faulty.argmax())
            place = f"row {self.before + k + 1} has {ids[k]} in the column {shown(self.name)}"
            raise FormatError(f"{place}, which {cause}")


def cells_in(table: Any, name: str, ranges: dict[str, range], before: int) -> _Cells:
    if name not in table.schema.names:
        ids = ranges[name][before : before + table.num_rows]
        return _Cells(name, load_extra().array(np.arange(ids.start, ids.stop, ids.step)), before)
    cells = table.column(name)
    if cells.null_count:
        row = before + cells.is_null().index(True).as_py() + 1
        raise FormatError(f"row {row} has no value in the column {shown(name)}")
    is_plain = cells.type == plain_type(cells.type)
    return _Cells(name, cells if is_plain else cells.cast(plain_type(cells.type)), before)


def _tables(file: Any, names: list[str], reading: Reading) -> Iterator[list[_Cells]]:
    """The chosen columns, some rows at a time. A file of no rows still shows their types."""
    schema, ranges, before = file.schema_arrow, ranges_of(file.schema_arrow), 0
    stored = [name for name in names if name in schema.names]
    for name in set(names) - set(stored):
        if len(ranges[name]) != file.metadata.num_rows:
            raise FormatError(f"the index {shown(name)} does not have an item for each row")
    tables = file.iter_batches(_READ_ROWS, columns=stored, use_threads=reading.threads != 1)
    if not file.metadata.num_rows:
        tables = [load_extra().RecordBatch.from_pylist([], schema)]
    for table in tables:
        yield [cells_in(table, name, ranges, before) for name in names]
        before += table.num_rows


def array_of(part: _Cells) -> Array:
    pyarrow, (name, column, _) = load_extra(), part
    if not is_numeric(column.type):
        raise FormatError(f"the column {shown(name)} holds {column.type}, and not numbers")
    if pyarrow.types.is_decimal(column.type):
        # pyarrow rounds correctly only from text.
        wanted = pyarrow.float64() if column.type.scale > 0 else pyarrow.int64()
        column = column.cast(pyarrow.string()).cast(wanted)
    # `to_numpy` would import pandas, which takes longer than reading millions of rows.
    is_bool = pyarrow.types.is_boolean(column.type)
    array = np.from_dlpack(column.cast("uint8")).view(bool) if is_bool else np.from_dlpack(column)
    return array.astype(np.float32) if array.dtype == np.float16 else array


def _integers_of(column: _Cells) -> Array:
    ids = array_of(column)
    if ids.dtype.kind == "f":
        is_exact = (ids == np.floor(ids)) & (np.abs(ids) <= 2.0 ** (np.finfo(ids.dtype).nmant + 1))
        column.refuse_first(~is_exact, ids, f"is no whole number that {ids.dtype} holds exactly")
    return ids if ids.dtype.kind in "iu" else ids.astype(np.int64)


def _indices(column: _Cells, base: int, size: int) -> Array:
    if not is_numeric(column.cells.type):
        cause = (
            f"the column {shown(column.name)} holds {column.cells.type}, and nodes must be numbers"
        )
        raise FormatError(f"{cause}; {NEEDS_COMPACTING}")
    ids = _integers_of(column)
    if len(ids) and not base <= int(ids.min()) <= int(ids.max()) < size + base:
        advice = f"; {NEEDS_COMPACTING}" if size == LARGEST_SIZE else ""
        cause = f"is outside {base}..{size - 1 + base}{advice}"
        column.refuse_first((ids < base) | (ids >= size + base), ids, cause)
    return ids - base if base else ids


def _distinct_texts(cells: Any) -> tuple[list[str], Array]:
    """The distinct ids of a column as text, and the place of each cell among them.

    Sixteen fixed bytes are a UUID. Other bytes are written in hexadecimal, unless they are text.
    """
    pyarrow, cells = load_extra(), getattr(cells, "storage", cells)
    types = pyarrow.types
    is_fixed = types.is_fixed_size_binary(cells.type)
    is_binary = is_fixed or types.is_binary(cells.type) or types.is_large_binary(cells.type)
    encoded = (cells if is_binary else cells.cast("large_string")).dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    if is_fixed and cells.type.byte_width == 16:
        texts = [str(UUID(bytes=id_)) for id_ in texts]
    elif is_binary:
        texts = list(map(_text_of_bytes, texts))
    return texts, encoded.indices.to_numpy()


def _text_of_bytes(id_: bytes) -> str:
    """Text that begins with 0x is written in hexadecimal too, so that no two ids become one."""
    with suppress(UnicodeDecodeError):
        if (text := id_.decode()).isprintable() and not text.startswith("0x"):
            return text
    return f"0x{id_.hex()}"


class _AnyNodes:
    """Numbers the nodes of columns that hold integers of any size, or texts."""

    def __init__(self, types: list[Any], bipartite: bool) -> None:
        self.nodes = Nodes(bipartite)
        is_wide = [arrow_type == load_extra().uint64() for arrow_type in types]
        self._key_type = "u8" if all(is_wide) else "i8"
        # No integer type holds both uint64 and negative numbers, but their texts do.
        self._are_texts = not all(map(is_numeric, types)) or any(is_wide) != all(is_wide)
        self._holds_names = [not is_numeric(arrow_type) for arrow_type in types]
        self._keys_of_texts: dict[str, int] = {}

    def _keys(self, column: _Cells) -> Array:
        if not self._are_texts:
            return _integers_of(column)
        (texts, places), known = _distinct_texts(column.cells), self._keys_of_texts
        keys = [known.setdefault(text, len(known)) for text in texts]
        budget().claim(len(known) * _BYTES_PER_TEXT, "the names of the nodes")
        return np.asarray(np.array(keys, np.int64)[places])

    def add(self, rows: _Cells, cols: _Cells, values: Array) -> None:
        self.nodes.add_integers(self._keys(rows), self._keys(cols), values)

    def ids_of(self, numbering: Numbering) -> Ids:
        if not self._are_texts:
            return numbering.keys.view(self._key_type)
        texts = list(self._keys_of_texts)
        found = [texts[key] for key in numbering.keys.tolist()]
        return (
            Names(found)
            if any(self._holds_names[side] for side in self.nodes.sides_of(numbering))
            else found
        )


@contextmanager
def opened_parquet(source: Input) -> Iterator[Any]:
    pyarrow = load_extra()
    try:
        options = {"buffer_size": _READ_BYTES, "pre_buffer": False}
        yield pyarrow.parquet.ParquetFile(
            source.whole(), page_checksum_verification=True, **options
        )
    except (pyarrow.ArrowException, OSError, KeyError, UnicodeError, JSONDecodeError) as error:
        raise FormatError(f"cannot read it as Parquet: {str(error).strip()}") from None


def _metadata(file: Any, key: bytes) -> str:
    content: bytes = (file.schema_arrow.metadata or {}).get(key, b"")
    return content.decode(errors="surrogateescape")


def _statements(file: Any) -> Statements:
    stated = Statements()
    stated.take(_metadata(file, DECLARATION), 1)
    return stated


class EdgeReader:
    """Gathers the edges of one file, or of several that have the columns of the first."""

    def __init__(self, first: Any, reading: Reading) -> None:
        self._reading, self._schema, self._stated = reading, first.schema_arrow, _statements(first)
        self._comments = tuple(_metadata(first, COMMENTS).splitlines())
        self._names = _chosen_names(first, reading, self._stated)
        self._stated.bipartite = are_different_things(self._names[:2])
        self._edges, self._any_nodes = Edges(), None
        if self._stated.allows_any_nodes(reading):
            types = self._types_in(self._schema)[:2]
            self._any_nodes = _AnyNodes(types, self._stated.is_bipartite(reading))

    def _types_in(self, schema: Any) -> list[Any]:
        found = {field.name: plain_type(field.type) for field in schema}
        found = dict.fromkeys(ranges_of(schema), load_extra().int64()) | found
        return [found.get(name) for name in self._names]

    def add(self, file: Any) -> None:
        stated, reading = self._stated, self._reading
        is_alike = self._types_in(file.schema_arrow) == self._types_in(self._schema)
        if not is_alike or _statements(file).shape != stated.shape:
            raise FormatError("its columns, their types or its shape differ from the first part's")
        m, n = stated.known_shape(reading) or (LARGEST_SIZE, LARGEST_SIZE)
        base = stated.first_index(reading)
        for rows, cols, *weights in _tables(file, self._names, reading):
            values = np.array(array_of(weights[0])) if weights else np.ones(len(rows.cells), bool)
            if self._any_nodes:
                self._any_nodes.add(rows, cols, values)
            else:
                self._edges.add(_indices(rows, base, m), _indices(cols, base, n), values)
            self._dtype = values.dtype

    def stored(self) -> Stored:
        stated, reading, pattern = self._stated, self._reading, len(self._names) == 2
        dtype = reading.type_for(stated.type or TYPES["fp64"]).dtype if pattern else self._dtype
        if self._any_nodes:
            numbered = self._any_nodes.nodes.numbered(self._any_nodes.ids_of, dtype)
            stored = numbered.stored(reading.shape, pattern, self._comments)
        else:
            batches = self._edges.matrix(stated, reading, dtype)
            stored = Stored(batches, pattern=pattern, comments=self._comments)
        ids = stored.ids._replace(first=stated.first_index(reading), bipartite=stated.bipartite)
        left_behind = _left_behind(self._schema, len(self._names))
        return replace(stored, ids=ids).with_origin(
            left_behind=left_behind, headings=tuple(self._names)
        )


def _left_behind(schema: Any, used: int) -> tuple[str, ...]:
    unread_count = len(column_names(schema)) - used
    return (counted(unread_count, "further column"),) if unread_count > 0 else ()


def outline(source: Input, reading: Reading) -> Outline:
    with opened_parquet(source) as file:
        stated, used = _statements(file), 0
        with suppress(FormatError), held_notes():
            used = len(_chosen_names(file, reading, stated))
        found = Outline(stated.shape, file.metadata.num_rows, stated.type, pattern=stated.pattern)
        return replace(found, left_behind=_left_behind(file.schema_arrow, used))
