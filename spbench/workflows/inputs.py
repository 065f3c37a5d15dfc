"""Where the matrix of a case comes from."""

from dataclasses import dataclass
from pathlib import Path

from spbench.core.matrix import Shape
from spbench.files.collection import PREFIX
from spbench.files.stored import Columns


@dataclass(frozen=True)
class Source:
    text: str
    """A path, or a generator with its numbers."""
    generated: bool
    # The next four say how a file is read, as the fields of a Reading do.
    format: str | None = None
    base: int | None = None
    columns: Columns | None = None
    shape: Shape | None = None
    label: str | None = None
    """The name to show, where a file's own name may not be unique."""

    @property
    def name(self) -> str:
        if self.label:
            return self.label
        if self.generated or self.text.startswith(PREFIX):
            return self.text
        return "stdin" if self.text == "-" else Path(self.text).name
