"""How the kernels and the jobs on files scale from 1 to 16 threads, as a user calls them.

Run `python benchmarks/threads.py [GENERATOR...]`. It goes no further than the usable cores. On
Linux it also prints the serial share of the jobs on files, which bounds what more cores can gain.
"""

import os
import resource
import statistics
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import sparse
from solvers import medians
from standard import heading, row, tuples_of

import spbench
from spbench.bench.report.cells import duration, times
from spbench.files.formats.options import Reading
from spbench.files.read.opening import read_stored
from spbench.kernels.compiler.library import default_threads

INPUTS = "fem3d:60", "rmat:20,16"
COUNTS = [count for count in (1, 2, 4, 8, 16) if count <= default_threads()]


def converted(source, output, **options):
    output.unlink(missing_ok=True)  # A file that replaces another is synced to the disk.
    spbench.convert(source, output, quiet=True, **options)


def share_of_lock(work):
    """The share of the time in which Python's lock is held. A thread wakes every millisecond, and
    must go to sleep a second time if it has to wait for the lock."""
    samples, has_ended = [], threading.Event()

    def probe():
        while not has_ended.is_set():
            sleeps = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
            time.sleep(0.001)
            samples.append(resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw > sleeps + 1)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)  # Otherwise a held lock would delay the next samples.
    (prober := threading.Thread(target=probe)).start()
    work()
    has_ended.set()
    prober.join()
    sys.setswitchinterval(interval)
    return statistics.mean(samples)


def serial_share(call, rounds=6):
    """The time in which Python's lock is held or one of two cores is idle, over all CPU time.
    It is an upper bound, since the two may overlap. Idle time during `write` calls is left out."""
    results, writing, pwrite = [], [0.0], os.pwrite

    def timed_pwrite(*arguments):
        begun, cpu_before = time.perf_counter(), time.process_time()
        written = pwrite(*arguments)
        writing[0] += 2 * (time.perf_counter() - begun) - (time.process_time() - cpu_before)
        return written

    def work():
        results.extend(call() for _ in range(rounds))  # Freeing a result is no part of the call.

    cores = os.sched_getaffinity(0)
    for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
        os.sched_setaffinity(int(thread), sorted(cores)[:2])
    work()
    results.clear()
    begun, cpu_before = time.perf_counter(), time.process_time()
    with mock.patch("os.pwrite", timed_pwrite):
        work()
    seconds, cpu_seconds = time.perf_counter() - begun, time.process_time() - cpu_before
    results.clear()
    held = share_of_lock(work) * seconds
    for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
        os.sched_setaffinity(int(thread), cores)
    return (held + max(2 * seconds - cpu_seconds - writing[0], 0)) / cpu_seconds


def jobs(spec, folder):
    """Each job's name, with a function that makes its call for a number of threads."""
    tuples = tuples_of(spec)
    rows, cols, values, shape = tuples.rows, tuples.cols, tuples.values, tuples.shape
    matrix = spbench.build(rows, cols, values, shape)
    x, y = np.ones((shape[1], 8)), np.empty((shape[0], 8))
    tridiagonal = sparse.diags_array([1.0, 2, 1], offsets=[-1, 0, 1], shape=(shape[1],) * 2).tocsr()
    spbench.write(source := folder / "input.mtx", matrix)

    def with_threads(*call, **keywords):
        return lambda threads: partial(*call, **keywords, threads=threads)

    def with_plan(threads):
        plan = spbench.plan(rows, cols, shape, threads=threads)
        return partial(plan.build, values, out=matrix)

    yield "build", with_threads(spbench.build, rows, cols, values, shape)
    yield "plan", with_plan
    yield "spmm", with_threads(spbench.spmm, matrix, x, out=y)
    yield "spgemm", with_threads(spbench.spgemm, matrix, tridiagonal)
    yield "read", lambda threads: partial(read_stored, source, Reading(threads=threads))
    yield "convert", with_threads(converted, source, folder / "output.npz", layout="csc")
    yield "convert, in order", with_threads(converted, source, folder / "output.npz")


if __name__ == "__main__":
    columns = ["Input", "Job", "One thread", *map(str, COUNTS[1:]), "Serial share on two"]
    heading("Speed-ups over one thread", columns)
    for spec in sys.argv[1:] or INPUTS:
        with tempfile.TemporaryDirectory() as folder:
            for name, call_for in jobs(spec, Path(folder)):
                alone, *others = medians(list(map(call_for, COUNTS)), iters=6)
                is_on_files = name.startswith(("read", "convert")) and sys.platform == "linux"
                share = f"{serial_share(call_for(2)):.1%}" if is_on_files else ""
                row(spec, name, duration(alone), *(times(alone / each) for each in others), share)
