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

#ifdef __cplusplus
}
#endif
#endif
