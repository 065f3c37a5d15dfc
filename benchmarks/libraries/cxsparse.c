// CXSparse's transposition as csr2csc. It allocates its result in each call.
#include <string.h>
#include <suitesparse/cs.h>

#include "spbench.h"

const int spbench_plugin_version = SPBENCH_PLUGIN_VERSION;

SPBENCH_EXPORT spbench_status spbench_plugin_prepare(spbench_problem *p) {
    const int has_doubles = p->input.type && !strcmp(p->input.type, "fp64");
    const int is_taken = has_doubles && p->ptr_bytes == 4 && !p->base;
    return is_taken ? spbench_status_success : spbench_status_not_implemented;
}

SPBENCH_EXPORT spbench_status spbench_plugin_csr2csc(spbench_problem *p) {
    // CXSparse stores columns, so to it our rows are the transpose.
    const cs_di transpose = {.nzmax = p->input.count,
                             .m = p->cols,
                             .n = p->rows,
                             .p = p->input.row_ptr,
                             .i = p->input.col_idx,
                             .x = p->input.values,
                             .nz = -1};
    cs_di_spfree(p->state);
    p->state = cs_di_transpose(&transpose, 1);
    return p->state ? spbench_status_success : spbench_status_memory_error;
}

SPBENCH_EXPORT spbench_status spbench_plugin_export(spbench_problem *p) {
    const cs_di *result = p->state;
    memcpy(p->output.col_ptr, result->p, (p->cols + 1) * sizeof(int));
    memcpy(p->output.row_idx, result->i, p->input.count * sizeof(int));
    memcpy(p->output.values, result->x, p->input.count * sizeof(double));
    return spbench_status_success;
}

SPBENCH_EXPORT void spbench_plugin_free(spbench_problem *p) {
    cs_di_spfree(p->state);
}
