import numpy as np

from benchmarks.libraries import numpy_style

native = np.array
KERNELS = numpy_style.kernels(np)


def network(workload, *arrays):
    return None  # it has neither gradients nor convolution
