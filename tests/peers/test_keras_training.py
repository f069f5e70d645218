"""A model compiled by real Keras 2 or 3 scores and steps as it does there, or is not compiled."""

import functools
import importlib.util
import sys

import numpy as np
import pytest

import minitf as tf
from tests.peers.running import require, run_peer

rng = np.random.default_rng(0)
X, REAL = rng.normal(size=(8, 2)), rng.normal(size=(8, 3))
CLASSES = np.array([0, 1, 2, 2, 1, 0, 0, 1])
HOT = np.eye(3)[CLASSES]
YES = HOT[:, :1]
STEPS = X.reshape(4, 2, 2) * np.array([[1, 1], [1, 0], [1, 0], [1, 1]])[..., None]
LOGITS = {"from_logits": True}


def case(loss="mse", y=REAL, activation=None, metrics=None, optimizer="sgd", x=X, **rest):
    labels = [each.tolist() for each in (y if isinstance(y, list) else [y])]
    settings = {"loss": loss, "activation": activation, "metrics": metrics, "optimizer": optimizer}
    return {"x": x.tolist(), "y": labels, "units": 3, "steps": 1} | settings | rest


def stepping(optimizer, **settings):
    """With small gradients, so that it matters where epsilon goes."""
    return case(optimizer={optimizer: {"learning_rate": 0.1} | settings}, x=X / 1e4, steps=3)


def modern(optimizer, **settings):
    """With gradients that are large enough to be clipped, for long enough to show a schedule."""
    return case(optimizer={optimizer: {"learning_rate": 0.1} | settings}, steps=6)


def scheduled(kind, optimizer="SGD", initial=0.1, **settings):
    start = {} if "values" in settings else {"initial_learning_rate": initial, "decay_steps": 3}
    return modern(optimizer, learning_rate={f"schedules.{kind}": start | settings})


def classes(*names):
    return [{name: {}} for name in names]


