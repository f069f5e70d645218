"""Train one classifier on files that are spread over a Dask cluster.

    python examples/dask_train.py data model [--make-up 8] [--scheduler tcp://host:8786]

Each `data/*.npz` holds features `x` and class numbers `y`, at a path that every worker can read.
A batch takes a share of each file's rows. The workers add up the gradients of their shares, so the
step is the one that a single process would take on the whole batch. (With dropout or batch
normalization it would not be, since each share would draw its own noise and statistics.)

If a worker dies, Dask reads its files again and repeats its tasks on another.
"""

import argparse
from pathlib import Path

import numpy as np
from dask.distributed import Client
from tqdm import trange

import minitf as tf


def make_up(folder: Path, files: int) -> None:
    """Points in a plane, whose class is the ring that they lie in."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    for i in range(files):
        x = rng.normal(size=(rng.integers(500, 1000), 2))
        np.savez(folder / f"{i:04}.npz", x=x, y=np.digitize(np.hypot(*x.T), [0.9, 1.5]))


def new_model(features: int, classes: int) -> tf.Model:
    tf.set_seed(0)
    hidden = tf.layers.dense(32, "tanh", input_shape=[features])
    return tf.sequential([hidden, tf.layers.dense(classes, "softmax")])


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    with np.load(path) as file:
        return file["x"].astype("float32"), file["y"]


def measure(shard) -> tuple[int, int, int]:
    """Its numbers of rows, features and classes."""
    x, y = shard
    return len(x), x.shape[1], int(y.max()) + 1


def share_of_step(shard, model: tf.Model, rows: slice) -> tuple[int, float, list[tf.Tensor]]:
    """A count of examples, and the sums of their losses and gradients. It changes nothing."""
    x, y = (array[rows] for array in shard)
    with tf.GradientTape() as tape:
        loss = tf.losses.sparse_categorical_crossentropy(y, model(x, training=True)).sum()
    return len(x), loss.item(), tape.gradient(loss, model.trainable_variables)


def train(client: Client, paths: list[Path], epochs: int, batch_size: int) -> tf.Model:
    # Not `scatter`: Dask can make again what a task has read, but not what it was handed.
    shards = client.map(read, paths, pure=False)
    sizes, features, classes = zip(*client.gather(client.map(measure, shards)))
    model, optimizer = new_model(features[0], max(classes)), tf.train.adam(0.03)
    steps = min(max(sum(sizes) // batch_size, 1), max(sizes))  # in an epoch
    for step in (bar := trange(epochs * steps, unit="step")):
        rows = slice(step % steps, None, steps)
        shares = client.map(share_of_step, shards, model=model, rows=rows, pure=False)
        counts, losses, gradients = zip(*client.gather(shares))  # in the order of the files
        means = [sum(each) / sum(counts) for each in zip(*gradients)]
        optimizer.apply_gradients(zip(model.trainable_variables, means))
        bar.set_postfix(loss=f"{sum(losses) / sum(counts):.4f}", refresh=False)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a classifier on a Dask cluster.")
    parser.add_argument("data", type=Path, help="a folder of .npz files")
    parser.add_argument("model", type=Path, help="the folder to save the model in")
    parser.add_argument("--scheduler", help="its address; by default, a cluster on this machine")
    parser.add_argument("--make-up", type=int, metavar="FILES", help="first make up the data")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=512)
    options = parser.parse_args()
    if min(options.epochs, options.batch_size) < 1:
        parser.error("--epochs and --batch-size must be at least 1")
    if options.make_up:
        if options.data.exists():
            parser.error(f"--make-up needs a new folder, and {options.data} exists")
        make_up(options.data, options.make_up)
    if not (paths := sorted(options.data.resolve().glob("*.npz"))):
        parser.error(f"{options.data} holds no .npz files. To make some up, add --make-up 8")
    local = {} if options.scheduler else {"host": "127.0.0.1", "dashboard_address": None}
    with Client(options.scheduler, **local) as client:
        model = train(client, paths, options.epochs, options.batch_size)
    model.save(options.model)
    print(f"Saved the model in {options.model}")


if __name__ == "__main__":
    main()
