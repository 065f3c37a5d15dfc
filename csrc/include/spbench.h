/* The C interface of spbench. docs/interfaces.md says where it is installed and how to link. */
#ifndef SPBENCH_H
#define SPBENCH_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPBENCH_API __attribute__((visibility("default")))

/* The numbers are those of rocSPARSE. */
typedef enum {
    spbench_status_success = 0,
    spbench_status_invalid_handle = 1,
    spbench_status_not_implemented = 2,
    spbench_status_invalid_pointer = 3,
    spbench_status_invalid_size = 4,
    spbench_status_memory_error = 5,
    spbench_status_internal_error = 6,
    spbench_status_invalid_value = 7,
    spbench_status_arch_mismatch = 8
} spbench_status;

SPBENCH_API const char *spbench_status_name(int status);

/* A handle holds the thread count, 1 at first. Several threads may call with one handle. */
typedef struct spb_handle *spbench_handle;

SPBENCH_API spbench_status spbench_create_handle(spbench_handle *handle);
SPBENCH_API spbench_status spbench_destroy_handle(spbench_handle handle);
SPBENCH_API spbench_status spbench_set_threads(spbench_handle handle, int threads);

/* The conversions. docs/semantics.md gives their layouts. A name ends in the width of a pointer and
 * the width of an index, and both count from `base`. Values have `value_bytes` bytes each: 1, 2, 4,
 * 8 or 16, or 0 to leave them out. An output must not overlap another array. Where the size of the
 * output depends on the input, the function whose name has `_size` finds it.
 *
 * The checks, in order:
 *   invalid_handle   the handle is null;
 *   invalid_value    the base is not 0 or 1;
 *   invalid_size     a size is negative, or too large for its width;
 *   invalid_pointer  an array is null, though it should have elements;
 *   invalid_value    an input is not as its function says;
 *   invalid_size     a size is less than the `_size` function finds. It may be more. */

/* Begin of the part that `python -m tools.generate` writes. */
/* clang-format off */

/* csr2coo: Expand row pointers into a row index for each entry. With no rows or no entries it
 * succeeds, even if the arrays are null.
 *   row_ptr[rows + 1]
 *   out_row_idx[nnz]
 */
SPBENCH_API spbench_status spbench_csr2coo_i32_i32(
    spbench_handle handle, const int32_t *row_ptr, int32_t nnz, int32_t rows, int32_t *out_row_idx,
    int base);
SPBENCH_API spbench_status spbench_csr2coo_i64_i32(
    spbench_handle handle, const int64_t *row_ptr, int64_t nnz, int32_t rows, int32_t *out_row_idx,
    int base);
SPBENCH_API spbench_status spbench_csr2coo_i64_i64(
    spbench_handle handle, const int64_t *row_ptr, int64_t nnz, int64_t rows, int64_t *out_row_idx,
    int base);

/* bsr2csr: Turn BSR into CSR of whole blocks, whose zeros stay.
 *   row_ptr[((rows + block_dim - 1) / block_dim) + 1]
 *   col_idx[blocks]
 *   values[blocks * block_dim * block_dim]
 *   out_row_ptr[((rows + block_dim - 1) / block_dim) * block_dim + 1]
 *   out_col_idx[blocks * block_dim * block_dim]
 *   out_values[blocks * block_dim * block_dim]
 */
SPBENCH_API spbench_status spbench_bsr2csr_i32_i32(
    spbench_handle handle, const int32_t *row_ptr, const int32_t *col_idx, const void *values,
    int32_t blocks, int32_t rows, int32_t cols, int32_t block_dim, int value_bytes,
    int32_t *out_row_ptr, int32_t *out_col_idx, void *out_values, int base);
SPBENCH_API spbench_status spbench_bsr2csr_i64_i32(
    spbench_handle handle, const int64_t *row_ptr, const int32_t *col_idx, const void *values,
    int64_t blocks, int32_t rows, int32_t cols, int32_t block_dim, int value_bytes,
    int64_t *out_row_ptr, int32_t *out_col_idx, void *out_values, int base);
