"""Finds the names of a 10x matrix in an archive, which is how 10x and GEO offer the folder."""

import io

from spbench.files.codecs import decompressed
from spbench.files.formats.tenx.folder import with_names_that_fit
from spbench.files.formats.tenx.names import is_names_file, read_content, read_text, sample_with
from spbench.files.stored import Stored
from spbench.files.streams import Input


class ArchivedNames:
    """A stream cannot go back, so the files of names are kept as they pass."""

    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}

    def keep(self, member: str, source: Input) -> Input:
        """Returns a stream with the content of `source`."""
        if not is_names_file(member):
            return source
        self._contents[member] = read_content(source)
        return Input(io.BytesIO(self._contents[member]))

    def _text_of(self, member: str) -> str:
        return read_text(decompressed(Input(io.BytesIO(self._contents[member]))))

    def added_to(self, stored: Stored, member: str, are_wanted: bool) -> Stored:
        sample = sample_with(member, self._contents)
        return with_names_that_fit(stored, sample, self._text_of, are_wanted) if sample else stored
