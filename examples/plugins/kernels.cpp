// A plugin in C++, with a coosort for every index width. Build and check it with:
//
//   c++ -O2 -shared -fPIC -I"$(spbench --include-dir)" examples/plugins/kernels.cpp -o sort.so
//   spbench check --plugin mine=sort.so
#include <algorithm>
#include <numeric>
#include <utility>

#include "spbench.h"

const int spbench_plugin_version = SPBENCH_PLUGIN_VERSION;

template <typename Pointer, typename Index> static void coosort(const spbench_problem &p) {
    const auto *rows = static_cast<const Index *>(p.input.row_idx);
    const auto *cols = static_cast<const Index *>(p.input.col_idx);
    auto *order = static_cast<Pointer *>(p.output.permutation);
    const int64_t count = p.input.count;
    std::iota(order, order + count, Pointer{0});
    std::stable_sort(order, order + count, [=](Pointer a, Pointer b) {
        return std::make_pair(rows[a], cols[a]) < std::make_pair(rows[b], cols[b]);
    });
    for (int64_t k = 0; k < count; k++) {
        static_cast<Index *>(p.output.row_idx)[k] = rows[order[k]];
        static_cast<Index *>(p.output.col_idx)[k] = cols[order[k]];
    }
}

// SPBENCH_EXPORT includes extern "C", without which spbench could not find the function.
SPBENCH_EXPORT spbench_status spbench_plugin_coosort(spbench_problem *p) {
    if (p->ptr_bytes == 4)
        coosort<int32_t, int32_t>(*p);
    else if (p->index_bytes == 4)
        coosort<int64_t, int32_t>(*p);
    else
        coosort<int64_t, int64_t>(*p);
    return spbench_status_success;
}
