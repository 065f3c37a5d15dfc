/* A plugin of version 1, with csr2coo and the sum of all entries. */
#include <stdlib.h>
#include <string.h>

#include "spbench.h"

const int spbench_plugin_version = SPBENCH_PLUGIN_VERSION;

/* Untimed: decline what the kernels cannot do, and reserve any work space in p->state. */
spbench_status spbench_plugin_prepare(spbench_problem *p) {
    if (p->ptr_bytes != 4)
        return spbench_status_not_implemented;
    if (strcmp(p->op, "reduce"))
        return spbench_status_success;
    if (strcmp(p->monoid, "plus") || strcmp(p->axis, "all") || strcmp(p->input.type, "fp64") ||
        strcmp(p->output.type, "fp64"))
        return spbench_status_not_implemented;
    p->state = malloc((p->rows + 1) * sizeof(double));
    return p->state ? spbench_status_success : spbench_status_memory_error;
}

void spbench_plugin_free(spbench_problem *p) {
    free(p->state);
}

SPBENCH_EXPORT spbench_status spbench_plugin_csr2coo(spbench_problem *p) {
    const int32_t *row_ptr = p->input.row_ptr, base = p->base;
    int32_t *row_idx = p->output.row_idx;
    for (int32_t row = 0; row < p->rows; row++) {
        for (int32_t k = row_ptr[row], end = row_ptr[row + 1]; k < end; k++)
            row_idx[k - base] = row + base;
    }
    return spbench_status_success;
}

/* Sums each row, and then the rows' sums. */
SPBENCH_EXPORT spbench_status spbench_plugin_reduce(spbench_problem *p) {
    const int32_t *row_ptr = p->input.row_ptr;
    const double *values = p->input.values;
    double *sums = p->state, total = 0;
    for (int64_t row = 0; row < p->rows; row++) {
        double sum = 0;
        for (int32_t k = row_ptr[row]; k < row_ptr[row + 1]; k++)
            sum += values[k - p->base];
        sums[row] = sum;
    }
    for (int64_t row = 0; row < p->rows; row++)
        total += sums[row];
    *(double *)p->output.values = total;
    return spbench_status_success;
}