REGRESSION = "MeanSquaredError MeanAbsoluteError MeanAbsolutePercentageError CosineSimilarity"
MARGINS = "Hinge SquaredHinge CategoricalHinge"
SHARES = "KLDivergence Poisson MeanSquaredLogarithmicError CategoricalCrossentropy"
NAMES = ["mae", "mape", "cosine_similarity"]
SPARSE, BINARY, CATEGORICAL = (
    f"{kind}Crossentropy" for kind in ("SparseCategorical", "Binary", "Categorical")
)
BOTH = {
    **{name: case({name: {}}, metrics=classes(name)) for name in REGRESSION.split()},
    **{name: case({name: {}}, HOT, None, [{name: {}}, "accuracy"]) for name in MARGINS.split()},
    **{name: case({name: {}}, HOT, "softmax", classes(name)) for name in SHARES.split()},
    **{f"named-{name}": case(name, metrics=[name]) for name in NAMES},
    **{f"named-{name}": case(name) for name in ("log_cosh", "huber")},
    "LogCosh": case({"LogCosh": {}}, metrics=classes("LogCoshError", "R2Score")),
    "Huber": case({"Huber": {"delta": 0.3}}),
    "signs": case("hinge", YES * 2 - 1, None, ["accuracy", "binary_accuracy"], units=1),
    "equality": case("mse", HOT, "relu", classes("Accuracy")),
    "sparse": case(
        "sparse_categorical_crossentropy", CLASSES, "softmax",
        ["accuracy", {"SparseTopKCategoricalAccuracy": {"k": 2}}, {SPARSE: {}}],
    ),
    "one-hot": case(
        {CATEGORICAL: {"label_smoothing": 0.2}}, HOT, "softmax",
        ["acc", {"TopKCategoricalAccuracy": {"k": 2}}, {"CategoricalAccuracy": {}}],
    ),
    "binary": case(
        {BINARY: {"label_smoothing": 0.2}}, YES, "sigmoid",
        ["accuracy", {"Precision": {"thresholds": 0.3}}, {"Recall": {}}, {BINARY: {}}], units=1,
    ),
    "several-labels": case("binary_crossentropy", HOT, "sigmoid", ["accuracy", "binary_accuracy"]),
    "soft-labels": case("binary_crossentropy", YES * 0.9, "sigmoid", ["accuracy"], units=1),
    "soft-binary-accuracy": case("mse", HOT * 0.9, "sigmoid", ["binary_accuracy"]),
    "sparse-logits": case({SPARSE: LOGITS}, CLASSES, None, ["accuracy", {SPARSE: LOGITS}]),
    "one-hot-logits": case({CATEGORICAL: LOGITS | {"label_smoothing": 0.1}}, HOT),
    "binary-logits": case(
        {BINARY: LOGITS}, HOT, None,
        ["accuracy", "Precision", {"Recall": {}}, {"BinaryAccuracy": {"threshold": 0.0}}],
    ),
    "binary-logit": case({BINARY: LOGITS}, YES, None, ["accuracy"], units=1),
    "saved-later": case({BINARY: LOGITS}, YES, None, ["accuracy"], units=1, saved_later=True),
    "binary-of-softmax": case("binary_crossentropy", HOT, "softmax", ["accuracy"]),
    "binary-of-softmax-layer": case("binary_crossentropy", HOT, softmax_layer=True),
    "classes-of-sigmoid": case("sparse_categorical_crossentropy", CLASSES, "sigmoid"),
    "logits-of-softmax": case({CATEGORICAL: LOGITS}, HOT, "softmax", ["accuracy"]),
    "weighted": case(metrics=["mae"], sample_weight=list(range(8))),
    "masked": case(y=REAL.reshape(4, 2, 3), metrics=["mae"], x=STEPS),
    "masked-weighted": case(
        {SPARSE: LOGITS}, CLASSES.reshape(4, 2), None, ["accuracy"], x=STEPS,
        sample_weight=[[1, 2], [3, 4], [0, 1], [2, 2]],
    ),
    "two-outputs": case(["mse", "mae"], [REAL, HOT], None, ["mae", "mse"], loss_weights=[1, 3]),
    **{name: stepping(name) for name in ("Adam", "Adamax", "RMSprop", "Adagrad", "Adadelta")},
    "Adam-epsilon": stepping("Adam", epsilon=0.1, beta_1=0.5, beta_2=0.9),
    "RMSprop-centered": stepping("RMSprop", centered=True, momentum=0.5, rho=0.7),
    "Adagrad-from-0": stepping("Adagrad", initial_accumulator_value=0.0),
    "momentum": stepping("SGD", momentum=0.9),
    "nesterov": stepping("SGD", momentum=0.9, nesterov=True),
    **{name: stepping(name) for name in ("AdamW", "Nadam")},
    "AdamW-decay": modern("AdamW", weight_decay=0.3, global_clipnorm=0.5),
    "Adam-decay": modern("Adam", weight_decay=0.3),
    "Nadam-betas": modern("Nadam", beta_1=0.7, beta_2=0.9),
    **{name: modern("SGD", **{name: 0.4}) for name in ("clipnorm", "global_clipnorm", "clipvalue")},
    "cosine": scheduled("CosineDecay", alpha=0.2, warmup_steps=2),
    "warm-up": scheduled("CosineDecay", "AdamW", 0.01, warmup_target=0.2, warmup_steps=2),
    "exponential": scheduled("ExponentialDecay", "Nadam", decay_rate=0.5),
    "staircase": scheduled("ExponentialDecay", decay_rate=0.5, staircase=True),
    "polynomial": scheduled("PolynomialDecay", power=2.0, cycle=True),
    "piecewise": scheduled("PiecewiseConstantDecay", boundaries=[1, 3], values=[0.1, 0.2, 0.01]),
    "areas": case(
        "binary_crossentropy", HOT, "sigmoid",
        ["AUC", {"AUC": {"curve": "PR", "name": "pr"}}, {"AUC": {"num_thresholds": 4, "name": "n"}},
         {"AUC": {"num_thresholds": 4, "curve": "PR", "name": "both"}}],
    ),
    "area-of-logits": case({BINARY: LOGITS}, HOT, None, [{"AUC": LOGITS | {"num_thresholds": 5}}]),
    "root": case(metrics=classes("RootMeanSquaredError")),
}  # fmt: skip
ONLY_KERAS_2 = {
    **{f"legacy-{n}": stepping(f"legacy.{n}") for n in ("Adam", "RMSprop", "Adadelta")},
    "legacy-Adamax": stepping("legacy.Adamax", decay=0.5),
    "legacy-Adagrad": stepping("legacy.Adagrad", initial_accumulator_value=0.0, epsilon=1e-5),
    "legacy-centered": stepping("legacy.RMSprop", centered=True),
    "legacy-momentum": stepping("legacy.RMSprop", momentum=0.5),
    "legacy-Nadam": modern("legacy.Nadam"),
    "legacy-schedule": scheduled("ExponentialDecay", "legacy.Adam", decay_rate=0.5),
    "legacy-two-clips": modern("legacy.SGD", clipnorm=0.4, clipvalue=0.3),
    "two-clips": modern("SGD", clipnorm=0.4, clipvalue=0.1),
    "masked-area": case("mse", HOT.reshape(4, 2, 3), "sigmoid", classes("AUC"), x=STEPS),
    "masked-recall": case("mse", HOT.reshape(4, 2, 3), "sigmoid", classes("Recall"), x=STEPS),
}
REFUSED = {  # by the word that the reason must hold
    "amsgrad": stepping("Adam", amsgrad=True),
    "weight_decay": stepping("SGD", weight_decay=0.1),
    "epsilon": stepping("Adagrad", epsilon=0.0),
    "Ftrl": stepping("Ftrl"),
    "InverseTimeDecay": scheduled("InverseTimeDecay", decay_rate=0.5),
    "reduction": case({"MeanSquaredError": {"reduction": "sum"}}),
    "ignore_class": case({SPARSE: {"ignore_class": 0}}, CLASSES, "softmax"),
    "class_id": case("mse", HOT, "sigmoid", [{"Precision": {"class_id": 0}}]),
    "multi_label": case("mse", HOT, "sigmoid", [{"AUC": {"multi_label": True}}]),
    "thresholds": case("mse", HOT, "sigmoid", [{"AUC": {"thresholds": [0.2]}}]),
}
CASES = {"keras": BOTH, "tf_keras": BOTH | ONLY_KERAS_2}


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    @functools.cache
    def results(package):
        for needed in (package, "tensorflow"):
            require(importlib.util.find_spec(needed), f"The package {needed}")
        folder = tmp_path_factory.mktemp(package)
        cases = CASES[package] | {word: each | {"steps": 0} for word, each in REFUSED.items()}
        command = [sys.executable, "-m", "tests.peers.training_side", package]
        settings = {"KERAS_BACKEND": "tensorflow", "KERAS_HOME": str(folder)}
        return folder, run_peer(command, folder, cases, **settings)

    return results


