/* The test for a monoid's terminal value, the same on the CPU and the GPU. */
#pragma once

#if SPB_TERMINAL
#define SPB_SAME_FIELD(T, name, path, x, y) &&x path == y path
#define SPB_IS_TERMINAL(x) (true SPB_FIELDS(SPB_SAME_FIELD, (x), spb_terminal()))
#else
#define SPB_IS_TERMINAL(x) false
#endif
