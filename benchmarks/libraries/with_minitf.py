import functools

import minitf as tf
from benchmarks.networks import EPSILON, LEARNING_RATE, MOMENTUM

native = tf.tensor


@functools.cache
def _norm_layer():
    return tf.layers.batch_normalization(epsilon=EPSILON)


def batch_norm_training(x, dy):
    layer = _norm_layer()
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = layer(x, training=True)
    return tape.gradient(y, [x, layer.gamma, layer.beta], dy)[0]


def upsample(x):
    return tf.image.resize_bilinear(x, [2 * n for n in x.shape[1:3]], half_pixel_centers=True)


def chain(x, b):
    def f(x):
        for _ in range(250):
            x = x + tf.tanh(x * b) * 0.01
        return tf.sum(x)

    return tf.grad(f)(x)


KERNELS = {
    "add": tf.add,
    "mul": tf.mul,
    "add_transposed": lambda a, b: a + b.T,
    "exp": tf.exp,
    "exp_strided": lambda x: tf.exp(x[::2]),
    "tanh": tf.tanh,
    "sigmoid": tf.sigmoid,
    "softplus": tf.softplus,
    "erf": tf.erf,
    "sin": tf.sin,
    "sinh": tf.sinh,
    "cumsum1": lambda x: tf.cumsum(x, 1),
    "top5": lambda x: tf.topk(x, 5).values,
    "upsample": upsample,
    "pow": tf.pow,
    "atan2": tf.atan2,
    "mod": tf.mod,
    "sum": tf.sum,
    "sum0": lambda x: tf.sum(x, 0),
    "sum1": lambda x: tf.sum(x, 1),
    "sum1_transposed": lambda x: tf.sum(x.T, 1),
    "max1": lambda x: tf.max(x, 1),
    "argmax1": lambda x: tf.argmax(x, 1),
    "softmax": tf.softmax,
    "batch_norm": lambda *arrays: tf.batch_norm(*arrays, EPSILON),
    "batch_norm_training": batch_norm_training,
    "matmul": tf.matmul,
    "chain": chain,
}

PLAIN_LAYERS = {
    "norm": lambda: tf.layers.batch_normalization(epsilon=EPSILON),
    "relu": tf.layers.relu,
    "relu6": lambda: tf.layers.relu(max_value=6),
    "pool": lambda: tf.layers.max_pooling2d(2),
    "flatten": tf.layers.flatten,
    "average": tf.layers.global_average_pooling2d,
}


def network(workload, images, labels, *kernels):
    kernels = iter(kernels)
    x = start = tf.input(images.shape[1:])
    for kind, *settings in workload.layers:
        if kind == "dense":
            x = tf.layers.dense(*settings, weights=[next(kernels), tf.zeros(settings)])(x)
        elif kind in ("conv", "depthwise"):
            kernel, stride = next(kernels), settings[-1]
            if stride > 1:  # "same" would pad one side only
                x = tf.layers.zero_padding2d(1)(x)
            how = {"padding": "valid" if stride > 1 else "same", "use_bias": False}
            how |= {"kernel_size": len(kernel), "strides": stride, "weights": [kernel]}
            is_conv = kind == "conv"
            x = (
                tf.layers.conv2d(settings[1], **how)
                if is_conv
                else tf.layers.depthwise_conv2d(**how)
            )(x)
        elif kind == "keep":
            kept = x
        elif kind == "add":
            x = tf.layers.add()([x, kept])
        else:
            x = PLAIN_LAYERS[kind]()(x)
    model = tf.model(start, x)
    if not workload.training:
        return lambda: model.predict(images)
    model.compile(tf.train.momentum(LEARNING_RATE, MOMENTUM), tf.losses.softmax_cross_entropy)
    return lambda: model.train_on_batch(images, labels)