SPBENCH_API spbench_status spbench_bsr2csr_i64_i64(
    spbench_handle handle, const int64_t *row_ptr, const int64_t *col_idx, const void *values,
    int64_t blocks, int64_t rows, int64_t cols, int64_t block_dim, int value_bytes,
    int64_t *out_row_ptr, int64_t *out_col_idx, void *out_values, int base);

/* coo2csr: Compress sorted row indices into row pointers.
 *   row_idx[nnz]
 *   out_row_ptr[rows + 1]
 */
SPBENCH_API spbench_status spbench_coo2csr_i32_i32(
    spbench_handle handle, const int32_t *row_idx, int32_t nnz, int32_t rows, int32_t *out_row_ptr,
    int base);
SPBENCH_API spbench_status spbench_coo2csr_i64_i32(
    spbench_handle handle, const int32_t *row_idx, int64_t nnz, int32_t rows, int64_t *out_row_ptr,
    int base);
SPBENCH_API spbench_status spbench_coo2csr_i64_i64(
    spbench_handle handle, const int64_t *row_idx, int64_t nnz, int64_t rows, int64_t *out_row_ptr,
    int base);

/* coosort: Sort tuples stably by row and then column, and give the permutation.
 *   row_idx[nnz]
 *   col_idx[nnz]
 *   out_row_idx[nnz]
 *   out_col_idx[nnz]
 *   out_permutation[nnz]
 */
SPBENCH_API spbench_status spbench_coosort_i32_i32(
    spbench_handle handle, const int32_t *row_idx, const int32_t *col_idx, int32_t nnz,
    int32_t rows, int32_t cols, int32_t *out_row_idx, int32_t *out_col_idx,
    int32_t *out_permutation, int base);
SPBENCH_API spbench_status spbench_coosort_i64_i32(
    spbench_handle handle, const int32_t *row_idx, const int32_t *col_idx, int64_t nnz,
    int32_t rows, int32_t cols, int32_t *out_row_idx, int32_t *out_col_idx,
    int64_t *out_permutation, int base);
SPBENCH_API spbench_status spbench_coosort_i64_i64(
    spbench_handle handle, const int64_t *row_idx, const int64_t *col_idx, int64_t nnz,
    int64_t rows, int64_t cols, int64_t *out_row_idx, int64_t *out_col_idx,
    int64_t *out_permutation, int base);

/* csr2bsr: Turn CSR into BSR, whose square blocks are filled up with zeros. The columns of each row
 * must ascend, with no duplicates. The _size function finds blocks.
 *   row_ptr[rows + 1]
 *   col_idx[nnz]
 *   values[nnz]
 *   out_row_ptr[((rows + block_dim - 1) / block_dim) + 1]
 *   out_col_idx[blocks]
 *   out_values[blocks * block_dim * block_dim]
 */
SPBENCH_API spbench_status spbench_csr2bsr_size_i32_i32(
    spbench_handle handle, const int32_t *row_ptr, const int32_t *col_idx, int32_t nnz,
    int32_t rows, int32_t cols, int32_t block_dim, int64_t *size, int base);
SPBENCH_API spbench_status spbench_csr2bsr_size_i64_i32(
    spbench_handle handle, const int64_t *row_ptr, const int32_t *col_idx, int64_t nnz,
    int32_t rows, int32_t cols, int32_t block_dim, int64_t *size, int base);
SPBENCH_API spbench_status spbench_csr2bsr_size_i64_i64(
    spbench_handle handle, const int64_t *row_ptr, const int64_t *col_idx, int64_t nnz,
    int64_t rows, int64_t cols, int64_t block_dim, int64_t *size, int base);
SPBENCH_API spbench_status spbench_csr2bsr_i32_i32(
    spbench_handle handle, const int32_t *row_ptr, const int32_t *col_idx, const void *values,
    int32_t nnz, int32_t rows, int32_t cols, int32_t block_dim, int32_t blocks, int value_bytes,
    int32_t *out_row_ptr, int32_t *out_col_idx, void *out_values, int base);
