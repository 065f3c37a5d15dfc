"""Time the writing of tuples as Matrix Market, to a file in $TMPDIR."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from spbench.core.errors import WrongResultError
from spbench.core.matrix import Coo
from spbench.files.stored import FormatError, Reading
from spbench.ops.read import FileProblem, reference_read, require_same_tuples
from spbench.problems.problem import Traffic

TAKES_ORDER = True
EXAMPLES = ("--gen rmat:14 --type int32 --backend c,scipy",)


@dataclass(frozen=True)
class WriteProblem(FileProblem):
    """Each back end writes to `path`."""

    op: ClassVar[str] = "write"

    file_bytes: int
    """Of the file with the shortest numbers, whatever a back end writes."""

    @property
    def traffic(self) -> Traffic:
        return Traffic(self.array_bytes, self.file_bytes)

    def check(self, output: Path, strict: bool) -> None:
        tuples = self.stored.tuples
        try:
            back = reference_read(output, Reading())
        except FormatError as error:
            raise WrongResultError(str(error.within("the file"))) from None
        if not strict:  # a peer need not record the type
            back = replace(back, values=back.values.astype(tuples.values.dtype))
        require_same_tuples(back, tuples)

    def as_matrix(self, output: Path) -> Coo:
        return self.stored.tuples
