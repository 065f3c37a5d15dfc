"""The matrices of a run: how each is named, and how its content is recognised."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from spbench.core.matrix import Coo, Shape, choose_widths
from spbench.files.collection import PREFIX
from spbench.files.stored import Columns

DEFAULT_GENERATOR = "rmat:17,16"


@dataclass(frozen=True)
class Source:
    text: str
    """A path, or a generator with its numbers."""
    generated: bool
    format: str | None = None
    base: int | None = None
    columns: Columns | None = None
    shape: Shape | None = None
    """These four are as in a Reading."""
    label: str | None = None

    @property
    def name(self) -> str:
        if self.label or self.generated or self.text.startswith(PREFIX):
            return self.label or self.text
        return "stdin" if self.text == "-" else Path(self.text).name


def digest(tuples: Coo) -> str:
    """A hash of the shape, the type and the tuples as read, whatever their index width."""
    tuples = tuples.reindexed(choose_widths(tuples.shape, 0).index_dtype, 0)
    content = hashlib.sha256(f"{tuples.shape} {tuples.values.dtype}".encode())
    for array in (tuples.rows, tuples.cols, tuples.values):
        content.update(array.data)
    return content.hexdigest()[:32]