SPBENCH_API spbench_status spbench_csr2bsr_i64_i32(
    spbench_handle handle, const int64_t *row_ptr, const int32_t *col_idx, const void *values,
    int64_t nnz, int32_t rows, int32_t cols, int32_t block_dim, int64_t blocks, int value_bytes,
    int64_t *out_row_ptr, int32_t *out_col_idx, void *out_values, int base);
SPBENCH_API spbench_status spbench_csr2bsr_i64_i64(
    spbench_handle handle, const int64_t *row_ptr, const int64_t *col_idx, const void *values,
    int64_t nnz, int64_t rows, int64_t cols, int64_t block_dim, int64_t blocks, int value_bytes,
    int64_t *out_row_ptr, int64_t *out_col_idx, void *out_values, int base);

/* csr2csc: Turn CSR into CSC with sorted rows, which is to transpose it. The columns of a row may
 * be in any order, and duplicates are kept.
 *   row_ptr[rows + 1]
 *   col_idx[nnz]
 *   values[nnz]
 *   out_col_ptr[cols + 1]
 *   out_row_idx[nnz]
 *   out_values[nnz]
 */
SPBENCH_API spbench_status spbench_csr2csc_i32_i32(
    spbench_handle handle, const int32_t *row_ptr, const int32_t *col_idx, const void *values,
    int32_t nnz, int32_t rows, int32_t cols, int value_bytes, int32_t *out_col_ptr,
    int32_t *out_row_idx, void *out_values, int base);
SPBENCH_API spbench_status spbench_csr2csc_i64_i32(
    spbench_handle handle, const int64_t *row_ptr, const int32_t *col_idx, const void *values,
    int64_t nnz, int32_t rows, int32_t cols, int value_bytes, int64_t *out_col_ptr,
    int32_t *out_row_idx, void *out_values, int base);
SPBENCH_API spbench_status spbench_csr2csc_i64_i64(
    spbench_handle handle, const int64_t *row_ptr, const int64_t *col_idx, const void *values,
    int64_t nnz, int64_t rows, int64_t cols, int value_bytes, int64_t *out_col_ptr,
    int64_t *out_row_idx, void *out_values, int base);

/* csr2ell: Turn CSR into ELL, which pads each row to the longest.  The _size function finds
 * ell_width.
 *   row_ptr[rows + 1]
 *   col_idx[nnz]
 *   values[nnz]
 *   out_col_idx[rows * ell_width]
 *   out_values[rows * ell_width]
 */
SPBENCH_API spbench_status spbench_csr2ell_size_i32_i32(
    spbench_handle handle, const int32_t *row_ptr, const int32_t *col_idx, int32_t nnz,
    int32_t rows, int32_t cols, int64_t *size, int base);
SPBENCH_API spbench_status spbench_csr2ell_size_i64_i32(
    spbench_handle handle, const int64_t *row_ptr, const int32_t *col_idx, int64_t nnz,
    int32_t rows, int32_t cols, int64_t *size, int base);
SPBENCH_API spbench_status spbench_csr2ell_size_i64_i64(
    spbench_handle handle, const int64_t *row_ptr, const int64_t *col_idx, int64_t nnz,
    int64_t rows, int64_t cols, int64_t *size, int base);
SPBENCH_API spbench_status spbench_csr2ell_i32_i32(
    spbench_handle handle, const int32_t *row_ptr, const int32_t *col_idx, const void *values,
    int32_t nnz, int32_t rows, int32_t cols, int32_t ell_width, int value_bytes,
    int32_t *out_col_idx, void *out_values, int base);
SPBENCH_API spbench_status spbench_csr2ell_i64_i32(
    spbench_handle handle, const int64_t *row_ptr, const int32_t *col_idx, const void *values,
    int64_t nnz, int32_t rows, int32_t cols, int32_t ell_width, int value_bytes,
    int32_t *out_col_idx, void *out_values, int base);
SPBENCH_API spbench_status spbench_csr2ell_i64_i64(
    spbench_handle handle, const int64_t *row_ptr, const int64_t *col_idx, const void *values,
    int64_t nnz, int64_t rows, int64_t cols, int64_t ell_width, int value_bytes,
    int64_t *out_col_idx, void *out_values, int base);

