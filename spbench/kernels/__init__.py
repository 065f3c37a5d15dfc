"""Functions on arrays: our kernels on CPUs and GPUs, the peers, and the compiler."""
