"""Checkpoints, plateaus and the CSV log."""

import csv
import math

import numpy as np
import pytest

import minitf as tf

C = tf.callbacks
X, Y = np.random.default_rng(0).random((2, 8, 2))


def new_model(metrics=None):
    tf.set_seed(0)
    model = tf.sequential([tf.input([2]), tf.layers.dropout(0.2), tf.layers.dense(2)])
    model.compile(tf.train.adam(0.5), "mse", metrics)
    return model


def fit(model, callbacks, figures, first=0, name="figure"):
    """An epoch for each of `figures`, which go into the logs."""
    told = {"on_epoch_end": lambda epoch, logs: logs.update({name: figures[epoch]})}
    return model.fit(X, Y, 4, len(figures), 0, [told, *callbacks], initial_epoch=first)


def bits(model):
    return [w.numpy().tobytes() for w in model.weights]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("settings", "saved"),
    [
        ({}, "1-3 2-4 3-nan 4-1 5-2"),
        ({"save_best_only": True}, "1-3 4-1"),
        ({"save_best_only": True, "mode": "max"}, "1-3 2-4"),
        ({"save_best_only": True, "initial_value_threshold": 2, "save_weights_only": True}, "4-1"),
    ],
)
def test_which_epochs_are_saved(settings, saved, tmp_path):
    save = C.model_checkpoint(tmp_path / "new" / "{epoch}-{figure:.0f}", "figure", **settings)
    fit(new_model(), [save], [3, 4, math.nan, 1, 2])
    assert names_in(tmp_path / "new") == saved.split()


def test_weights_alone_every_few_batches(tmp_path):
    path, model, other = tmp_path / "{epoch}-{batch}.safetensors", new_model(), new_model()
    fit(model, [C.model_checkpoint(path, save_weights_only=True, save_freq=3)], [0] * 3)
    assert names_in(tmp_path) == ["2-1.safetensors", "3-2.safetensors"]
    other.load_weights(tmp_path / "3-2.safetensors")
    assert bits(other) == bits(model)


@pytest.mark.parametrize("stop", [2, 3, 4])
def test_a_resumed_run_is_the_unbroken_one(stop, tmp_path):
    def callbacks(folder):  # in the order that is least convenient
        return [
            C.model_checkpoint(folder / "last", "figure"),
            C.model_checkpoint(folder / "best", "figure", save_best_only=True),
            C.model_checkpoint(folder / "also last", "figure"),
            C.csv_logger(folder / "log.csv", append=True),
            C.reduce_lr_on_plateau("figure", 0.5, patience=2, cooldown=2),
            C.early_stopping("figure", patience=6),
        ]

    figures, a, b = [2, 1, *[3] * 9], tmp_path / "a", tmp_path / "b"
    fit(new_model(), callbacks(a), figures)
    fit(new_model(), callbacks(b), figures[:stop])
    model = tf.load_model(b / "last")
    assert fit(model, callbacks(b), figures, model.metadata["checkpoint"]["epoch"]).epoch[-1] == 7
    for name in ("last", "best"):
        assert bits(tf.load_model(a / name)) == bits(tf.load_model(b / name))
    assert (a / "log.csv").read_text() == (b / "log.csv").read_text()


@pytest.mark.parametrize(("folder", "saved"), [("old", ["1"]), ("new", ["2"])])
def test_a_resumed_run_must_beat_only_a_best_that_is_there(folder, saved, tmp_path):
    def best_in(folder):
        return [C.model_checkpoint(tmp_path / folder / "{epoch}", "figure", save_best_only=True)]

    fit(new_model(), best_in("old"), [1])
    fit(tf.load_model(tmp_path / "old" / "1"), best_in(folder), [1, 5], first=1)
    assert names_in(tmp_path / folder) == saved


