"""Looks at a job's output outside the clock: once before it is timed, and once after."""

from collections.abc import Callable
from typing import Any

import numpy as np
from isal.isal_zlib import crc32

from spbench.bench.problems.problem import Problem
from spbench.bench.timing.result import Result
from spbench.core.errors import UnexpectedValueError, UnverifiableError, WrongResultError
from spbench.core.ordering import blocks
from spbench.core.signature import Arrays
from spbench.kernels.job import Job


def fingerprint(arrays: Arrays) -> tuple[tuple[str, int, int], ...]:
    """Each array's name, length and checksum."""
    parts = []
    for name, array in arrays.items():
        checksum = 0
        for block in blocks(len(array)):
            checksum = crc32(np.ascontiguousarray(array[block]).view(np.uint8).data, checksum)
        parts.append((name, len(array), checksum))
    return tuple(parts)


OnOutput = Callable[[Result, Any], None]


def _verify(problem: Problem, output: Any, result: Result) -> None:
    strict = problem.is_strict_for_plugins if result.role == "plugin" else result.role != "peer"
    try:
        problem.check(output, strict)
        result.verified = True
    except UnverifiableError as reason:
        result.message = f"the result cannot be verified: {reason}"


def examine_first(
    problem: Problem, job: Job, result: Result, verify: bool, on_output: OnOutput
) -> object:
    """Returns the fingerprint of the output, if that was verified."""
    output = job.fetch()
    result.transfer_seconds = job.transfer() if job.transfer else None
    try:
        if verify:
            _verify(problem, output, result)
        result.value, result.stopped_early = problem.value(output), problem.stops_early(output)
        if problem.wraps:
            result.warnings.append("wrapped")
        problem.require_expected(output)
    except WrongResultError as error:
        result.fail("wrong", str(error))
    except UnexpectedValueError as error:
        verified = result.verified
        result.fail("error", str(error))
        result.verified = verified  # The kernel is right, and the matrix is not the one expected.
    on_output(result, output)
    return fingerprint(problem.arrays_of(output)) if result.verified else None


def examine_last(
    problem: Problem, job: Job, result: Result, first_fingerprint: object, on_output: OnOutput
) -> None:
    """A kernel that keeps state from call to call may have gone wrong while it was timed."""
    output = job.fetch()
    if fingerprint(problem.arrays_of(output)) == first_fingerprint:
        return
    try:
        _verify(problem, output, result)
    except WrongResultError as error:
        result.fail("wrong", f"after the last sample, {error}")
        on_output(result, output)
