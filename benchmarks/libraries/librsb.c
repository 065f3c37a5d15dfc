// librsb's product as spmv. It converts the matrix in prepare, and has threads through OpenMP.
#include <rsb.h>
#include <string.h>

#include "spbench.h"

const int spbench_plugin_version = SPBENCH_PLUGIN_VERSION;

SPBENCH_EXPORT spbench_status spbench_plugin_prepare(spbench_problem *p) {
    static int is_started;
    if (strcmp(p->input.type, "fp64") || strcmp(p->layout, "csr") || p->ptr_bytes != 4 || p->base)
        return spbench_status_not_implemented;
    if (!is_started++ && rsb_lib_init(RSB_NULL_INIT_OPTIONS))
        return spbench_status_internal_error;
    p->state = rsb_mtx_alloc_from_csr_const(p->input.values, p->input.row_ptr, p->input.col_idx,
                                            p->input.count, RSB_NUMERICAL_TYPE_DOUBLE, p->rows,
                                            p->cols, 1, 1, RSB_FLAG_DEFAULT_RSB_MATRIX_FLAGS, NULL);
    return p->state ? spbench_status_success : spbench_status_internal_error;
}

SPBENCH_EXPORT spbench_status spbench_plugin_spmv(spbench_problem *p) {
    const rsb_err_t error =
        rsb_spmv(RSB_TRANSPOSITION_N, p->alpha, p->state, p->x, 1, p->beta, p->y, 1);
    return error ? spbench_status_internal_error : spbench_status_success;
}

SPBENCH_EXPORT void spbench_plugin_free(spbench_problem *p) {
    rsb_mtx_free(p->state);
}
