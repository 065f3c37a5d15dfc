/* LANE_COUNT values side by side, as a vector where the type allows it. It follows scaling.h. */
#pragma once

#if SPB_COMPLEX
typedef struct {
    spb_value lane[LANE_COUNT];
} lanes;
#define LANE(vector, k) ((vector).lane[k])
#define LANES(...) ((lanes){{__VA_ARGS__}})
#define ALL_LANES(value) ((lanes){{[0 ... LANE_COUNT - 1] = (value)}})
#else
typedef spb_value lanes __attribute__((vector_size(LANE_COUNT * sizeof(spb_value))));
#define LANE(vector, k) ((vector)[k])
#define LANES(...) ((lanes){__VA_ARGS__})
#define ALL_LANES(value) ((value) - (lanes){0})
#endif

SPB_INLINE void add_products(lanes *sums, const spb_value *values, const lanes *x) {
#if SPB_COMPLEX
    for (int k = 0; k < LANE_COUNT; k++)
        LANE(*sums, k) += times(values[k], LANE(*x, k));
#else
    lanes loaded;
    memcpy(&loaded, values, sizeof loaded);
    *sums += loaded * *x;
#endif
}
