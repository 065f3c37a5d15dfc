"""What `spbench convert` does with one matrix, and the options that it shares with `concat`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from spbench.core.loss import is_lossy, losses, way_to_accept
from spbench.core.notes import one_note
from spbench.files.compact_ids import require_room_for, require_room_for_ids, suggest_compacting
from spbench.files.fitting import Writing
from spbench.files.given_names import name_files
from spbench.files.graph_edits import GraphEdits, edited
from spbench.files.labels import claim_names, turned_for
from spbench.files.limits import Limits
from spbench.files.outputs import require_not_an_input, writing_outputs
from spbench.files.reading import open_stored
from spbench.files.stored import Reading, Stored
from spbench.files.writing import target_of, write_stored

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Conversion:
    reading: Reading
    writing: Writing
    edits: GraphEdits
    limits: Limits
    transpose: bool = False
    lossy: bool = False


def open_input(source: str, reading: Reading, files: ExitStack) -> Stored:
    """With its values in the wanted type already, if that is wider. Any other cast comes later."""
    wanted = reading.wanted
    stored = files.enter_context(open_stored(source, replace(reading, casts_later=True)))
    if wanted and np.can_cast(stored.batches.dtype, wanted.dtype):
        return stored.stored_as(wanted, source, way_to_accept())
    return stored


def _refuse_to_replace(sources: Sequence[str], output: Path, loss: str) -> None:
    require_not_an_input(output, sources, loss)
    if output.is_dir():
        for file in output.iterdir():
            require_not_an_input(file, [Path(source, file.name) for source in sources], loss)


def write_converted(
    sources: Sequence[str],
    open_matrix: Callable[[Reading, ExitStack], Stored],
    destination: str,
    options: Conversion,
    progress: Progress,
) -> None:
    """`open_matrix` reads the matrix from the files `sources`."""
    reading, writing, edits = options.reading, options.writing, options.edits
    target, _ = target_of(destination, writing)  # Refuses a bad output before the input is read.
    if destination != "-":
        _refuse_to_replace(name_files(reading), Path(destination), "; give another name")
        if edits.lose_something or len(sources) > 1:
            loss = " by a poorer copy" if len(sources) == 1 else ""
            _refuse_to_replace(sources, Path(destination), f"{loss}; give another name")
    inputs = [*sources, *name_files(reading)]
    require_room_for_ids(edits.ids, inputs, destination)
    if edits.permutation:
        require_room_for("--permutation", edits.permutation, inputs, destination)
    with (
        losses(options.lossy),
        one_note(),
        options.limits.applied(reading.threads, destination),
        writing_outputs(Path(destination)) as outputs,
    ):
        reading = replace(
            reading,
            wanted=None if edits.pattern else writing.type,
            narrow=not is_lossy(),
            advice=way_to_accept(),
            wants_names=bool(target.axes),
            numbers_nodes=any(edits.ids),
            numbers_sides_apart=edits.ids.are_apart,
        )
        progress(f"reading {sources[0]}" if len(sources) == 1 else "reading the inputs")
        with ExitStack() as files:
            found = open_matrix(reading, files)
            claim_names(found)
            stored = edited(
                found.transposed() if options.transpose else found, edits, writing, outputs
            )
            suggest_compacting(stored, target, writing)
            result = edits.writing_of_result(writing)
            write_stored(destination, turned_for(stored, target), result, progress, outputs)


def convert_one(source: str, destination: str, options: Conversion, progress: Progress) -> None:
    write_converted([source], partial(open_input, source), destination, options, progress)
