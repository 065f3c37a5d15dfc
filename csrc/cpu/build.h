/* The contract between build's two halves: the sort, which knows index widths and value sizes,
 * and the fold, which knows types and the operator. */
#pragma once

#include "cpu/kernel.h"

/* In an `order` array: this value belongs to the same entry as the one before it. */
#define SPB_REPEAT 0x80000000u

/* Folds `count` source values into target values at `out`. With an `order`, it takes them as that
 * says. Without, they are all one entry if `one_entry`, and otherwise an entry each. */
typedef void (*spb_fold)(const void *params, const void *values, const uint32_t *order,
                         int64_t count, bool one_entry, void *out);

/* The entries ascend. For each k in turn, it folds source value numbers[k] into entry entries[k] at
 * `out`, which already has a value. It casts nothing. */
typedef void (*spb_fold_into)(const void *params, const void *values, const uint32_t *entries,
                              const uint32_t *numbers, int64_t count, void *out);

/* The ways to sort. spbench/kernels/cpu/build.py has their names. */
typedef enum { SPB_ORDERED, SPB_ZONES, SPB_RUNS, SPB_SCATTER, SPB_BUCKETS } spb_method;

struct spb_build {
    const void *rows, *cols, *values;
    /* In place of `cols`, for tuples that are in range and in column order. */
    const void *col_ptr;
    int64_t count, n_rows, n_cols;
    int base, ptr_bytes, index_bytes;
    /* The last two start on a cache line, or have room for SPB_LINE more entries. */
    void *row_ptr, *col_idx, *result;
    /* In place of `row_ptr`, where duplicates are kept. All outputs then start on a cache line. */
    void *row_idx;
    bool keeps_duplicates;
    size_t source_bytes, target_bytes;
    bool casts; /* whether a value that has no duplicate still needs the fold */
    spb_fold fold;
    spb_fold_into fold_into; /* unless it casts, or keeps duplicates */
    const void *params;
    int32_t *method; /* gets the spb_method that ran, unless it is null */
};
