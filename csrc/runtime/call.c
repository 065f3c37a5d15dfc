/* Calls a kernel for Python, which can hand over an array much more quickly than take its address.
 */
#include <string.h>

#include "runtime/runtime.h"

/* `packed` has a header and then the parameter block. The header's first byte is the size of the
 * block in words. Each further byte tells which word gets the next of the arrays, or is NOWHERE. */
enum { HEADER_BYTES = 16, NOWHERE = 255 };

static spbench_status call(spb_kernel kernel, const spb_handle *handle, const char *packed,
                           const void *const *arrays, int count) {
    const uint8_t *header = (const uint8_t *)packed;
    const void *block[NOWHERE];
    memcpy(block, packed + HEADER_BYTES, header[0] * sizeof *block);
    for (int k = 0; k < count && header[1 + k] != NOWHERE; k++)
        block[header[1 + k]] = arrays[k];
    return kernel(handle, block);
}

SPBENCH_API spbench_status spb_call_2(spb_kernel kernel, const spb_handle *handle,
                                      const char *packed, const void *a, const void *b) {
    return call(kernel, handle, packed, (const void *[]){a, b}, 2);
}

SPBENCH_API spbench_status spb_call_4(spb_kernel kernel, const spb_handle *handle,
                                      const char *packed, const void *a, const void *b,
                                      const void *c, const void *d) {
    return call(kernel, handle, packed, (const void *[]){a, b, c, d}, 4);
}

SPBENCH_API spbench_status spb_call_8(spb_kernel kernel, const spb_handle *handle,
                                      const char *packed, const void *a, const void *b,
                                      const void *c, const void *d, const void *e, const void *f,
                                      const void *g, const void *h) {
    return call(kernel, handle, packed, (const void *[]){a, b, c, d, e, f, g, h}, 8);
}
