"""Run a saved model over many files on a Dask cluster.

    python examples/dask_predict.py model data predictions [--scheduler tcp://host:8786]

The array `x` of each `data/NAME.npz` gives `predictions/NAME.npy`. Every worker must see those
three folders. `dask_train.py --make-up` makes a model and data to try it on.

If a worker dies, Dask repeats its tasks on another.
"""

import argparse
import uuid
from pathlib import Path

import numpy as np
from dask.distributed import Client, as_completed
from tqdm import tqdm

import minitf as tf


def predict_file(path: Path, model: tf.Model, folder: Path) -> int:
    """Write the predictions for one file, and return their number."""
    try:
        with np.load(path) as file:
            predictions = model.predict(file["x"], batch_size=256).numpy()
    except Exception as error:
        raise RuntimeError(f"cannot predict {path}: {error}") from error
    # A task can be cut short, or run twice. So its file gets its name only once it is whole.
    partial = folder / f".{uuid.uuid4().hex}.partial"
    with partial.open("wb") as file:
        np.save(file, predictions)
    partial.replace(folder / f"{path.stem}.npy")
    return len(predictions)


def main() -> None:
    parser = argparse.ArgumentParser(description="Predict many files on a Dask cluster.")
    parser.add_argument("model", type=Path, help="the folder of a saved model")
    parser.add_argument("data", type=Path, help="a folder of .npz files")
    parser.add_argument("predictions", type=Path, help="the folder to write in")
    parser.add_argument("--scheduler", help="its address; by default, a cluster on this machine")
    options = parser.parse_args()
    if not (paths := sorted(options.data.resolve().glob("*.npz"))):
        parser.error(f"{options.data} holds no .npz files")
    folder = options.predictions.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    local = {} if options.scheduler else {"host": "127.0.0.1", "dashboard_address": None}
    with Client(options.scheduler, **local) as client:
        # One task loads the model, and Dask copies it once to each worker that needs it.
        model = client.submit(tf.load_model, options.model.resolve(), pure=False)
        tasks = client.map(predict_file, paths, model=model, folder=folder, pure=False)
        done = tqdm(as_completed(tasks), total=len(tasks), unit="file")
        rows = sum(task.result() for task in done)
    print(f"Wrote {rows} predictions to {len(paths)} files in {options.predictions}")


if __name__ == "__main__":
    main()
