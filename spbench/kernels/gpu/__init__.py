"""The GPU kernels as functions on device arrays, over one device layer for CUDA and HIP."""
