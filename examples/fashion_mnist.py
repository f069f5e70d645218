"""Train a small convolutional network to tell ten kinds of clothing apart.

    python examples/fashion_mnist.py [folder]

The data is Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research
(2017). On Debian, `apt install dataset-fashion-mnist` puts it in the default folder.
"""

import argparse
import math
from pathlib import Path

import minitf as tf

BATCH_SIZE = 64
PEAK_RATE = 0.004


def load(folder: Path, part: str) -> tuple[tf.Tensor, tf.Tensor]:
    """Images of 28 x 28 x 1 pixels from 0 to 1, and their class numbers."""
    images = tf.datasets.read_idx(folder / f"{part}-images-idx3-ubyte.gz")
    labels = tf.datasets.read_idx(folder / f"{part}-labels-idx1-ubyte.gz")
    return images.cast("float32").expand_dims(-1) / 255, labels


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a CNN on Fashion-MNIST.")
    parser.add_argument("folder", nargs="?", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()
    try:
        training, test = load(options.folder, "train"), load(options.folder, "t10k")
    except (OSError, ValueError) as error:
        parser.error(f"cannot read Fashion-MNIST: {error}")

    tf.set_seed(0)
    model = tf.sequential(
        [
            tf.input([28, 28, 1]),
            tf.layers.conv2d(filters=16, kernel_size=3, padding="same"),
            tf.layers.max_pooling2d(pool_size=2),
            tf.layers.relu(),  # the same after pooling as before it, and a quarter of the work
            tf.layers.conv2d(filters=32, kernel_size=3, padding="same"),
            tf.layers.max_pooling2d(pool_size=2),
            tf.layers.relu(),
            tf.layers.flatten(),
            tf.layers.dense(units=128, activation="relu"),
            tf.layers.dense(units=10, activation="softmax"),
        ]
    )
    # Large steps to get near a minimum, then ever smaller ones to settle into it.
    steps = options.epochs * math.ceil(len(training[0]) / BATCH_SIZE)
    rate = tf.train.polynomial_decay(PEAK_RATE, steps, end_learning_rate=0)
    model.compile(tf.train.adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.summary()
    model.fit(*training, BATCH_SIZE, options.epochs)
    _, accuracy = model.evaluate(*test, batch_size=250)
    print(f"Accuracy on the test set: {accuracy:.4f}")


if __name__ == "__main__":
    main()
