import minitf as tf
from benchmarks.workloads import EPSILON, LEARNING_RATE, MOMENTUM

native = tf.tensor

KERNELS = {
    "add": tf.add,
    "exp": tf.exp,
    "sum": tf.sum,
    "batch_norm": lambda *arrays: tf.batch_norm(*arrays, EPSILON),
    "matmul": tf.matmul,
}


def training(images, labels, *weights):
    *hidden, last = map(tf.variable, weights)
    offsets = [tf.variable(tf.zeros(w.shape[1:])) for w in hidden]
    scales = [tf.variable(tf.ones(w.shape[1:])) for w in hidden]
    optimizer = tf.train.momentum(LEARNING_RATE, MOMENTUM)

    def loss():
        x = images
        for w, offset, scale in zip(hidden, offsets, scales):
            z = x @ w
            x = tf.relu(tf.batch_norm(z, *tf.moments(z, 0), offset, scale, EPSILON))
        return tf.losses.softmax_cross_entropy(labels, x @ last)

    return lambda: optimizer.minimize(loss, return_cost=True)
