"""AUC, RMSE and top-k score a whole epoch, however it is cut into batches."""

import numpy as np
import pytest

import minitf as tf
from minitf.layers.settings.auc import merged

M = tf.metrics
rng = np.random.default_rng(0)
LABELS = np.float32(rng.random((61, 1)) < 0.3)
SCORES = np.float32(np.round(rng.normal(size=(61, 1)) + LABELS, 1))  # with ties
ON_LOGITS = tf.losses.BinaryCrossentropy(from_logits=True)


def by_pairs(labels, scores):
    gaps = scores[labels == 1][:, None] - scores[labels == 0]
    return np.mean((gaps > 0) + (gaps == 0) / 2)


def by_small_steps(labels, scores):
    """The area under precision, as each group of ties is let in a little at a time."""
    x, total = (np.arange(2000) + 0.5) / 2000, 0
    for score in np.unique(scores):
        above, tied = labels[scores > score], labels[scores == score]
        precision = (above.sum() + x * tied.sum()) / (above.size + x * tied.size)
        total += precision.mean() * tied.sum()
    return total / labels.sum()


def passing_on(shape, loss, metrics, jit=None):
    model = tf.sequential([tf.input(shape), tf.layers.activation("linear")])
    model.compile("sgd", loss, metrics, jit=jit)
    return model


@pytest.mark.parametrize(("batch_size", "jit"), [(1, None), (7, None), (7, False), (61, None)])
def test_an_epoch_is_pooled(batch_size, jit):
    metrics = ["auc", "pr_auc", "rmse", M.AUC(5), M.RootMeanSquaredError()]
    model = passing_on([1], ON_LOGITS, metrics, jit)
    root, bins = np.sqrt(np.mean((LABELS - SCORES) ** 2)), np.ceil(4 / (1 + np.exp(-SCORES)))
    areas = by_pairs(LABELS, SCORES), by_small_steps(LABELS, SCORES)
    expected = [*areas, root, by_pairs(LABELS, bins), root]
    assert model.evaluate(SCORES, LABELS, batch_size)[1:] == pytest.approx(expected, rel=1e-6)


def test_steps_with_these_metrics_are_compiled(monkeypatch):
    model = passing_on([1], ON_LOGITS, ["auc", M.AUC(9, "PR"), "rmse", "top_1_accuracy"])
    first = model.evaluate(SCORES[:60], LABELS[:60], 10)
    monkeypatch.setattr(model._stepper, "_forward", None)
    assert model.evaluate(SCORES[:60], LABELS[:60], 10) == first


@pytest.mark.parametrize("scores", [SCORES + 100, SCORES / 100 - 9], ids=["sure", "rare"])
def test_scores_that_crowd_together_keep_their_ranks(scores):
    area = passing_on([1], ON_LOGITS, ["auc"]).evaluate(scores, LABELS)[1]
    assert area == pytest.approx(by_pairs(LABELS, SCORES))


def test_auc_follows_a_softmax_loss():
    logits, hot = np.float32(rng.normal(size=(20, 3))), np.eye(3)[rng.integers(3, size=20)]
    model = passing_on([3], tf.losses.CategoricalCrossentropy(from_logits=True), ["auc"])
    assert model.evaluate(logits, hot, 6)[1] == pytest.approx(
        by_pairs(hot, tf.softmax(logits).numpy())
    )


def test_masked_steps_do_not_count():
    x, y = SCORES[:60].reshape(12, 5, 1).copy(), LABELS[:60].reshape(12, 5, 1)
    x[::2, 3:] = 9
    model = tf.sequential([tf.input([5, 1]), tf.layers.masking(9)])
    model.compile("sgd", ON_LOGITS, ["auc", "rmse"])
    labels, scores = y[x != 9], x[x != 9]
    expected = [by_pairs(labels, scores), np.sqrt(np.mean((labels - scores) ** 2))]
    assert model.evaluate(x, y, 5)[1:] == pytest.approx(expected)


def test_auc_of_nothing_and_of_nan():
    assert M.auc([1, 1], [0.2, 0.3]).item() == M.auc([0, 0], [0.2, 0.3], curve="PR").item() == 0
    assert np.isnan([M.auc([0, 1], [np.nan, 0.3], count).item() for count in (None, 9)]).all()


def test_auc_under_jit_and_vmap():
    rows = tf.tensor(LABELS[:60].reshape(5, 12)), tf.tensor(SCORES[:60].reshape(5, 12))
    expected = [by_pairs(y.numpy(), x.numpy()) for y, x in zip(*rows)]
    assert tf.vmap(M.auc)(*rows).array() == pytest.approx(expected)
    assert [x.item() for x in map(tf.jit(M.auc), *rows)] == pytest.approx(expected)


def test_the_table_holds_each_score_only_a_few_times():
    tables = []
    for _ in range(200):
        tables = merged(tables, [np.float64([[rng.integers(10), 1, 0] for _ in range(4)])])
    assert sum(map(len, tables)) <= 20 and np.concatenate(tables)[:, 1].sum() == 800


@pytest.mark.parametrize("is_sparse", [False, True])
def test_top_k(is_sparse):
    scores, classes = np.float32(rng.random((23, 6))), rng.integers(6, size=23)
    rivals = (scores > scores[np.arange(23), classes, None]).sum(1)
    cls = M.SparseTopKCategoricalAccuracy if is_sparse else M.TopKCategoricalAccuracy
    loss = tf.losses.SparseCategoricalCrossentropy(True) if is_sparse else "mse"
    model = passing_on([6], loss, ["top_2_accuracy", cls(3, name="three")])
    found = model.evaluate(scores, classes if is_sparse else np.eye(6)[classes], 4)
    assert found[1:] == pytest.approx([np.mean(rivals < 2), np.mean(rivals < 3)])
    assert model.metrics_names == ["loss", "top_2_accuracy", "three"]


def test_they_are_saved_with_their_settings_and_names(tmp_path):
    metrics = ["AUC", "pr_auc", "rmse", "top_1_accuracy", M.AUC(4, "PR", name="coarse"), M.auc]
    model = passing_on([1], ON_LOGITS, [*metrics, M.TopKCategoricalAccuracy(1, "one")])
    model.save(tmp_path, include_optimizer=True)
    loaded = tf.load_model(tmp_path)
    assert loaded.metrics_names == model.metrics_names
    assert loaded.evaluate(SCORES, LABELS) == model.evaluate(SCORES, LABELS)


@pytest.mark.parametrize("name", ["rmse", "auc", "top_3_accuracy"])
def test_a_users_metric_is_not_loaded_as_ours(name, tmp_path):
    def metric(y_true, y_pred):
        return y_true * 0 + 7

    metric.__name__ = name
    passing_on([1], "mse", [metric]).save(tmp_path, include_optimizer=True)
    assert f"{name!r} is unknown" in tf.load_model(tmp_path).why_not_compiled
    assert tf.load_model(tmp_path, custom_objects={name: metric}).evaluate(SCORES, LABELS)[1] == 7
