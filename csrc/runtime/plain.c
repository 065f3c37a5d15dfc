/* Every built-in operator and cast as a plain function, for the generic tier. */
#include <string.h>

#include "cpu/prelude.h"

#pragma GCC diagnostic ignored "-Wunused-variable"

#define PLAIN_OP(name, T, ...)                                                                     \
    static void name(void *out, const void *left, const void *right) {                             \
        T x = *(const T *)left, y = *(const T *)right, z;                                          \
        __VA_ARGS__                                                                                \
        *(T *)out = z;                                                                             \
    }
#define PLAIN_CAST(name, From, To, ...)                                                            \
    static void name(void *out, const void *in) {                                                  \
        From x = *(const From *)in;                                                                \
        *(To *)out = __VA_ARGS__;                                                                  \
    }
#include "plain.def"
#undef PLAIN_OP
#undef PLAIN_CAST

/* The map of the monoid `count`. */
static void count_map(void *out, const void *in, int64_t i, int64_t j) {
    *(int64_t *)out = 1;
}

static const struct {
    const char *name;
    void (*function)(void);
} table[] = {
    {"count_map", (void (*)(void))count_map},
#define PLAIN_OP(name, ...) {#name, (void (*)(void))name},
#define PLAIN_CAST PLAIN_OP
#include "plain.def"
};

/* The address of the function called `name`, or 0. */
SPBENCH_API uintptr_t spb_plain(const char *name) {
    for (size_t k = 0; k < sizeof table / sizeof *table; k++) {
        if (!strcmp(table[k].name, name))
            return (uintptr_t)table[k].function;
    }
    return 0;
}
