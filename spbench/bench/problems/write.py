"""How the writing of Matrix Market is measured and verified."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from spbench.bench.problems import Operation
from spbench.bench.problems.read import (
    FileProblem,
    reference_read,
    require_same_tuples,
    with_scipy_threads,
)
from spbench.core.errors import WrongResultError
from spbench.core.matrix import Coo
from spbench.core.signature import Arrays, Signature
from spbench.files.flow.faults import FormatError
from spbench.files.formats.options import Reading
from spbench.files.write.writing import write_matrix
from spbench.kernels.job import Job, KernelInfo, Settings, Traffic, restoring_job
from spbench.kernels.requests import Prepare


@dataclass(frozen=True)
class WriteProblem(FileProblem):
    """Each back end writes to `path`."""

    op = "write"

    file_bytes: int
    """The size of the file with the shortest numbers, whatever a back end writes."""

    @property
    def own_jobs(self) -> dict[str, Prepare]:
        return {"c": _our_job, "scipy": _scipy_job}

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

    def arrays_of(self, output: Path) -> Arrays:
        return {"file": np.fromfile(output, np.uint8)}

    def as_matrix(self, output: Path) -> Coo:
        return self.stored.tuples


def writing_job(path: Path, call: Callable[[], object], kernel: KernelInfo) -> Job:
    return restoring_job(lambda: path.unlink(missing_ok=True), call, lambda: path, kernel)


def _our_job(problem: WriteProblem, settings: Settings) -> Job:
    call = partial(write_matrix, problem.path, problem.stored.tuples, settings.threads)
    return writing_job(problem.path, call, KernelInfo("write_mtx", "prebuilt"))


def _scipy_job(problem: WriteProblem, settings: Settings) -> Job:
    import scipy

    tuples = problem.stored.tuples
    matrix = scipy.sparse.coo_array((tuples.values, (tuples.rows, tuples.cols)), tuples.shape)
    write = partial(scipy.io.mmwrite, problem.path, matrix, symmetry="general")
    call = with_scipy_threads(settings.threads, write)
    return writing_job(problem.path, call, KernelInfo("mmwrite", "prebuilt"))


OPERATION = Operation(
    signature=Signature("write"),
    examples=("--gen rmat:14 --type int32 --backend c,scipy",),
    takes_order=True,
)
