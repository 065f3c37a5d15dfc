"""Several monoids as one pass each: what a peer does, and what a fused kernel is measured by."""

from collections.abc import Callable

import numpy as np

from spbench.backends.job import Job, KernelInfo
from spbench.core.matrix import Vector
from spbench.problems.problem import Problem


def separately(problem: Problem, prepare: Callable[[Problem], Job]) -> Job:
    jobs = {name: prepare(part) for name, part in problem.parts.items()}

    def fetch() -> Vector:
        outputs = {name: job.fetch() for name, job in jobs.items()}
        first, *others = outputs.values()
        values = np.zeros(len(first.values), problem.arguments.value_dtype)
        for name, output in outputs.items():
            values[name] = output.values
        # A slot on which the passes disagree must fail the check, whichever pass is right.
        disputed = any((other.present != first.present).any() for other in others)
        return Vector(values, first.present[:0] if disputed else first.present)

    kernels = [job.kernel for job in jobs.values()]
    origin = next((kernel.origin for kernel in kernels if kernel.origin != "prebuilt"), "prebuilt")
    return Job(
        lambda count: sum(job.run(count) for job in jobs.values()),
        fetch,
        KernelInfo(",".join(kernel.name for kernel in kernels), origin),
        next(iter(jobs.values())).transfer,
        lambda: [job.close() for job in jobs.values()],
    )
