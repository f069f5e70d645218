import autograd
import autograd.numpy as xp

from benchmarks.libraries import numpy_style

native = xp.array
KERNELS = numpy_style.kernels(xp, autograd.grad)


def network(workload, images, labels, *kernels):
    if images.ndim == 4:
        return None  # it has no convolution over channels
    return numpy_style.training(xp, autograd.value_and_grad, workload, images, labels, kernels)
