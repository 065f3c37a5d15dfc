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

/* Expand m + 1 row pointers, which must ascend from base to nnz + base, into nnz row indices.
 * The names give the width of a pointer, then of an index. The checks, in order: a null handle
 * is invalid_handle; a base other than 0 or 1 is invalid_value; a negative size is invalid_size;
 * no rows or no entries is success; a null array is invalid_pointer. */
SPBENCH_API spbench_status spbench_csr2coo_i32_i32(spbench_handle handle, const int32_t *row_ptr,
                                                   int32_t nnz, int32_t m, int32_t *row_idx,
                                                   int base);
SPBENCH_API spbench_status spbench_csr2coo_i64_i32(spbench_handle handle, const int64_t *row_ptr,
                                                   int64_t nnz, int32_t m, int32_t *row_idx,
                                                   int base);
SPBENCH_API spbench_status spbench_csr2coo_i64_i64(spbench_handle handle, const int64_t *row_ptr,
                                                   int64_t nnz, int64_t m, int64_t *row_idx,
                                                   int base);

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
    const char *dup;              /* build: as in --dup, with :TYPE if that is not the output's */
    const char *monoid, *axis;    /* reduce */
    int64_t ell_width, block_dim;
} spbench_problem;

SPBENCH_API extern const int spbench_plugin_version;

/* Both are optional and untimed, and run once for each problem. prepare may decline one with
 * not_implemented, and free then does not run. */
SPBENCH_API spbench_status spbench_plugin_prepare(spbench_problem *problem);
SPBENCH_API void spbench_plugin_free(spbench_problem *problem);

#ifdef __cplusplus
}
#endif
#endif
