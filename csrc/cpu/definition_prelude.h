/* What users' text may use. csrc/gpu/user.h offers the same on the GPU. */
#pragma once

#include <complex.h>
#include <float.h>
#include <limits.h>
#include <math.h>

#include "cpu/prelude.h"

/* Declared here, since <stdlib.h> takes longer to read than a kernel's own text. */
int abs(int x);
long labs(long x);
long long llabs(long long x);