def test_a_folder_appears_only_once_it_is_whole(tmp_path, monkeypatch):
    seen = []

    def crash(*arguments):
        seen.extend(tmp_path.glob("epoch*"))  # what a kill at this moment would leave
        raise OSError("the disk is full")

    monkeypatch.setattr("os.replace", crash)
    with pytest.raises(OSError, match="full"):
        fit(new_model(), [C.model_checkpoint(tmp_path / "epoch{epoch}")], [0])
    assert seen == names_in(tmp_path) == []


def test_the_rate_falls_on_a_plateau():
    slow = C.reduce_lr_on_plateau("figure", 0.5, 1, min_delta=0.5, cooldown=2, min_lr=0.1)
    history = fit(new_model(), [slow], [5, 4, 3.8, 3.8, 3.8, 3, 3, 3, 3, 3])
    assert history.history["learning_rate"] == [0.5] * 3 + [0.25] * 2 + [0.125] * 2 + [0.1] * 3


@pytest.mark.parametrize(
    ("monitor", "rises"),
    [("prc", True), ("val_prc", True), ("auc_2", True), ("top_1_accuracy", True), ("my_auc", True),
     ("rmse", False), ("val_loss", False)],
)  # fmt: skip
def test_which_way_is_better(monitor, rises):
    model = new_model([tf.metrics.AUC(name="prc"), "auc", "auc", "top_1_accuracy", "rmse"])
    stop = C.early_stopping(monitor, patience=9)
    fit(model, [stop], [1, 2], name=monitor)
    assert stop.best == (2 if rises else 1)


def rows_of(path, separator=","):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter=separator))


def test_each_row_is_on_disk_before_the_next_epoch(tmp_path):
    path, counts = tmp_path / "logs" / "log.csv", []
    look = {"on_epoch_begin": lambda: counts.append(len(rows_of(path)))}
    history = fit(new_model(), [C.csv_logger(path), look], [-1, tf.scalar(2), 3])
    assert counts == [0, 2, 3]
    losses = map(repr, history.history["loss"])
    assert rows_of(path)[1:] == [[*row] for row in zip("012", ["-1", "2.0", "3"], losses)]
    fit(new_model(), [C.csv_logger(path)], [1])
    assert len(rows_of(path)) == 2


@pytest.mark.parametrize("separator", [",", "\t", "|"])
def test_text_stays_text_and_columns_keep_their_names(separator, tmp_path):
    path, name = tmp_path / "log.csv", '=é("a,|b")'
    path.write_bytes(f"\ufeffloss{separator}epoch\r\n9{separator}0".encode())  # from a spreadsheet
    for _ in range(2):
        fit(new_model(), [C.csv_logger(path, separator, append=True)], ["@x\ny"], name=name)
    header, old, *new = rows_of(path, separator)
    assert (header, old) == (["loss", "epoch", f"'{name}"], ["9", "0", "NA"])
    assert [row[1:] for row in new] == [["0", "'@x\\ny"]] * 2


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda at: C.model_checkpoint(at / "best.keras"), "name a folder"),
        (lambda at: C.model_checkpoint(at / "{val_loss}"), "'epoch'.* in braces"),
        (lambda at: C.model_checkpoint(at / "best", save_best_only=True), "need validation data"),
        (lambda at: C.csv_logger(at / "other.csv", append=True), "no column 'epoch'"),
        (lambda at: C.reduce_lr_on_plateau(factor=1), "factor"),
        (lambda at: C.reduce_lr_on_plateau("loss"), "follows a schedule"),
    ],
)
def test_a_mistake_is_named(make, cause, tmp_path):
    (tmp_path / "other.csv").write_text("a,b\n")
    model = new_model()
    model.optimizer.learning_rate = tf.train.cosine_decay(0.1, 10)
    with pytest.raises(ValueError, match=cause):
        fit(model, [make(tmp_path)], [0])
    assert names_in(tmp_path) == ["other.csv"] and (tmp_path / "other.csv").read_text() == "a,b\n"
