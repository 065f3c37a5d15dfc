/* The public functions of spgemm. They check their arguments, and call its two kernels. */
#include <string.h>

#include "cpu/prelude.h"
#include "hashes.h"
#include "runtime/arguments.h"

typedef void spb_ptr, spb_index;
#include "spgemm_params.h"

/* Without a `type`, this is the first step. */
static spbench_status step(spbench_handle handle, int ptr_bytes, int index_bytes, const char *type,
                           int64_t out_nnz, spb_params p) {
    const struct {
        const char *name;
        int bytes;
        uint64_t hash;
    } kernels[] = {{NULL, 0, HASH_spgemm_nnz(ptr_bytes, index_bytes)},
                   {"fp64", 8, HASH_spgemm_fp64(ptr_bytes, index_bytes)},
                   {"fp32", 4, HASH_spgemm_fp32(ptr_bytes, index_bytes)},
                   {"fc64", 16, HASH_spgemm_fc64(ptr_bytes, index_bytes)},
                   {"fc32", 8, HASH_spgemm_fc32(ptr_bytes, index_bytes)}};
    size_t k = type != NULL;
    while (k && strcmp(type, kernels[k].name)) {
        if (++k == sizeof kernels / sizeof *kernels)
            return spbench_status_not_implemented;
    }
    if (!handle)
        return spbench_status_invalid_handle;
    if (p.base != 0 && p.base != 1)
        return spbench_status_invalid_value;
    if ((p.rows | p.cols | p.second_cols | p.nnz | p.second_nnz | out_nnz) < 0)
        return spbench_status_invalid_size;
    if (!p.report)
        return spbench_status_invalid_pointer;
    const int value_bytes = kernels[k].bytes;
    const spb_size rows = p.rows, cols = p.cols;
    const spb_array arrays[] = {
        {p.row_ptr, ptr_bytes, rows + 1, p.nnz, true, SPB_POINTERS},
        {p.col_idx, index_bytes, p.nnz, cols, false, SPB_IN_RANGE},
        {p.values, value_bytes, p.nnz, 0, false, SPB_NO_RULE},
        {p.second_row_ptr, ptr_bytes, cols + 1, p.second_nnz, true, SPB_POINTERS},
        {p.second_col_idx, index_bytes, p.second_nnz, p.second_cols, false, SPB_IN_RANGE},
        {p.second_values, value_bytes, p.second_nnz, 0, false, SPB_NO_RULE},
        {p.out_row_ptr, ptr_bytes, rows + 1, out_nnz, true, type ? SPB_POINTERS : SPB_NO_RULE},
        {p.out_col_idx, index_bytes, out_nnz, p.second_cols, false, SPB_NO_RULE},
        {p.out_values, value_bytes, out_nnz, 0, false, SPB_NO_RULE},
    };
    const spbench_status status = spb_check_arrays(handle, arrays, sizeof arrays / sizeof *arrays,
                                                   ptr_bytes, index_bytes, rows, p.base);
    if (status)
        return status;
    p.col_idx = spb_or_empty(p.col_idx), p.second_col_idx = spb_or_empty(p.second_col_idx);
    p.out_col_idx = spb_or_empty(p.out_col_idx), p.out_values = spb_or_empty(p.out_values);
    p.most = INT64_MAX;
    return spb_run_prebuilt(kernels[k].hash, handle, &p);
}

#define SHARED_MEMBERS                                                                             \
    .row_ptr = row_ptr, .col_idx = col_idx, .second_row_ptr = second_row_ptr,                      \
    .second_col_idx = second_col_idx, .nnz = nnz, .second_nnz = second_nnz, .rows = rows,          \
    .cols = cols, .second_cols = second_cols, .out_row_ptr = (void *)out_row_ptr, .base = base

#define TRACE()                                                                                    \
    spb_log(handle, SPB_TRACE, "%s(nnz=%lld, second_nnz=%lld, rows=%lld, cols=%lld)\n", __func__,  \
            (long long)nnz, (long long)second_nnz, (long long)rows, (long long)cols)

#define FUNCTIONS(widths, P, I)                                                                    \
    spbench_status spbench_spgemm_nnz_##widths(                                                    \
        spbench_handle handle, const P *row_ptr, const I *col_idx, const P *second_row_ptr,        \
        const I *second_col_idx, P nnz, P second_nnz, I rows, I cols, I second_cols,               \
        P *out_row_ptr, int64_t *out_nnz, int base) {                                              \
        TRACE();                                                                                   \
        return step(handle, sizeof(P), sizeof(I), NULL, 0,                                         \
                    (spb_params){SHARED_MEMBERS, .report = out_nnz});                              \
    }                                                                                              \
                                                                                                   \
    spbench_status spbench_spgemm_##widths(                                                        \
        spbench_handle handle, const P *row_ptr, const I *col_idx, const void *values,             \
        const P *second_row_ptr, const I *second_col_idx, const void *second_values, P nnz,        \
        P second_nnz, I rows, I cols, I second_cols, const char *type, const P *out_row_ptr,       \
        P out_nnz, I *out_col_idx, void *out_values, int base) {                                   \
        TRACE();                                                                                   \
        return step(handle, sizeof(P), sizeof(I), type ? type : "", out_nnz,                       \
                    (spb_params){SHARED_MEMBERS, .values = values, .second_values = second_values, \
                                 .out_col_idx = out_col_idx, .out_values = out_values,             \
                                 .report = &(int64_t){0}});                                        \
    }

FUNCTIONS(i32_i32, int32_t, int32_t)
FUNCTIONS(i64_i32, int64_t, int32_t)
FUNCTIONS(i64_i64, int64_t, int64_t)
