/* How templates read, combine and write values: inline where the header gave types and operator
 * text, and through the parameter block's function pointers in the generic tier. */
#pragma once

#ifdef SPB_GENERIC

typedef struct {
    _Alignas(16) char bytes[SPB_MAX_VALUE_BYTES];
} spb_value;

#define SPB_FIELDS(X, ...) X(spb_value, whole, , __VA_ARGS__)
#define SPB_FIELD_BYTES SPB_MAX_VALUE_BYTES
#define SPB_CASTS 1
#define SPB_INTEGER 0
#define SOURCE_BYTES(p) ((size_t)(p)->source_bytes)
#define VALUE_BYTES(p) ((size_t)(p)->value_bytes)
#define TARGET_BYTES(p) ((size_t)(p)->target_bytes)
#define has_positions(p) ((p)->positions)

SPB_INLINE spb_value combine(const spb_params *p, spb_value x, spb_value y) {
    spb_value z = x;
    for (const spb_stage *s = p->stages; s < p->stages + p->stages_size; s++)
        s->op(z.bytes + s->offset, x.bytes + s->offset, y.bytes + s->offset);
    return z;
}

/* Element k of a source array, as the value of the entry at (i, j). */
SPB_INLINE spb_value read_source(const spb_params *p, const void *array, int64_t k, int64_t i,
                                 int64_t j) {
    spb_value x, z = {0};
    for (const spb_stage *s = p->stages; s < p->stages + p->stages_size; s++) {
        s->cast(s->map ? x.bytes : z.bytes + s->offset, (const char *)array + k * SOURCE_BYTES(p));
        if (s->map)
            s->map(z.bytes + s->offset, &x, i, j);
    }
    return z;
}

SPB_INLINE spb_value read_value(const spb_params *p, const void *array, int64_t k) {
    spb_value z;
    __builtin_memcpy(&z, (const char *)array + k * VALUE_BYTES(p), VALUE_BYTES(p));
    return z;
}

SPB_INLINE void write_value(const spb_params *p, void *array, int64_t k, spb_value x) {
    __builtin_memcpy((char *)array + k * VALUE_BYTES(p), &x, VALUE_BYTES(p));
}

#define write_target(p, array, k, x)                                                               \
    ((p)->cast_out ? (p)->cast_out((char *)(array) + (k) * TARGET_BYTES(p), &(x))                  \
                   : write_value(p, array, k, x))
#define identity(p) read_value(p, (p)->identity, 0)
#define is_any(p) ((p)->is_any)
#define is_terminal(p, x) ((p)->terminal && !__builtin_memcmp(&(x), (p)->terminal, VALUE_BYTES(p)))

#else

#include "include/terminal.h"

#define SOURCE_BYTES(p) sizeof(spb_source)
#define VALUE_BYTES(p) sizeof(spb_value)
#define TARGET_BYTES(p) sizeof(spb_target)
#define has_positions(p) (SPB_READS_ROW || SPB_READS_COL)

SPB_INLINE spb_value combine(const spb_params *p, spb_value x, spb_value y) {
    return spb_op(x, y);
}

SPB_INLINE spb_value read_source(const spb_params *p, const void *array, int64_t k, int64_t i,
                                 int64_t j) {
    return spb_load(((const spb_source *)array)[k], i, j);
}

SPB_INLINE spb_value read_value(const spb_params *p, const void *array, int64_t k) {
    return ((const spb_value *)array)[k];
}

SPB_INLINE void write_value(const spb_params *p, void *array, int64_t k, spb_value x) {
    ((spb_value *)array)[k] = x;
}

#define write_target(p, array, k, x) (((spb_target *)(array))[k] = SPB_CAST_OUT(x))
#define identity(p) spb_identity()
#define is_any(p) SPB_ANY
#define is_terminal(p, x) SPB_IS_TERMINAL(x)

#endif
