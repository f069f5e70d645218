"""The examples for Dask, on a local cluster that loses a worker on the way."""

import os
import signal
import sys

import numpy as np
import pytest
from dask.distributed import Client, WorkerPlugin

import minitf as tf
from examples import dask_predict, dask_train


class DiesOnce(WorkerPlugin):
    """Kills the first worker to start its third task of some kind, with all that it holds."""

    def __init__(self, kind, grave):
        self.kind, self.grave, self.started = kind, grave, 0

    def transition(self, key, start, finish, **details):
        self.started += finish == "executing" and self.kind in str(key)
        if self.started == 3:
            try:
                self.grave.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, threads_per_worker=2, **local) as client:
        yield client


@pytest.fixture
def shards(tmp_path):
    dask_train.make_up(tmp_path / "data", 12)
    np.savez(tmp_path / "data/short.npz", x=[[0.5, 0.5]], y=[0])  # most steps take none of it
    return {path.stem: dask_train.read(path) for path in sorted((tmp_path / "data").iterdir())}


@pytest.fixture
def run(client, tmp_path, monkeypatch):
    def run(example, arguments, dies_in):
        client.wait_for_workers(2)
        client.register_plugin(DiesOnce(dies_in, tmp_path / "died"), name="dies once")
        before = set(client.run(os.getpid).values())
        monkeypatch.chdir(tmp_path)
        argv = ["example", *arguments.split(), "--scheduler", client.scheduler.address]
        monkeypatch.setattr(sys, "argv", argv)
        example.main()
        assert len(before - set(client.run(os.getpid).values())) == 1

    return run


def test_training_matches_one_process(run, shards, tmp_path):
    run(dask_train, "data model --epochs 3 --batch-size 2000", dies_in="share_of_step")
    steps = sum(len(x) for x, _ in shards.values()) // 2000
    batches = [
        tuple(np.concatenate([a[step::steps] for a in arrays]) for arrays in zip(*shards.values()))
        for step in range(steps)
    ]
    alone = dask_train.new_model(2, 3)
    alone.compile(tf.train.adam(0.03), "sparse_categorical_crossentropy")
    first, *_, last = alone.fit(batches, epochs=3, verbose=0).history["loss"]
    assert last < first
    spread = tf.load_model(tmp_path / "model")
    for ours, expected in zip(spread.get_weights(), alone.get_weights(), strict=True):
        np.testing.assert_allclose(ours, expected, 0, 1e-5)


def test_every_file_is_predicted_as_in_one_process(run, shards, tmp_path):
    model = dask_train.new_model(2, 3)
    model.save(tmp_path / "model")
    run(dask_predict, "model data out", dies_in="predict_file")
    assert sorted(path.stem for path in (tmp_path / "out").glob("*.npy")) == sorted(shards)
    for name, (x, _) in shards.items():
        found = np.load(tmp_path / "out" / f"{name}.npy")
        np.testing.assert_array_equal(found, model.predict(x, batch_size=256), strict=True)
