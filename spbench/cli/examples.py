"""`spbench examples`."""

import os
import shutil
from pathlib import Path

import click

from spbench.core.errors import InputError
from spbench.core.notes import counted, note
from spbench.kernels.compiler.library import installed

FOLDERS = "matrices", "examples"


@click.command("examples")
def command() -> None:
    """Copy the files that the examples use into the folders matrices and examples, here.

    A file that is there already is left as it is.

    \b
    Example:
      spbench examples
    """
    copied = 0
    for folder in map(installed, FOLDERS):
        for file in filter(Path.is_file, folder.rglob("*")):
            copy = file.relative_to(folder.parent)
            try:
                if "__pycache__" not in copy.parts and not os.path.lexists(copy):
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, copy)
                    copied += 1
            except OSError as error:
                raise InputError(f"cannot write {copy}: {error.strerror}") from None
    note(f"copied {counted(copied, 'file')} into {' and '.join(FOLDERS)}")