/* csrsort: Sort the columns of each row, and give the permutation. Duplicates keep their order.
 *   row_ptr[rows + 1]
 *   col_idx[nnz]
 *   out_col_idx[nnz]
 *   out_permutation[nnz]
 */
SPBENCH_API spbench_status spbench_csrsort_i32_i32(
    spbench_handle handle, const int32_t *row_ptr, const int32_t *col_idx, int32_t nnz,
    int32_t rows, int32_t cols, int32_t *out_col_idx, int32_t *out_permutation, int base);
SPBENCH_API spbench_status spbench_csrsort_i64_i32(
    spbench_handle handle, const int64_t *row_ptr, const int32_t *col_idx, int64_t nnz,
    int32_t rows, int32_t cols, int32_t *out_col_idx, int64_t *out_permutation, int base);
SPBENCH_API spbench_status spbench_csrsort_i64_i64(
    spbench_handle handle, const int64_t *row_ptr, const int64_t *col_idx, int64_t nnz,
    int64_t rows, int64_t cols, int64_t *out_col_idx, int64_t *out_permutation, int base);

/* ell2csr: Turn ELL into CSR, dropping its padding. Padding has the column -1, and follows the
 * entries of its row. The _size function finds nnz.
 *   col_idx[rows * ell_width]
 *   values[rows * ell_width]
 *   out_row_ptr[rows + 1]
 *   out_col_idx[nnz]
 *   out_values[nnz]
 */
SPBENCH_API spbench_status spbench_ell2csr_size_i32_i32(
    spbench_handle handle, const int32_t *col_idx, int32_t rows, int32_t cols, int32_t ell_width,
    int64_t *size, int base);
SPBENCH_API spbench_status spbench_ell2csr_size_i64_i32(
    spbench_handle handle, const int32_t *col_idx, int32_t rows, int32_t cols, int32_t ell_width,
    int64_t *size, int base);
SPBENCH_API spbench_status spbench_ell2csr_size_i64_i64(
    spbench_handle handle, const int64_t *col_idx, int64_t rows, int64_t cols, int64_t ell_width,
    int64_t *size, int base);
SPBENCH_API spbench_status spbench_ell2csr_i32_i32(
    spbench_handle handle, const int32_t *col_idx, const void *values, int32_t nnz, int32_t rows,
    int32_t cols, int32_t ell_width, int value_bytes, int32_t *out_row_ptr, int32_t *out_col_idx,
    void *out_values, int base);
SPBENCH_API spbench_status spbench_ell2csr_i64_i32(
    spbench_handle handle, const int32_t *col_idx, const void *values, int64_t nnz, int32_t rows,
    int32_t cols, int32_t ell_width, int value_bytes, int64_t *out_row_ptr, int32_t *out_col_idx,
    void *out_values, int base);
SPBENCH_API spbench_status spbench_ell2csr_i64_i64(
    spbench_handle handle, const int64_t *col_idx, const void *values, int64_t nnz, int64_t rows,
    int64_t cols, int64_t ell_width, int value_bytes, int64_t *out_row_ptr, int64_t *out_col_idx,
    void *out_values, int base);

/* csr2sell: Turn CSR into sliced ELL, which pads eight like rows at a time.  The _size function
 * finds steps.
 *   row_ptr[rows + 1]
 *   col_idx[nnz]
 *   values[nnz]
 *   out_row_ptr[((rows + 7) / 8) + 1]
 *   out_row_idx[rows]
 *   out_col_idx[steps * 8]
 *   out_values[steps * 8]
 *   out_col_runs[steps]
 */
SPBENCH_API spbench_status spbench_csr2sell_size_i32_i32(
    spbench_handle handle, const int32_t *row_ptr, const int32_t *col_idx, int32_t nnz,
    int32_t rows, int32_t cols, int64_t *size, int base);
SPBENCH_API spbench_status spbench_csr2sell_size_i64_i32(
    spbench_handle handle, const int64_t *row_ptr, const int32_t *col_idx, int64_t nnz,
    int32_t rows, int32_t cols, int64_t *size, int base);
