/* A plan has a slot for each tuple, and a reach for each block of tuples. */
#pragma once

#include <stdint.h>

/* A slot is the number of the tuple's entry, with this bit if no earlier tuple has that entry. */
#define SPB_FIRST 0x80000000u

enum { SPB_PLAN_BLOCK = 512 }; /* _BLOCK in spbench/kernels/cpu/plan.py */

/* The least and the greatest entry of a block. */
typedef struct {
    uint32_t low, high;
} spb_reach;
