"""pyarrow, and the keys of spbench's own metadata."""

from typing import Any

from spbench.core.budget import MIB, budget
from spbench.core.errors import InputError
from spbench.core.extras import install_command

DECLARATION, COMMENTS = b"spbench", b"spbench comments"
_LIBRARY_BYTES = 128 * MIB
"""Its code and its buffers."""


def load_extra() -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"Parquet needs pyarrow: {install_command('parquet')}") from None
    budget().claim(_LIBRARY_BYTES, "pyarrow")
    return pyarrow
