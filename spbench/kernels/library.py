"""The prebuilt shared library, its handles and its status codes."""

import os
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import cffi

from spbench.core.errors import KernelError, UnavailableError, unknown
from spbench.kernels.isa import ISAS

ffi: Any = cffi.FFI()
ffi.cdef(
    """
    typedef int (*spb_kernel)(void *handle, const char *params);
    int spbench_create_handle(void **handle);
    int spbench_set_threads(void *handle, int threads);
    const char *spbench_status_name(int status);
    int spb_best_isa(void);
    void spb_set_isa(void *handle, int isa);
    spb_kernel spb_prebuilt(uint64_t hash, int isa);
    uintptr_t spb_plain(const char *name);
    void spb_uniform(void *handle, uint64_t key, uint64_t limit, int64_t count, void *out);
    void spb_rmat(void *handle, uint64_t key, int scale, int64_t count, void *rows, void *cols);
    void spb_map_each(uintptr_t map, const void *x, size_t x_bytes, const void *i, const void *j,
                      int64_t count, void *z, size_t z_bytes);
    void spb_running_totals(uintptr_t op, const void *identity, const void *values, size_t bytes,
                            int64_t count, const void *starts, int64_t segments, void *totals);

    typedef struct {
        int indices, index_bytes, numbers, number_bytes;
        char kind, separator;
        bool flowing;
        uint64_t base;
        bool digits_only;
        uint64_t sizes[2], most_negative, most_positive;
    } spb_grammar;
    typedef struct {
        void *indices[2], *values;
        uint32_t *skips;
        int64_t count, lines, skipped, fault, overflow;
        bool unusual;
    } spb_records;
    void spb_parse(const spb_grammar *grammar, const char *text, int64_t length, spb_records *out);
    int64_t spb_format(const spb_grammar *grammar, const spb_records *in, int64_t begin,
                       int64_t end, char *text);
    int64_t spb_mirror(void *rows, void *cols, void *values, int64_t count, int64_t *upper,
                       int index_bytes, size_t value_bytes);

    /* In libraries that are compiled at run time. */
    int spb_entry(void *handle, const char *params);
    void spb_defined_op(void *z, const void *x, const void *y);
    void spb_defined_map(void *z, const void *x, int64_t i, int64_t j);
    void spb_defined_identity(void *z);
    void spb_defined_terminal(void *z);
    """
)

MAX_THREADS = 1024
MEMORY_ERROR, INVALID_VALUE = 5, 7


class StatusError(KernelError):
    def __init__(self, status: int) -> None:
        name = ffi.string(library().spbench_status_name(status)).decode()
        super().__init__(f"the kernel returned {name}")
        self.status = status


def check(status: int) -> None:
    if status == MEMORY_ERROR:
        raise MemoryError("a kernel could not allocate its work space")
    if status:
        raise StatusError(status)


def installed(name: str) -> Path:
    """A file that the build placed in the package."""
    return Path(str(resources.files("spbench") / "lib" / name))


@cache
def library() -> Any:
    path = os.environ.get("SPBENCH_LIBRARY") or installed("libspbench.so")
    try:
        return ffi.dlopen(str(path))
    except OSError as error:
        raise UnavailableError(f"{error}. Build and install spbench: pip install .") from None


def available_isas() -> tuple[str, ...]:
    return ISAS[: library().spb_best_isa() + 1]


def current_isa() -> str:
    """The widest path that this CPU has, unless SPBENCH_ISA names a narrower one."""
    isas = available_isas()
    name = os.environ.get("SPBENCH_ISA") or isas[-1]
    if name not in isas:
        raise unknown("SPBENCH_ISA for this CPU", name, isas)
    return name


def default_threads() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MAX_THREADS)


@cache
def handle(threads: int, isa: str) -> Any:
    """Kernels only read a handle, so all callers with the same settings share one."""
    out = ffi.new("void **")
    check(library().spbench_create_handle(out))
    check(library().spbench_set_threads(out[0], threads))
    library().spb_set_isa(out[0], ISAS.index(isa))
    return out[0]
