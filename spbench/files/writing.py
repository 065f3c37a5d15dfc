"""Writes a matrix in the format that its file's name ends in."""

import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.files.codecs import CODECS, compressing
from spbench.files.fitting import Fitted, Writing
from spbench.files.flow.batches import batches_of
from spbench.files.flow.sorter import StartOver
from spbench.files.hdf5 import read_isolated
from spbench.files.labels import with_usable_headings
from spbench.files.outputs import (
    Outputs,
    is_stream,
    require_writable,
    require_writable_folder,
    writing_outputs,
)
from spbench.files.registry import FOLDER_FORMATS, FORMATS, Format, hdf5_format, split_name
from spbench.files.rest import account_for_rest, replaced_input
from spbench.files.stored import FilePath, FormatError, Output, Stored


def _written_endings() -> str:
    return ", ".join(
        f".{known.suffixes.split('|')[0]}" for known in FORMATS.values() if known.layouts
    )


def format_named(ending: str) -> tuple[Format, str | None]:
    """Returns the format and the compression that --to names, such as npz, .mtx.gz or npy."""
    ending = ending.lower().removeprefix(".")
    if ending in FOLDER_FORMATS:
        return FOLDER_FORMATS[ending], None
    target, codec = split_name(f"matrix.{ending}")
    if not target or not target.layouts or "." in ending.removesuffix(codec or "") or "/" in ending:
        choices = f"{_written_endings()}, or for a folder {', '.join(FOLDER_FORMATS)}"
        raise InputError(f"--to must be one of {choices}, and not {ending!r}")
    return target, codec


def _chosen_format(name: str, ending: str | None) -> tuple[Format, str | None]:
    named, named_codec = split_name(name)
    if ending is not None:
        target, codec = format_named(ending)
        if (named and named is not target) or (named_codec and target.files):
            raise InputError(f"cannot write {name}: its ending does not agree with --to {ending}")
        return target, named_codec or codec
    if name == "-":
        return FORMATS["mtx"], None
    if not named or not named.layouts:
        folders = " or ".join(f"--to {folder}" for folder in FOLDER_FORMATS)
        raise InputError(
            f"cannot write {name}: its name must end in {_written_endings()}; "
            f"for a folder, give {folders}"
        )
    return named, named_codec


def require_options_fit(name: str, target: Format, codec: str | None, writing: Writing) -> None:
    if name == "-" and target.files:
        raise InputError(f"the format {target.name} is a folder, and cannot go to standard output")
    if name == "-" and (target.magic or target.compresses):
        raise InputError(f"the format {target.name} is binary, and cannot go to standard output")
    if codec and target.compresses:
        raise InputError(
            f"cannot write {name}: {target.name} compresses within the file; give --compress"
        )
    if writing.compress and target.files and not target.compresses:
        raise InputError(f"the format {target.name} cannot be compressed; .npz can")
    if writing.compress and not codec and not target.compresses:
        raise InputError(f"to compress {name}, add one of {', '.join(CODECS)} to its name")
    if writing.layout and writing.layout not in target.layouts:
        raise InputError(f"the format {target.name} has only the layout {target.layouts[0]}")
    if writing.symmetric and not target.symmetry:
        raise InputError(f"the format {target.name} cannot store one triangle; .mtx and .h5 can")
    if target.has("load_extra"):
        target.code.load_extra()


def _refuse_binsparse_over_names(path: Path, target: Format) -> None:
    """10x's files end in .h5 too, and whoever names one as the output does not expect Binsparse."""
    if target is not FORMATS["binsparse"] or not path.is_file():
        return
    with suppress(OSError, FormatError), path.open("rb") as stream:
        found = read_isolated(stream, lambda: hdf5_format(path.name, stream).name)
        if found != target.name:
            raise InputError(
                f"cannot write {path}: it has the format {found}, and would be replaced by "
                "Binsparse, which holds no names; give another name"
            )


def target_of(path: FilePath, writing: Writing | None = None) -> tuple[Format, str | None]:
    """Returns an output's format and compression. Call it before long work: it refuses an output
    that cannot be written with these options."""
    name, writing = os.fspath(path), writing or Writing()
    target, codec = _chosen_format(name, writing.format)
    require_options_fit(name, target, codec, writing)
    if target.files:
        require_writable_folder(Path(name), target.files)
    elif name != "-":
        require_writable(Path(name))
        _refuse_binsparse_over_names(Path(name), target)
    return target, codec


def _write_output(place: Any, target: Format, codec: str | None, output: Output) -> bool:
    """`place` is a folder or an open file. Returns False if it must be written anew."""
    try:
        with nullcontext(place) if target.files else compressing(place, codec) as stream:
            target.code.write(stream, replace(output, matrix=output.matrix.watched()))
    except StartOver:
        if not target.files:
            place.seek(0, os.SEEK_END)  # A child may have moved the position.
            place.truncate(place.seek(0))
        return False
    return True


def _opened(path: FilePath, target: Format, outputs: Outputs) -> AbstractContextManager[Any]:
    if target.files:
        return outputs.folder(Path(path), target.files)
    return nullcontext(sys.stdout.buffer) if os.fspath(path) == "-" else outputs.file(Path(path))


def write_stored(
    path: FilePath,
    stored: Stored,
    writing: Writing,
    progress: Callable[[str], None] = lambda _: None,
    outputs: Outputs | None = None,
) -> None:
    """Every matrix file is written here, perhaps as one of `outputs`. `-` is standard output."""
    target, codec = target_of(path, writing)
    is_draft = bool(target.files) or (os.fspath(path) != "-" and not is_stream(Path(path)))
    may_start_over = is_draft and not (target.several_passes or writing.compress)
    try:
        if target.has("require_room"):
            target.code.require_room(stored.batches.shape)
        if target.name == "h5ad":
            rows, cols = map(with_usable_headings, (stored.row_labels, stored.col_labels))
            stored = replace(stored, row_labels=rows, col_labels=cols)
        writing = replace(writing, replaces_input=replaced_input(stored, target, path) is not None)
        stored, rest = account_for_rest(stored, target, path)
        fitted = Fitted(stored, target, writing)
        if not may_start_over:
            progress("sorting")
        output = fitted.hoped() if may_start_over else fitted.settled()
        finish = partial(replace, rest=rest, is_plain_file=is_draft and not codec)
        progress(f"writing {path}")
        with (
            nullcontext(outputs) if outputs else writing_outputs(Path(path)) as chosen,
            _opened(path, target, chosen) as place,
        ):
            while not _write_output(place, target, codec, finish(output)):
                output = fitted.hoped()
        if os.fspath(path) == "-":
            sys.stdout.buffer.flush()
    except FormatError as error:
        raise InputError(f"cannot write {path}: {error}") from None


def write_matrix(path: FilePath, matrix: Coo, threads: int | None = None) -> None:
    """Writes tuples of any index base with the default options."""
    write_stored(path, Stored(batches_of(matrix)), Writing(threads=threads))
