#include <assert.h>
#include <spbench.h>
#include <string.h>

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

    assert(!strcmp(spbench_status_name(8), "arch_mismatch"));
    assert(spbench_destroy_handle(NULL) == spbench_status_invalid_handle);
    return spbench_destroy_handle(handle);
}
