"""The functions of oneMKL that the peer calls, and its matrices to and from our arrays."""

import os
from collections.abc import Callable
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple

import cffi
import numpy as np

from spbench.core.errors import KernelError, UnavailableError, UnsupportedError
from spbench.core.extras import install_command
from spbench.core.matrix import Coo, Csr, Widths
from spbench.core.types import Array

AS_IT_IS, TRANSPOSED = 10, 11
_GENERAL = 20
_EXPECTED_PRODUCTS = 100_000
ROW_MAJOR = 101
_ZERO_BASED = 0
_ILP64 = 1
_OUT_OF_MEMORY, _NOT_SUPPORTED = 2, 6

# A function's name has a letter for the type of its values, and a suffix for 64-bit indices.
_LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
_SUFFIXES = {4: "", 8: "_64"}
_COMMON = """
typedef void *matrix;
struct matrix_descr { int type, mode, diag; };
struct complex8 { float real, imag; };
struct complex16 { double real, imag; };
void MKL_Set_Num_Threads(int threads);
void MKL_Set_Dynamic(int may_use_fewer);
int MKL_Set_Interface_Layer(int layer);
"""
_FOR_EACH_WIDTH = """
int mkl_sparse_destroy{suffix}(matrix a);
int mkl_sparse_order{suffix}(matrix a);
int mkl_sparse_spmm{suffix}(int operation, matrix a, matrix b, matrix *result);
int mkl_sparse_optimize{suffix}(matrix a);
int mkl_sparse_set_mv_hint{suffix}(matrix a, int operation, struct matrix_descr description,
    {index} calls);
int mkl_sparse_set_mm_hint{suffix}(matrix a, int operation, struct matrix_descr description,
    int layout, {index} columns, {index} calls);
int mkl_sparse_convert_coo{suffix}(matrix a, int operation, matrix *result);
int mkl_sparse_convert_csr{suffix}(matrix a, int operation, matrix *result);
int mkl_sparse_convert_csc{suffix}(matrix a, int operation, matrix *result);
int mkl_sparse_convert_bsr{suffix}(matrix a, {index} side, int layout, int operation,
    matrix *result);
"""
_FOR_EACH_TYPE = """
int mkl_sparse_{letter}_create_coo{suffix}(matrix *a, int base, {index} rows, {index} cols,
    {index} nnz, {index} *row_idx, {index} *col_idx, void *values);
int mkl_sparse_{letter}_create_csr{suffix}(matrix *a, int base, {index} rows, {index} cols,
    {index} *starts, {index} *ends, {index} *col_idx, void *values);
int mkl_sparse_{letter}_create_bsr{suffix}(matrix *a, int base, int layout, {index} rows,
    {index} cols, {index} side, {index} *starts, {index} *ends, {index} *col_idx, void *values);
int mkl_sparse_{letter}_export_coo{suffix}(matrix a, int *base, {index} *rows, {index} *cols,
    {index} *nnz, {index} **row_idx, {index} **col_idx, void **values);
int mkl_sparse_{letter}_export_csr{suffix}(matrix a, int *base, {index} *rows, {index} *cols,
    {index} **starts, {index} **ends, {index} **col_idx, void **values);
int mkl_sparse_{letter}_export_csc{suffix}(matrix a, int *base, {index} *rows, {index} *cols,
    {index} **starts, {index} **ends, {index} **row_idx, void **values);
int mkl_sparse_{letter}_export_bsr{suffix}(matrix a, int *base, int *layout, {index} *rows,
    {index} *cols, {index} *side, {index} **starts, {index} **ends, {index} **col_idx,
    void **values);
int mkl_sparse_{letter}_mv{suffix}(int operation, {scalar} alpha, matrix a,
    struct matrix_descr description, const void *x, {scalar} beta, void *y);
int mkl_sparse_{letter}_mm{suffix}(int operation, {scalar} alpha, matrix a,
    struct matrix_descr description, int layout, const void *x, {index} columns, {index} x_stride,
    {scalar} beta, void *y, {index} y_stride);
"""
_SCALARS = {"s": "float", "d": "double", "c": "struct complex8", "z": "struct complex16"}

