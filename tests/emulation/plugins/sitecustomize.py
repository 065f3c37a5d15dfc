"""With this folder in PYTHONPATH, a plugin's process has the emulated GPUs too."""

from emulation import EMULATED_32, EMULATED_64

from spbench.kernels.gpu import backend

backend.CUDA, backend.HIP = EMULATED_32.implementation, EMULATED_64.implementation
