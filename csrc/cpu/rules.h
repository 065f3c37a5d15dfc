/* The rules that an array of indices or pointers can be checked against. They are those of `Rule`
 * in spbench/core/signature.py, in the same order. */
#pragma once

typedef enum {
    SPB_NO_RULE,
    SPB_POINTERS,      /* They ascend from base to limit + base. */
    SPB_IN_RANGE,      /* Every index is from base to limit + base - 1. So it is in all below. */
    SPB_ASCENDING,     /* No index is below the one before it. */
    SPB_SORTED_ROWS,   /* Indices ascend strictly within the rows that valid pointers give. */
    SPB_SORTED_TUPLES, /* The pairs of a major index and this one ascend strictly. */
    SPB_PADDED,        /* As in ELL: -1 is padding, and no entry follows it in a row. */
} spb_rule;
