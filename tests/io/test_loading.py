"""Every form of topology and of weight name, against results worked out by hand."""

import json
import zipfile

import numpy as np
import pytest

import minitf as tf
from tests.io.samples import FIXTURE, contents, record, scale, stack, start, write

FIRST = scale("d", batch_input_shape=[None, 1])
POLICY = {"class_name": "DTypePolicy", "config": {"name": "mixed_float16"}}


def functional(layers, output, name="net", calls=()):
    return record(
        "Functional", name, *calls, layers=layers, input_layers=[["x", 0, 0]], output_layers=output
    )


def tensor3(name, call=0):
    return {"class_name": "__keras_tensor__", "config": {"keras_history": [name, call, 0]}}


def call3(name, call=0, *more, **keywords):
    return {"args": [tensor3(name, call), *more], "kwargs": keywords}


def twice_nested(first):
    inner = stack(scale("d")) | {"inbound_nodes": [[["x", 0, 0, {}]], [["stack", first, 0, {}]]]}
    return functional([start(), inner], [["stack", first + 1, 0]])


INNER3 = functional([start(), scale("d", call3("x"))], ["d", 0, 0], "in", [call3("x"), call3("in")])
TIMES_THREE = {  # a topology whose one weight is 3, and what it makes of 1
    "list": ({"class_name": "Sequential", "config": [FIRST]}, 3),
    "wrapped": ({"model_config": record("Sequential", "s", layers=[FIRST])}, 3),
    "built later": (record("Sequential", "s", layers=[scale("d")], build_input_shape=[None, 1]), 3),
    "policy": (stack(scale("d", dtype=POLICY, quantization_config=None, groups=1)), 3),
    "out of order": (
        functional([scale("d", [["x", 0, 0]], [["d", 0, 0]]), start()], [["d", 1, 0]]),
        9,
    ),
    "nested, from 1": (twice_nested(1), 9),
    "nested, from 0": (twice_nested(0), 9),
    "nested, Keras 3": (functional([start(), INNER3], {"y": ["in", 2, 0]}), 9),
    "shared by models": (stack(stack(scale("d"), name="a"), stack(scale("d"), name="b")), 9),
    "Keras 2 sigmoid": (stack(scale("d", activation="hard_sigmoid")) | {"keras_version": "2.9"}, 1),
}


@pytest.mark.parametrize(("topology", "wanted"), TIMES_THREE.values(), ids=TIMES_THREE)
def test_topologies(tmp_path, topology, wanted):
    model = tf.load_model(write(tmp_path, topology, {"d/kernel": [[3]]}))
    assert model.predict([[1]]).item() == wanted
    assert len(model.weights) == 1


@pytest.mark.parametrize(("version", "slope"), [("2.15.0", 1 / 5), ("3.1.0", 1 / 6)])
def test_hard_sigmoid_depends_on_the_writer(tmp_path, version, slope):
    topology = stack(record("Activation", "a", activation="hard_sigmoid"))
    model = tf.load_model(write(tmp_path, topology | {"keras_version": version}, {}))
    assert model.predict([[1]]).item() == pytest.approx(0.5 + slope)


@pytest.mark.parametrize(
    "form", ["{}/kernel", "{}/cell/kernel", "stack/{}/kernel", "{}/0", "{}/vars/0", "{}/kernel:0"]
)
def test_weights_match_by_name(tmp_path, form):
    weights = {form.format("b"): [[2]], form.format("a"): [[3]]}
    model = tf.load_model(write(tmp_path, stack(scale("a"), scale("b")), weights))
    assert [w.item() for w in model.weights] == [3, 2]


def test_namesakes_in_two_models_keep_their_own_weights(tmp_path):
    topology = stack(stack(scale("d"), name="a"), stack(scale("d"), name="b"))
    model = tf.load_model(write(tmp_path, topology, {"b/d/kernel": [[2]], "a/d/kernel": [[3]]}))
    assert [w.item() for w in model.weights] == [3, 2]


def masked_mean(padding):
    layers = [
        start(shape=[3]),
        record("Embedding", "e", call3("x"), input_dim=3, output_dim=1, mask_zero=True),
        record("NotEqual", "ne", call3("x", 0, padding)),
        record(
            "GlobalAveragePooling1D",
            "mean",
            call3("e", mask=tensor3("ne")),
            data_format="channels_last",
        ),
    ]
    return functional(layers, ["mean", 0, 0]), {"e/embeddings": [[100], [1], [2]]}


def test_a_mask_that_is_written_as_ops_is_heeded(tmp_path):
    assert tf.load_model(write(tmp_path, *masked_mean(0))).predict([[1, 2, 0]]).item() == 1.5
    assert tf.load_model(write(tmp_path, *masked_mean(2))).predict([[1, 2, 0]]).item() == 50.5


def test_everything_unsupported_is_listed_at_once(tmp_path):
    inner = stack(record("Hashing", "hash"), scale("d", activation="os.system", lora_rank=4))
    with pytest.raises(ValueError, match=r"model\.json") as caught:
        tf.load_model(write(tmp_path, stack(record("Lambda", "f", function="..."), inner), {}))
    assert all(w in str(caught.value) for w in ("Lambda", "Hashing", "os.system", "lora_rank"))


@pytest.mark.parametrize("inside", ["", "модель/"])
def test_zip_with_litter_bom_and_metadata(tmp_path, inside):
    folder = write(
        tmp_path / "é", stack(scale("d")), {"d/kernel": [[3]]}, userDefinedMetadata={"a": 1}
    )
    text = json.dumps(json.loads((folder / "model.json").read_text()), indent=1)
    (folder / "model.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    (folder / "metadata.json").write_bytes('{"labels": ["猫"]}'.encode())
    with zipfile.ZipFile(tmp_path / "m.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/model.json", "litter")
        for name, data in contents(folder).items():
            archive.writestr(inside + name, data)
    for path in (folder, str(folder / "model.json"), tmp_path / "m.zip"):
        model = tf.load_layers_model(path)
        assert model.predict([[1]]).item() == 3
        assert model.metadata == {"a": 1, "labels": ["猫"]}
    with pytest.raises(ValueError, match="is a layers model"):
        tf.load_graph_model(folder)


@pytest.mark.parametrize("amsgrad", [False, True])
def test_keras_training_config(tmp_path, amsgrad):
    adam = {"class_name": "Adam", "config": {"lr": 0.5, "beta_1": 0.8, "amsgrad": amsgrad}}
    loss = {"class_name": "MeanSquaredError", "config": {"reduction": "auto", "name": "l"}}
    topology = stack(scale("d")) | {"training_config": {"loss": loss, "optimizer_config": adam}}
    model = tf.load_model(write(tmp_path, topology, {"d/kernel": [[3]]}))
    assert model.predict([[1]]).item() == 3
    if amsgrad:
        with pytest.raises(ValueError, match="amsgrad"):
            model.train_on_batch([[1]], [[0]])
    else:
        model.train_on_batch([[1]], [[0]])
        assert (model.optimizer.beta1, model.weights[0].item()) == (0.8, pytest.approx(2.5))


def test_the_first_format_still_opens_and_resumes():
    """Never write this fixture again: it stands for the files that people already have."""
    saved = json.loads((FIXTURE / "expected.json").read_text())
    model = tf.load_model(FIXTURE)
    np.testing.assert_allclose(model.predict(saved["x"]).numpy(), saved["output"], atol=1e-5)
    model.train_on_batch(saved["x"], saved["y"])
    np.testing.assert_allclose(model.predict(saved["x"]).numpy(), saved["after_a_step"], atol=1e-4)