ffi: Any = cffi.FFI()


def _prototypes() -> str:
    text = _COMMON
    for index_bytes, suffix in _SUFFIXES.items():
        index = f"int{8 * index_bytes}_t"
        text += _FOR_EACH_WIDTH.format(index=index, suffix=suffix)
        for letter, scalar in _SCALARS.items():
            text += _FOR_EACH_TYPE.format(letter=letter, scalar=scalar, index=index, suffix=suffix)
    return text


@cache
def _library() -> Any:
    # Its idle threads would otherwise spin for 200 ms, into the next back end's turn.
    os.environ.setdefault("KMP_BLOCKTIME", "5")
    try:
        files = metadata.files("mkl") or ()
        path = next(file for file in files if "libmkl_rt.so" in file.name).locate()
        library = ffi.dlopen(str(path))
    except (metadata.PackageNotFoundError, StopIteration, OSError):
        raise UnavailableError(
            f"oneMKL is not installed; on Linux x86-64: {install_command('mkl')}"
        ) from None
    ffi.cdef(_prototypes(), override=True)  # Two threads may get here at once.
    # This outranks MKL_INTERFACE_LAYER, but only if oneMKL has not been called yet.
    if library.MKL_Set_Interface_Layer(0) & _ILP64:
        raise UnavailableError("this process already uses oneMKL's interface ILP64, and not LP64")
    library.MKL_Set_Dynamic(0)  # It would otherwise take fewer threads than it is given.
    return library


def version() -> str:
    _library()
    return metadata.version("mkl")


def use_threads(threads: int) -> None:
    _library().MKL_Set_Num_Threads(threads)


def require_success(name: str, status: int) -> None:
    if status == _OUT_OF_MEMORY:
        raise MemoryError("oneMKL ran out of memory")
    if status:
        error = UnsupportedError if status == _NOT_SUPPORTED else KernelError
        raise error(f"mkl_sparse_{name} returned {status}")


def _general() -> Any:
    return ffi.new("struct matrix_descr *", {"type": _GENERAL})[0]


def _copy(pointer: Any, count: int, dtype: np.dtype[Any]) -> Array:
    return np.frombuffer(ffi.buffer(pointer, count * dtype.itemsize), dtype).copy()


class Form(NamedTuple):
    """Which product is meant. Without `nrhs`, it is that with one vector."""

    operation: int = AS_IT_IS
    nrhs: int | None = None

    @property
    def routine(self) -> str:
        return "mm" if self.nrhs else "mv"


