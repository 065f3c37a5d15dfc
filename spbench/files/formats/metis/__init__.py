"""METIS's graphs: a header, and then a line for each node that lists its neighbours."""

from spbench.files.formats.metis.reader import outline, read
from spbench.files.formats.metis.writer import require_room, write

__all__ = ["outline", "read", "require_room", "write"]
