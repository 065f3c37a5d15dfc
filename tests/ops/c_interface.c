#include <assert.h>
#include <spbench.h>
#include <string.h>

#define HOLDS(array, ...) (!memcmp(array, (__typeof__ (*array)[]){__VA_ARGS__}, sizeof array))

/* The matrix [[1 0 2], [0 0 0], [0 3 0]], counted from 1. */
static const int32_t row_ptr[] = {1, 3, 3, 4}, row_idx[] = {1, 1, 3}, col_idx[] = {1, 3, 2};
static const float values[] = {1, 2, 3};

static void sorts_and_transposes(spbench_handle handle) {
    int32_t pointers[4], rows[3], cols[3], order[3];
    float moved[3];
    assert(spbench_coo2csr_i32_i32(handle, row_idx, 3, 3, pointers, 1) == 0);
    assert(HOLDS(pointers, 1, 3, 3, 4));
    assert(spbench_coo2csr_i32_i32(handle, col_idx, 3, 3, pointers, 1) == 7);
    assert(spbench_coosort_i32_i32(handle, col_idx, row_idx, 3, 3, 3, rows, cols, order, 1) == 0);
    assert(HOLDS(rows, 1, 2, 3) && HOLDS(cols, 1, 3, 1) && HOLDS(order, 0, 2, 1));
    const int32_t unsorted[] = {3, 1, 2};
    assert(spbench_csrsort_i32_i32(handle, row_ptr, unsorted, 3, 3, 3, cols, order, 1) == 0);
    assert(HOLDS(cols, 1, 3, 2) && HOLDS(order, 1, 0, 2));
    assert(spbench_csr2csc_i32_i32(handle, row_ptr, col_idx, values, 3, 3, 3, 4, pointers, rows,
                                   moved, 1) == 0);
    assert(HOLDS(pointers, 1, 2, 3, 4) && HOLDS(rows, 1, 3, 1) && HOLDS(moved, 1, 3, 2));
    assert(spbench_csr2csc_i32_i32(handle, row_ptr, col_idx, NULL, 3, 3, 3, 0, pointers, cols, NULL,
                                   1) == 0);
    assert(HOLDS(cols, 1, 3, 1));
    assert(spbench_csr2csc_i32_i32(handle, row_ptr, col_idx, values, 3, 3, 2, 4, pointers, rows,
                                   moved, 1) == 7);
    assert(spbench_csr2csc_i32_i32(handle, row_ptr, col_idx, values, 3, 3, 3, 3, pointers, rows,
                                   moved, 1) == 4);
}

static void converts_to_ell_and_back(spbench_handle handle) {
    int64_t size;
    int32_t slots[6], pointers[4], cols[3];
    float padded[6], back[3];
    assert(spbench_csr2ell_size_i32_i32(handle, row_ptr, col_idx, 3, 3, 3, NULL, 1) == 3);
    assert(spbench_csr2ell_size_i32_i32(handle, row_ptr, col_idx, 3, 3, 3, &size, 1) == 0);
    assert(size == 2);
    assert(spbench_csr2ell_i32_i32(handle, row_ptr, col_idx, values, 3, 3, 3, 1, 4, slots, padded,
                                   1) == 4);
    assert(spbench_csr2ell_i32_i32(handle, row_ptr, col_idx, values, 3, 3, 3, 2, 4, slots, padded,
                                   1) == 0);
    assert(HOLDS(slots, 1, -1, 2, 3, -1, -1) && HOLDS(padded, 1, 0, 3, 2, 0, 0));
    assert(spbench_ell2csr_size_i32_i32(handle, slots, 3, 3, 2, &size, 1) == 0 && size == 3);
    assert(spbench_ell2csr_i32_i32(handle, slots, padded, 2, 3, 3, 2, 4, pointers, cols, back, 1) ==
           4);
    assert(spbench_ell2csr_i32_i32(handle, slots, padded, 3, 3, 3, 2, 4, pointers, cols, back, 1) ==
           0);
    assert(HOLDS(pointers, 1, 3, 3, 4) && HOLDS(cols, 1, 3, 2) && HOLDS(back, 1, 2, 3));
}