SPBENCH_API spbench_status spbench_csr2sell_size_i64_i64(
    spbench_handle handle, const int64_t *row_ptr, const int64_t *col_idx, int64_t nnz,
    int64_t rows, int64_t cols, int64_t *size, int base);
SPBENCH_API spbench_status spbench_csr2sell_i32_i32(
    spbench_handle handle, const int32_t *row_ptr, const int32_t *col_idx, const void *values,
    int32_t nnz, int32_t rows, int32_t cols, int32_t steps, int value_bytes, int32_t *out_row_ptr,
    int32_t *out_row_idx, int32_t *out_col_idx, void *out_values, int32_t *out_col_runs, int base);
SPBENCH_API spbench_status spbench_csr2sell_i64_i32(
    spbench_handle handle, const int64_t *row_ptr, const int32_t *col_idx, const void *values,
    int64_t nnz, int32_t rows, int32_t cols, int64_t steps, int value_bytes, int64_t *out_row_ptr,
    int32_t *out_row_idx, int32_t *out_col_idx, void *out_values, int32_t *out_col_runs, int base);
SPBENCH_API spbench_status spbench_csr2sell_i64_i64(
    spbench_handle handle, const int64_t *row_ptr, const int64_t *col_idx, const void *values,
    int64_t nnz, int64_t rows, int64_t cols, int64_t steps, int value_bytes, int64_t *out_row_ptr,
    int64_t *out_row_idx, int64_t *out_col_idx, void *out_values, int64_t *out_col_runs, int base);

/* clang-format on */
/* End of that part. */

/* spgemm: C = A B in CSR, in two steps, with the checks of the conversions. A has `rows` rows and
 * `cols` columns. B is the `second` matrix, with `cols` rows. Their columns may be in any order.
 *
 * The _nnz function writes out_row_ptr[rows + 1], and C's number of entries to *out_nnz. If that is
 * too large for the pointers' width, it writes the number and returns invalid_size.
 *
 * The other function takes both, and writes out_col_idx[out_nnz] and out_values[out_nnz]. Each
 * row's columns ascend, and entries that cancel are kept. `type` is "fp64", "fp32", "fc64" or
 * "fc32", and any other gives not_implemented. Pointers that are not C's give invalid_value. */
SPBENCH_API spbench_status
spbench_spgemm_nnz_i32_i32(spbench_handle handle, const int32_t *row_ptr, const int32_t *col_idx,
                           const int32_t *second_row_ptr, const int32_t *second_col_idx,
                           int32_t nnz, int32_t second_nnz, int32_t rows, int32_t cols,
                           int32_t second_cols, int32_t *out_row_ptr, int64_t *out_nnz, int base);
SPBENCH_API spbench_status
spbench_spgemm_nnz_i64_i32(spbench_handle handle, const int64_t *row_ptr, const int32_t *col_idx,
                           const int64_t *second_row_ptr, const int32_t *second_col_idx,
                           int64_t nnz, int64_t second_nnz, int32_t rows, int32_t cols,
                           int32_t second_cols, int64_t *out_row_ptr, int64_t *out_nnz, int base);
SPBENCH_API spbench_status
spbench_spgemm_nnz_i64_i64(spbench_handle handle, const int64_t *row_ptr, const int64_t *col_idx,
                           const int64_t *second_row_ptr, const int64_t *second_col_idx,
                           int64_t nnz, int64_t second_nnz, int64_t rows, int64_t cols,
                           int64_t second_cols, int64_t *out_row_ptr, int64_t *out_nnz, int base);
SPBENCH_API spbench_status spbench_spgemm_i32_i32(
    spbench_handle handle, const int32_t *row_ptr, const int32_t *col_idx, const void *values,
    const int32_t *second_row_ptr, const int32_t *second_col_idx, const void *second_values,
    int32_t nnz, int32_t second_nnz, int32_t rows, int32_t cols, int32_t second_cols,
    const char *type, const int32_t *out_row_ptr, int32_t out_nnz, int32_t *out_col_idx,
    void *out_values, int base);
