# The same kernels under a second name, which setup.py compiles for CPUs with AVX2 and FMA.

include "_kernels.pyx"
