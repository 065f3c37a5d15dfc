"""What `spbench convert` does."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spbench.core.algebra import OPERATOR_NAMES
from spbench.core.casts import store_as
from spbench.core.errors import unknown
from spbench.core.types import ValueType
from spbench.files.fitting import LOSSY, Writing, fit
from spbench.files.reading import read_stored
from spbench.files.stored import Reading
from spbench.files.writing import target_of, write_output

_COPIES = 2.5
"""The input, its sorted copy and the sort's work space."""


def convert(
    source: str,
    destination: str,
    of: ValueType | None,
    transpose: bool,
    reading: Reading,
    how: Writing,
    progress: Callable[[str], None] = lambda _: None,
) -> None:
    target, _ = target_of(destination, how)
    if how.dup not in OPERATOR_NAMES:
        raise unknown("operator", how.dup, OPERATOR_NAMES)
    progress(f"reading {source}")
    reading = replace(reading, wanted=of, narrow=not how.lossy, advice=LOSSY, copies=_COPIES)
    stored = read_stored(source, reading)
    if transpose:
        stored = replace(stored, tuples=stored.tuples.transposed())
    # A lossy cast waits until duplicates have been merged in the file's own type.
    if of and (not how.lossy or np.can_cast(stored.tuples.values.dtype, of.dtype)):
        stored = stored.with_values(store_as(stored.tuples.values, of, source, LOSSY))
    progress("sorting")
    output = fit(stored, target, replace(how, type=of))
    del stored
    progress(f"writing {destination}")
    write_output(destination, output)
