"""What `spbench convert` does."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from spbench.core.casts import store_as
from spbench.core.loss import is_lossy, way_to_accept
from spbench.core.types import ValueType
from spbench.files.compact_ids import require_room_for_ids, suggest_compacting
from spbench.files.fitting import Writing
from spbench.files.graph_edits import GraphEdits, edited
from spbench.files.labels import turned_for
from spbench.files.outputs import Outputs, require_not_an_input, writing_outputs
from spbench.files.reading import read_stored
from spbench.files.stored import Reading, Stored
from spbench.files.writing import target_of, write_stored

_COPIES = 2.5
"""Converting holds the input, its sorted copy and the sort's work space."""


def _read_input(source: str, reading: Reading, transpose: bool) -> Stored:
    stored = read_stored(source, reading)
    if transpose:
        stored = stored.transposed()
    values, wanted = stored.tuples.values, reading.wanted
    # A lossy cast waits until duplicates have been merged in the file's own type.
    if wanted and (reading.narrow or np.can_cast(values.dtype, wanted.dtype)):
        return stored.with_values(store_as(values, wanted, source, way_to_accept()))
    return stored


def _refuse_to_replace(source: str, output: Path) -> None:
    loss = " by a poorer copy; give another name"
    require_not_an_input(output, [source], loss)
    if output.is_dir():
        for file in output.iterdir():
            require_not_an_input(file, [Path(source, file.name)], loss)


def convert(
    source: str,
    destination: str,
    value_type: ValueType | None,
    transpose: bool,
    reading: Reading,
    writing: Writing,
    edits: GraphEdits,
    progress: Callable[[str], None] = lambda _: None,
) -> None:
    target, _ = target_of(destination, writing)  # Refuses a bad output before the input is read.
    if edits.lose_something and destination != "-":
        _refuse_to_replace(source, Path(destination))
    reading = replace(
        reading,
        wanted=None if edits.pattern else value_type,
        narrow=not is_lossy(),
        advice=way_to_accept(),
        wants_names=bool(target.axes),
        copies=2 * _COPIES if edits.symmetrize else _COPIES,
        numbers_nodes=edits.ids_file is not None,
    )
    writing = replace(writing, type=value_type)

    if edits.ids_file:
        require_room_for_ids(edits.ids_file, source, destination)

    def matrix(outputs: Outputs) -> Stored:
        stored = edited(_read_input(source, reading, transpose), edits, writing, outputs)
        suggest_compacting(stored, target, writing)
        return turned_for(stored, target)

    with writing_outputs(Path(destination)) as outputs:
        progress(f"reading {source}")
        result = edits.writing_of_result(writing)
        write_stored(destination, matrix(outputs), result, progress, outputs)