SPBENCH_API spbench_status spbench_spgemm_i64_i32(
    spbench_handle handle, const int64_t *row_ptr, const int32_t *col_idx, const void *values,
    const int64_t *second_row_ptr, const int32_t *second_col_idx, const void *second_values,
    int64_t nnz, int64_t second_nnz, int32_t rows, int32_t cols, int32_t second_cols,
    const char *type, const int64_t *out_row_ptr, int64_t out_nnz, int32_t *out_col_idx,
    void *out_values, int base);
SPBENCH_API spbench_status spbench_spgemm_i64_i64(
    spbench_handle handle, const int64_t *row_ptr, const int64_t *col_idx, const void *values,
    const int64_t *second_row_ptr, const int64_t *second_col_idx, const void *second_values,
    int64_t nnz, int64_t second_nnz, int64_t rows, int64_t cols, int64_t second_cols,
    const char *type, const int64_t *out_row_ptr, int64_t out_nnz, int64_t *out_col_idx,
    void *out_values, int base);

/* Plugins: a shared library that spbench loads as a back end. docs/plugins.md lists the arrays of
 * each operation. A plugin links nothing of spbench's, and exports these:
 *
 *   const int spbench_plugin_version = SPBENCH_PLUGIN_VERSION;
 *   SPBENCH_EXPORT spbench_status spbench_plugin_OPERATION(spbench_problem *problem);
 *
 * for any of the operations, which is the call that is timed. Later releases add members only at
 * the end of spbench_problem, and keep loading plugins of this version. */
#define SPBENCH_PLUGIN_VERSION 1

#ifdef __cplusplus
#define SPBENCH_EXPORT extern "C" SPBENCH_API
#else
#define SPBENCH_EXPORT SPBENCH_API
#endif

/* An array that the operation does not have is null. */
typedef struct {
    void *row_ptr, *col_ptr, *permutation; /* elements of ptr_bytes */
    void *row_idx, *col_idx;               /* elements of index_bytes */
    void *values;
    uint8_t *present;
    int64_t count;    /* of values; without them, of indices */
    const char *type; /* of values, as in --type: "fp64" */
} spbench_arrays;

typedef struct {
    const char *op;
    int64_t rows, cols;
    int32_t base, ptr_bytes, index_bytes, threads;
    spbench_arrays input, output; /* the input is read-only */
    void *state;                  /* the plugin's own; null at first */
    const char *dup;              /* (re)build: as in --dup, with :TYPE if not the output's */
    const char *monoid, *axis;    /* reduce */
    int64_t ell_width, block_dim;
    const char *layout;           /* spmv and spmm: that of `input` */
    const void *x, *alpha, *beta; /* the products: values of the input's type */
    void *y;                      /* updated in place, and not to be read if beta is 0 */
    void *col_runs;               /* sliced ELL: elements of index_bytes */
    void *stream;                 /* on a GPU: the cudaStream_t or hipStream_t to queue work on */
    int32_t device;               /* on a GPU: its number, as in --device; it is already current */
    int64_t nrhs;                 /* spmm: the columns of x and y, which are stored by rows */
    spbench_arrays second;        /* spgemm: B, in CSR with `cols` rows; read-only */
    int64_t second_cols;
} spbench_problem;

SPBENCH_API extern const int spbench_plugin_version;

/* Optional. A plugin that defines this as "cuda" or "hip" runs on a GPU of that vendor. Its arrays
 * are then in the GPU's memory, except for alpha and beta. */
SPBENCH_API extern const char spbench_plugin_runs_on[];

/* These are optional, and no part of the kernel's time. prepare runs first, and may decline a
 * problem with not_implemented; free then does not run. A gate may free and prepare again. export
 * follows each call whose result is checked, and copies that result to the problem's output. */
SPBENCH_API spbench_status spbench_plugin_prepare(spbench_problem *problem);
SPBENCH_API spbench_status spbench_plugin_export(spbench_problem *problem);
SPBENCH_API void spbench_plugin_free(spbench_problem *problem);

#ifdef __cplusplus
}
#endif
#endif