@pytest.mark.parametrize(("package", "label"), [(p, label) for p in CASES for label in CASES[p]])
def test_we_score_and_step_as_keras_does(peer, package, label, tmp_path):
    folder, results = peer(package)
    theirs, given = results[label], CASES[package][label]
    assert "error" not in theirs, theirs["error"]
    loaded = tf.load_model(folder / label)
    assert not loaded.why_not_compiled
    loaded.save(tmp_path, include_optimizer=True)
    x, y = np.float32(given["x"]), [np.float32(each) for each in given["y"]]
    weights = given.get("sample_weight")
    for model in (loaded, tf.load_model(tmp_path)):
        scores = np.ravel(model.evaluate(x, y, sample_weight=weights))
        wanted = list(theirs["scores"].values())
        assert scores[0] == pytest.approx(theirs["scores"]["loss"], rel=1e-4)
        assert sorted(scores) == pytest.approx(sorted(wanted), rel=1e-4, abs=1e-6)  # orders differ
        for _ in range(given["steps"]):
            model.train_on_batch(x, y, sample_weight=weights)
        for ours, stepped in zip(model.weights, theirs["weights"], strict=True):
            np.testing.assert_allclose(ours.numpy(), stepped, rtol=1e-5, atol=2e-5)


@pytest.mark.parametrize("package", CASES)
@pytest.mark.parametrize("word", REFUSED)
def test_what_we_cannot_match_is_not_compiled(peer, package, word):
    folder, results = peer(package)
    assert "error" not in results[word], results[word]["error"]
    with pytest.raises(ValueError, match=word):
        tf.load_model(folder / word).evaluate(X, REAL)
