#pragma once

#include <errno.h>
#include <unistd.h>

#include "cpu/kernel.h"

/* Returns 0, an errno, or -1 if the file ends too soon. */
static inline int read_fully(int file, char *out, int64_t bytes, int64_t offset) {
    for (int64_t done = 0; done < bytes;) {
        const ssize_t got = pread(file, out + done, SPB_MIN(bytes - done, 1 << 30), offset + done);
        if (got == 0 || (got < 0 && errno != EINTR))
            return got ? errno : -1;
        done += SPB_MAX(got, 0);
    }
    return 0;
}
