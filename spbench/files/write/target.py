"""Which format an output gets, and whether it can be written with the options given."""

import os
from pathlib import Path
from typing import NamedTuple

from spbench.core.errors import InputError
from spbench.files.flow.stored import FilePath
from spbench.files.formats.registry import (
    FOLDER_FORMATS,
    FORMATS,
    STANDARD_OUTPUT_FORMAT,
    Format,
    split_name,
)
from spbench.files.io.codecs import CODECS
from spbench.files.write.arranging import Writing
from spbench.files.write.outputs import is_stream, require_writable, require_writable_folder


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
        return STANDARD_OUTPUT_FORMAT, None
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
    if writing.with_names and not target.lists_edges:
        raise InputError(f"--write-names is for edge lists and Parquet, and not for {target.name}")
    if writing.symmetric and not target.symmetry:
        raise InputError(f"the format {target.name} cannot store one triangle; .mtx and .h5 can")
    if target.has("load_extra"):
        target.code.load_extra()


class Target(NamedTuple):
    """An output that has been checked."""

    name: str
    """Its path, or `-` for standard output."""
    format: Format
    codec: str | None

    @property
    def is_draft(self) -> bool:
        """Whether it is written under another name first, unlike a pipe or a device."""
        return bool(self.format.files) or (self.name != "-" and not is_stream(Path(self.name)))


def checked_target(path: FilePath, writing: Writing) -> Target:
    """Call it before long work: it refuses an output that cannot be written with these options."""
    name = os.fspath(path)
    chosen, codec = _chosen_format(name, writing.format)
    require_options_fit(name, chosen, codec, writing)
    if chosen.files:
        require_writable_folder(Path(name), chosen.files)
    elif name != "-":
        require_writable(Path(name))
    return Target(name, chosen, codec)
