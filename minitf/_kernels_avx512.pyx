# The same kernels under a third name, which setup.py compiles for CPUs with AVX-512.

include "_kernels.pyx"
