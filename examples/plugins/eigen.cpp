// Eigen as a peer: setFromTriplets for build, and a transposed copy for csr2csc. Run it with:
//
//   c++ -O3 -DNDEBUG -shared -fPIC -I"$(spbench --include-dir)" -I/usr/include/eigen3
//       examples/plugins/eigen.cpp -o eigen.so
//   spbench build --plugin eigen=eigen.so --backend c,scipy
//
// Eigen owns its result, which the untimed export copies out.
#include <Eigen/SparseCore>
#include <algorithm>
#include <cstring>
#include <vector>

#include "spbench.h"

const int spbench_plugin_version = SPBENCH_PLUGIN_VERSION;

using Csr = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using Csc = Eigen::SparseMatrix<double, Eigen::ColMajor>;

struct State {
    std::vector<Eigen::Triplet<double>> triplets;
    Csr built;
    Csc transposed;
};

static bool is_build(const spbench_problem *p) {
    return !std::strcmp(p->op, "build");
}

template <typename Matrix>
static void copy_out(const Matrix &matrix, void *pointers, void *indices, void *values) {
    std::copy_n(matrix.outerIndexPtr(), matrix.outerSize() + 1, static_cast<int *>(pointers));
    std::copy_n(matrix.innerIndexPtr(), matrix.nonZeros(), static_cast<int *>(indices));
    std::copy_n(matrix.valuePtr(), matrix.nonZeros(), static_cast<double *>(values));
}

// Untimed: Eigen gets the tuples in the form that it prefers.
SPBENCH_EXPORT spbench_status spbench_plugin_prepare(spbench_problem *p) {
    const bool has_doubles = p->input.type && !std::strcmp(p->input.type, "fp64") &&
                             !std::strcmp(p->output.type, "fp64");
    const bool is_other_dup = is_build(p) && std::strcmp(p->dup, "plus");
    if (!has_doubles || p->ptr_bytes != 4 || p->base || is_other_dup)
        return spbench_status_not_implemented;
    auto *state = new State;
    for (int64_t k = 0; is_build(p) && k < p->input.count; k++) {
        state->triplets.emplace_back(static_cast<const int *>(p->input.row_idx)[k],
                                     static_cast<const int *>(p->input.col_idx)[k],
                                     static_cast<const double *>(p->input.values)[k]);
    }
    p->state = state;
    return spbench_status_success;
}

SPBENCH_EXPORT spbench_status spbench_plugin_build(spbench_problem *p) {
    State &state = *static_cast<State *>(p->state);
    Csr matrix(p->rows, p->cols);
    matrix.setFromTriplets(state.triplets.begin(), state.triplets.end());
    state.built.swap(matrix);
    return spbench_status_success;
}

SPBENCH_EXPORT spbench_status spbench_plugin_csr2csc(spbench_problem *p) {
    const Eigen::Map<const Csr> matrix(
        p->rows, p->cols, p->input.count, static_cast<const int *>(p->input.row_ptr),
        static_cast<const int *>(p->input.col_idx), static_cast<const double *>(p->input.values));
    Csc transposed(matrix);
    static_cast<State *>(p->state)->transposed.swap(transposed);
    return spbench_status_success;
}

SPBENCH_EXPORT spbench_status spbench_plugin_export(spbench_problem *p) {
    const State &state = *static_cast<State *>(p->state);
    if (is_build(p))
        copy_out(state.built, p->output.row_ptr, p->output.col_idx, p->output.values);
    else
        copy_out(state.transposed, p->output.col_ptr, p->output.row_idx, p->output.values);
    return spbench_status_success;
}

SPBENCH_EXPORT void spbench_plugin_free(spbench_problem *p) {
    delete static_cast<State *>(p->state);
}