static void converts_to_bsr_and_back(spbench_handle handle) {
    int64_t size;
    int32_t block_ptr[3], block_cols[3], pointers[5], cols[12];
    float blocks[12], spread[12];
    assert(spbench_csr2bsr_size_i32_i32(handle, row_ptr, col_idx, 3, 3, 3, 0, &size, 1) == 4);
    assert(spbench_csr2bsr_size_i32_i32(handle, row_ptr, col_idx, 3, 3, 3, 2, &size, 1) == 0);
    assert(size == 3);
    assert(spbench_csr2bsr_i32_i32(handle, row_ptr, col_idx, values, 3, 3, 3, 2, 2, 4, block_ptr,
                                   block_cols, blocks, 1) == 4);
    assert(spbench_csr2bsr_i32_i32(handle, row_ptr, col_idx, values, 3, 3, 3, 2, 3, 4, block_ptr,
                                   block_cols, blocks, 1) == 0);
    assert(HOLDS(block_ptr, 1, 3, 4) && HOLDS(block_cols, 1, 2, 1));
    assert(HOLDS(blocks, 1, 0, 0, 0, 2, 0, 0, 0, 0, 3, 0, 0));
    assert(spbench_bsr2csr_i32_i32(handle, block_ptr, block_cols, blocks, 3, 3, 3, 2, 4, pointers,
                                   cols, spread, 1) == 0);
    assert(HOLDS(pointers, 1, 5, 9, 11, 13) && HOLDS(cols, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 1, 2));
    assert(HOLDS(spread, 1, 0, 2, 0, 0, 0, 0, 0, 0, 3, 0, 0));
}

static void multiplies_in_two_steps(spbench_handle handle) {
    int32_t pointers[4], cols[3];
    float sums[3];
    int64_t count;
    assert(spbench_spgemm_nnz_i32_i32(handle, row_ptr, col_idx, row_ptr, col_idx, 3, 3, 3, 3, 3,
                                      pointers, &count, 1) == 0);
    assert(count == 3 && HOLDS(pointers, 1, 4, 4, 4));
#define SECOND_STEP(type, pointers)                                                                \
    spbench_spgemm_i32_i32(handle, row_ptr, col_idx, values, row_ptr, col_idx, values, 3, 3, 3, 3, \
                           3, type, pointers, 3, cols, sums, 1)
    assert(SECOND_STEP("fp32", pointers) == 0);
    assert(HOLDS(cols, 1, 2, 3) && HOLDS(sums, 1, 6, 2));
    assert(SECOND_STEP("fp32", row_ptr) == spbench_status_invalid_value);
    assert(SECOND_STEP("int8", pointers) == spbench_status_not_implemented);
    assert(spbench_spgemm_nnz_i32_i32(handle, row_ptr, col_idx, row_ptr, col_idx, 3, 3, 3, 3, 2,
                                      pointers, &count, 1) == 7);
}

int main(void) {
    spbench_handle handle;
    assert(spbench_create_handle(NULL) == spbench_status_invalid_pointer);
    assert(spbench_create_handle(&handle) == spbench_status_success);
    assert(spbench_set_threads(handle, 0) == spbench_status_invalid_value);
    assert(spbench_set_threads(handle, 3) == spbench_status_success);

    /* Each call is also wrong in every way that is checked later. */
    assert(spbench_csr2coo_i32_i32(NULL, NULL, -1, -1, NULL, 2) == 1);
    assert(spbench_csr2coo_i32_i32(handle, NULL, -1, -1, NULL, 2) == 7);
    assert(spbench_csr2coo_i32_i32(handle, NULL, -1, 0, NULL, 0) == 4);
    assert(spbench_csr2coo_i32_i32(handle, NULL, 0, -1, NULL, 0) == 4);
    assert(spbench_csr2coo_i32_i32(handle, NULL, 0, 5, NULL, 0) == 0);
    assert(spbench_csr2coo_i32_i32(handle, NULL, 5, 0, NULL, 1) == 0);
    assert(spbench_csr2coo_i32_i32(handle, NULL, 5, 5, NULL, 1) == 3);

    int32_t narrow_ptr[] = {0, 2, 2, 3}, narrow[3];
    int64_t wide_ptr[] = {1, 3, 3, 4}, wide[3];
    assert(spbench_csr2coo_i32_i32(handle, narrow_ptr, 3, 3, NULL, 0) == 3);
    assert(spbench_csr2coo_i32_i32(handle, narrow_ptr, 3, 3, narrow, 0) == 0);
    assert(!memcmp(narrow, (int32_t[]){0, 0, 2}, sizeof narrow));
    assert(spbench_csr2coo_i64_i32(handle, wide_ptr, 3, 3, narrow, 1) == 0);
    assert(!memcmp(narrow, (int32_t[]){1, 1, 3}, sizeof narrow));
    assert(spbench_csr2coo_i64_i64(handle, wide_ptr, 3, 3, wide, 1) == 0);
    assert(!memcmp(wide, (int64_t[]){1, 1, 3}, sizeof wide));

    sorts_and_transposes(handle);
    converts_to_ell_and_back(handle);
    converts_to_bsr_and_back(handle);
    multiplies_in_two_steps(handle);

    assert(!strcmp(spbench_status_name(8), "arch_mismatch"));
    assert(spbench_destroy_handle(NULL) == spbench_status_invalid_handle);
    return spbench_destroy_handle(handle);
}
