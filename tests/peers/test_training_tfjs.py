"""TensorFlow.js refuses a file whose training settings it would otherwise pass over."""

import shutil

import minitf as tf
from tests.peers.running import HERE, require, run_peer

T = tf.train
REFUSED = {
    "clip_norm": (T.adam(clip_norm=1), None),
    "clip_value": (T.sgd(0.1, clip_value=1), None),
    "global_clip_norm": (T.rmsprop(0.1, global_clip_norm=1), None),
    "schedule": (T.adam(T.cosine_decay(0.1, 10)), None),
    "adamw": ("adamw", None),
    "nadam": ("nadam", None),
    **{name: ("adam", [name]) for name in ("auc", "pr_auc", "rmse", "top_2_accuracy")},
    "object": ("adam", [tf.metrics.TopKCategoricalAccuracy(2)]),
}


def test_it_opens_only_what_it_would_train_alike(tmp_path):
    require(shutil.which("node") and (HERE / "node_modules").exists(), "TensorFlow.js")
    cases = REFUSED | {"plain": ("adam", ["accuracy"])}
    for label, (optimizer, metrics) in cases.items():
        model = tf.sequential([tf.layers.dense(units=3, input_shape=[1])])
        model.compile(optimizer, "mse", metrics)
        model.save(tmp_path / label / "ours", include_optimizer=True)
    asked = {label: {"inputs": [[[1]]]} for label in cases}
    results = run_peer(["node", HERE / "tfjs_side.js"], tmp_path, asked)
    assert {label for label in cases if "error" in results[label]["ours"]} == set(REFUSED)