class Calls:
    """The functions for one value type and one width, which pointers and indices share."""

    def __init__(self, values: Array, widths: Widths) -> None:
        if values.dtype.name not in _LETTERS:
            raise UnsupportedError("oneMKL takes float and complex values only")
        if not len(values):
            raise UnsupportedError("oneMKL needs at least one entry")
        self._dtype = values.dtype
        self._widths = Widths(widths.ptr, widths.ptr)

    def function(self, name: str) -> Any:
        """In `name`, ? stands for the type's letter, as it does in oneMKL's manual."""
        name = name.replace("?", _LETTERS[self._dtype.name])
        symbol = f"mkl_sparse_{name}{_SUFFIXES[self._widths.ptr]}"
        if not hasattr(_library(), symbol):
            raise UnsupportedError(f"this oneMKL has no {symbol}")
        return getattr(_library(), symbol)

    def _create(self, layout: str, numbers: list[int], indices: list[Array], values: Array) -> Any:
        """The matrix keeps the arrays alive, and is destroyed with the value returned."""
        index_array = f"int{8 * self._widths.ptr}_t[]"
        arrays = [ffi.from_buffer(index_array, array) for array in indices]
        arrays.append(ffi.from_buffer(values))
        create, destroy = self.function(f"?_create_{layout}"), self.function("destroy")
        out = ffi.new("matrix *")
        require_success(f"?_create_{layout}", create(out, _ZERO_BASED, *numbers, *arrays))
        return ffi.gc(out[0], lambda matrix, _in_use=arrays: destroy(matrix))

    def create_coo(self, tuples: Coo) -> Any:
        tuples = tuples.reindexed(self._widths.index_dtype, 0)
        numbers = [*tuples.shape, tuples.count]
        return self._create("coo", numbers, [tuples.rows, tuples.cols], tuples.values)

    def create_csr(self, matrix: Csr) -> Any:
        return self._create("csr", [*matrix.shape], self._indices(matrix), matrix.values)

    def create_bsr(self, blocks: Csr, side: int) -> Any:
        numbers = [ROW_MAJOR, *blocks.shape, side]
        return self._create("bsr", numbers, self._indices(blocks), blocks.values)

    def _indices(self, matrix: Csr) -> list[Array]:
        """The starts of the rows, their ends, and the columns."""
        matrix = matrix.reindexed(self._widths, 0)
        return [matrix.row_ptr, matrix.row_ptr[1:], matrix.col_idx]

    def multiplier(
        self, matrix: Any, alpha: complex, x: Array, beta: complex, y: Array, form: Form
    ) -> Callable[[], None]:
        """A call that sets y to alpha A x + beta y."""
        is_complex, nrhs, name = self._dtype.kind == "c", form.nrhs, form.routine
        first, second = ([z.real, z.imag] if is_complex else z.real for z in (alpha, beta))
        source, target = ffi.from_buffer(x), ffi.from_buffer(y)
        rest = (
            [ROW_MAJOR, source, nrhs, nrhs, second, target, nrhs]
            if nrhs
            else [source, second, target]
        )
        arguments = form.operation, first, matrix, _general(), *rest
        multiply = self.function(f"?_{name}")
        return lambda: require_success(name, multiply(*arguments))

    def optimize(self, matrix: Any, form: Form) -> None:
        """Lets oneMKL choose a layout for many products, and convert the matrix to it."""
        name, block = f"set_{form.routine}_hint", (ROW_MAJOR, form.nrhs) if form.nrhs else ()
        status = self.function(name)(matrix, form.operation, _general(), *block, _EXPECTED_PRODUCTS)
        require_success(name, status)
        require_success("optimize", self.function("optimize")(matrix))

    def converter(self, layout: str, source: Any, *options: int) -> Callable[[], Any]:
        """A call that gives a new matrix, which is destroyed with the value returned."""
        name = f"convert_{layout}"
        convert, destroy = self.function(name), self.function("destroy")

        def call() -> Any:
            out = ffi.new("matrix *")
            require_success(name, convert(source, *options, out))
            return ffi.gc(out[0], lambda matrix, _in_use=source: destroy(matrix))

        return call

    def _export(self, layout: str, matrix: Any) -> list[Any]:
        """What the function writes through its parameters, in their order."""
        export = self.function(f"?_export_{layout}")
        outs = [ffi.new(parameter) for parameter in ffi.typeof(export).args[1:]]
        require_success(f"?_export_{layout}", export(matrix, *outs))
        return [out[0] for out in outs]

    def export_rows(self, coo: Any) -> Array:
        *_, nnz, row_idx, _col_idx, _values = self._export("coo", coo)
        return _copy(row_idx, nnz, self._widths.index_dtype)

    def export_compressed(self, layout: str, matrix: Any) -> Csr:
        """For csc, the CSR of the transpose. For bsr, that of the blocks, with all their values."""
        *numbers, _starts, ends, indices, values = self._export(layout, matrix)
        if layout == "bsr":
            _base, _layout, rows, cols, side = numbers
        else:
            _base, rows, cols = numbers
            side = 1
        if layout == "csc":
            rows, cols = cols, rows
        index = self._widths.index_dtype
        row_ptr = np.insert(_copy(ends, rows, index), 0, 0)
        count = int(row_ptr[-1])
        col_idx = _copy(indices, count, index)
        return Csr((rows, cols), row_ptr, col_idx, _copy(values, count * side**2, self._dtype))
