import jax
import jax.numpy as xp
from jax import lax

from benchmarks.libraries import numpy_style

jax.config.update("jax_enable_x64", True)  # or the float64 rows would run in float32
native = xp.asarray


def finished(function):
    """JAX returns before it has computed."""
    return lambda *arrays: function(*arrays).block_until_ready()


def windows(kind, x, kernel=None, stride=1):
    if kind == "pool":
        return lax.reduce_window(x, -xp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    size, groups = len(kernel), x.shape[-1] if kind == "depthwise" else 1
    kernel = kernel.reshape(size, size, 1, -1) if kind == "depthwise" else kernel
    how = {"dimension_numbers": ("NHWC", "HWIO", "NHWC"), "feature_group_count": groups}
    return lax.conv_general_dilated(x, kernel, (stride, stride), [(size // 2,) * 2] * 2, **how)


FUNCTIONS = numpy_style.kernels(xp, jax.grad) | {
    "sigmoid": jax.nn.sigmoid,
    "softmax": jax.nn.softmax,
}
KERNELS = {name: finished(function) for name, function in FUNCTIONS.items()}


def network(workload, images, labels, *kernels, compiled=lambda function: function):
    if workload.training:
        data = (images, labels, kernels)
        return numpy_style.training(xp, jax.value_and_grad, workload, *data, windows, compiled)
    weights = numpy_style.first_weights(xp, workload.layers, kernels)
    predict = finished(compiled(lambda w, x: numpy_style.forward(xp, workload, w, x, windows)))
    return lambda: predict(weights, images)
