"""An input that a writer opens again, for what its reader has left in it."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO


@dataclass(frozen=True)
class Original:
    """A file that holds more than its matrix. A writer of the same format copies the rest."""

    content: str | IO[bytes]
    """Its path, or a copy if it came from a pipe or was unpacked."""
    place: str = ""
    """Where in it the matrix lies."""

    def open(self) -> AbstractContextManager[IO[bytes]]:
        if isinstance(self.content, str):
            return Path(self.content).open("rb")
        return nullcontext(self.content)
