"""The last two steps of a file's way: arranging a matrix for its output, and writing it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spbench.core.budget import on_threads
from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.files.flow.batches import batches_of
from spbench.files.flow.faults import FormatError
from spbench.files.flow.restart import retried
from spbench.files.flow.stored import FilePath, Output, Stored
from spbench.files.io.codecs import compressing
from spbench.files.write.arranging import Arranged, Writing
from spbench.files.write.outputs import Outputs, writing_outputs
from spbench.files.write.rest import account_for_rest, replaced_input
from spbench.files.write.target import Target, checked_target
from spbench.kernels.compiler.library import default_threads


@contextmanager
def _faults_of_writing(target: Target) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise InputError(f"cannot write {target.name}: {error}") from None


def arranged_for(target: Target, stored: Stored, writing: Writing) -> Arranged:
    """Refuses to lose what the input holds, or what the output would replace."""
    chosen = target.format
    with _faults_of_writing(target):
        if chosen.has("require_room"):
            chosen.code.require_room(stored.batches.shape)
        if chosen.has("fit_labels"):
            stored = chosen.code.fit_labels(stored)
        replaces_input = replaced_input(stored, target) is not None
        stored, rest = account_for_rest(stored, target, writing.with_names)
        return Arranged(stored, chosen, replace(writing, replaces_input=replaces_input), rest)


def _opened(target: Target, outputs: Outputs) -> AbstractContextManager[Any]:
    if target.format.files:
        return outputs.folder(Path(target.name), target.format.files)
    if target.name == "-":
        return nullcontext(sys.stdout.buffer)
    return outputs.file(Path(target.name))


def _write_into(place: Any, target: Target, output: Output) -> None:
    """`place` is a folder or an open file."""
    is_plain_file = target.is_draft and not target.codec
    layers = {name: layer.watched() for name, layer in output.layers.items()}
    output = replace(
        output, matrix=output.matrix.watched(), layers=layers, is_plain_file=is_plain_file
    )
    with compressing(place, target.codec) as stream:
        target.format.code.write(stream, output)


def _write_anew(place: Any, target: Target, matrix: Arranged) -> None:
    # A child process may have moved the position of the file.
    if not target.format.files and place.seek(0, os.SEEK_END):
        place.truncate(place.seek(0))
    _write_into(place, target, matrix.streamed())


def write(
    target: Target, matrix: Arranged, outputs: Outputs, progress: Callable[[str], None]
) -> None:
    """Every matrix file is written here, as one of `outputs`."""
    is_one_pass = not (target.format.several_passes or matrix.writing.compress)
    with _faults_of_writing(target):
        if target.is_draft and is_one_pass:
            progress(f"writing {target.name}")
            with _opened(target, outputs) as place:
                retried(partial(_write_anew, place, target, matrix))
            return
        progress("sorting")
        output = matrix.counted()
        progress(f"writing {target.name}")
        with _opened(target, outputs) as place:
            _write_into(place, target, output)
    if target.name == "-":
        sys.stdout.buffer.flush()


def write_stored(path: FilePath, stored: Stored, writing: Writing) -> None:
    """All the steps of writing, for a matrix that is at hand."""
    target = checked_target(path, writing)
    with on_threads(writing.threads or default_threads()), writing_outputs(Path(path)) as outputs:
        write(target, arranged_for(target, stored, writing), outputs, lambda _: None)


def write_matrix(path: FilePath, matrix: Coo, threads: int | None = None) -> None:
    """Writes tuples of any index base with the default options."""
    write_stored(path, Stored(batches_of(matrix)), Writing(threads=threads))
