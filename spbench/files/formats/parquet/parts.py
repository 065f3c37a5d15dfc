"""A folder of Parquet files that is one table, as Spark, Dask and DuckDB write it."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from spbench.files.flow.faults import FormatError, faults_of
from spbench.files.flow.stored import Outline, Stored
from spbench.files.formats.edge_list.roles import node_columns, weight_columns
from spbench.files.formats.options import Reading
from spbench.files.formats.parquet import reader
from spbench.files.io.codecs import opened

FINISHED = "_SUCCESS"
_FIRST_PARTS = "data_0.parquet", "part.0.parquet", "part-0.parquet"
_PART = re.compile(r"(data_|part[.-])\d+\.parquet")
_LOGS = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    "metadata/*.metadata.json": "an Iceberg table",
}
"""Such a table keeps the parts that it has removed, and only its log tells which those are."""


def _logged_table(folder: Path) -> str | None:
    return next((name for log, name in _LOGS.items() if any(folder.glob(log))), None)


def _parts(folder: Path) -> list[Path]:
    """Names that begin with _ or a dot are the writer's own notes. The order is that of the
    numbers in the names, since it decides how duplicates combine."""
    found = (path for path in folder.rglob("*") if path.is_file())
    visible = (
        path
        for path in found
        if not any(name[0] in "_." for name in path.relative_to(folder).parts)
    )
    return sorted(visible, key=lambda path: re.sub(r"\d+", lambda run: run[0].zfill(20), str(path)))


def _numbered_parts(folder: Path) -> list[Path]:
    """The folder's files, if all are named as DuckDB, Dask or Arrow names the parts of a table."""
    has_first = any((folder / name).exists() for name in _FIRST_PARTS) or any(folder.glob("*=*/"))
    parts = _parts(folder) if has_first else []
    return parts if all(_PART.fullmatch(part.name) for part in parts) else []


def matrix_files(folder: Path) -> list[str]:
    if _logged_table(folder):
        return [str(part.relative_to(folder)) for part in _parts(folder)]
    if folder.suffix.lower() != ".parquet" and not (folder / FINISHED).exists():
        return [str(part.relative_to(folder)) for part in _numbered_parts(folder)]
    parts = _parts(folder)
    is_parquet = folder.suffix.lower() == ".parquet" or any(
        ".parquet" in part.suffixes for part in parts
    )
    return [str(part.relative_to(folder)) for part in parts] if is_parquet else []


@contextmanager
def _opened(folder: Path, part: Path) -> Iterator[Any]:
    with (
        faults_of(str(part.relative_to(folder))),
        opened(part, is_watched=False) as source,
        reader.opened_parquet(source) as file,
    ):
        yield file


def _partition_columns(folder: Path, parts: list[Path]) -> list[str]:
    """A folder named COLUMN=VALUE stands for a column that its files lack."""
    names = (name for part in parts for name in part.relative_to(folder).parent.parts)
    return sorted({name.partition("=")[0] for name in names if "=" in name})


def _live_parts(folder: Path) -> list[Path]:
    if table := _logged_table(folder):
        raise FormatError(
            f"this is {table}, whose folder also holds the rows that were removed from it; "
            "export it as plain Parquet first"
        )
    if not (parts := _parts(folder)):
        raise FormatError("the folder is empty")
    return parts


def outline(folder: Path, reading: Reading) -> Outline:
    count, parts = 0, _live_parts(folder)
    for part in parts:
        with _opened(folder, part) as file:
            count += file.metadata.num_rows
    with opened(parts[0], is_watched=False) as source:
        return replace(reader.outline(source, reading), count=count)


def read(folder: Path, reading: Reading, files: ExitStack) -> Stored:
    parts = _live_parts(folder)
    columns = _partition_columns(folder, parts)
    with _opened(folder, parts[0]) as file:
        own = file.schema_arrow.names
        missing = [name for name in columns if name not in own]
        roles = [*node_columns(own + missing), *weight_columns(own + missing)]
        is_clear = reading.columns or (node_columns(own) and max(roles) < len(own))
        if missing and not is_clear:
            raise FormatError(
                f"the column {missing[0]!r} is only in the names of the folders, and spbench reads "
                "the columns in the files; choose among those with --columns"
            )
        edges = reader.EdgeReader(file, reading)
    for part in parts:
        with _opened(folder, part) as file:
            edges.add(file)
    stored = edges.stored()
    left_behind = (*stored.origin.left_behind, *(f"the column {name}" for name in missing))
    return stored.with_origin(left_behind=left_behind, files=tuple(map(str, parts)))
