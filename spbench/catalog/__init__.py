"""The list of all kernels, and the sources that the build generates from it."""
