"""Weights in 8 bits: the file is smaller, and loses just what the report says."""

import numpy as np
import pytest

import minitf as tf
from minitf.cli import main
from tests.codegen.running import c_text, call, compiled, stated
from tests.codegen.test_tiles import normal

L = tf.layers
UNEVEN = normal(12, 9) * tf.tensor(10.0 ** -np.arange(9), dtype="float32")  # columns' sizes differ
CASES = {  # with the shape of one example, and the bytes of weights and of scales
    "dense": (lambda x: x @ normal(12, 9), (12,), 108 + 36),
    "wide": (lambda x: x @ normal(5, 70), (5,), 350 + 280),
    "transposed": (lambda x: tf.matmul(x, normal(9, 12), transpose_b=True), (12,), 108 + 36),
    "on the left": (lambda x: (normal(9, 12) @ x.T).T, (12,), 108 + 36),
    "used twice": (lambda x: (x @ normal(8, 8)).sin() @ normal(8, 8), (8,), 64 + 32),
    "convolution": (lambda x: tf.conv2d(x, normal(3, 3, 2, 9), 1, "same"), (4, 4, 2), 162 + 36),
    "depthwise": (lambda x: tf.depthwise_conv2d(x, normal(3, 3, 4, 2), 1, 0), (4, 4, 4), 72 + 32),
    "transposed convolution": (
        lambda x: tf.conv2d_transpose(x, normal(2, 2, 3, 2), [x.shape[0], 4, 4, 3], 2, "same"),
        (2, 2, 2),
        24 + 12,
    ),
    "embedding": (lambda x: tf.gather(normal(5, 8), x.argmax(2)), (3, 5), 40 + 20),
}


def test_the_file_loses_what_the_report_says(tmp_path):
    reports = []
    for i, (f, shape, size) in enumerate(CASES.values()):
        options = {"prefix": f"f{i}", "quantize": "int8", "test_inputs": normal(60, *shape)}
        reports.append(tf.export(f, tf.zeros([2, *shape]), tmp_path / f"{i}.c", **options))
        text = (tmp_path / f"{i}.c").read_text()
        assert stated("Weights", text) == size
        assert all(f" * {line}\n" in text for line in str(reports[-1]).splitlines())
    (tmp_path / "all.c").write_text("".join(f'#include "{i}.c"\n' for i in range(len(CASES))))
    library = compiled([tmp_path / "all.c"], tmp_path / "all.so")
    for i, ((f, shape, _), report) in enumerate(zip(CASES.values(), reports)):
        x, predict = normal(60, *shape), getattr(library, f"f{i}_predict")
        wanted = f(x).numpy()
        pairs = np.split(x.numpy(), 30)
        found = np.concatenate([call(predict, [pair], [wanted[:2]])[0] for pair in pairs])
        assert report.examples == 60
        assert report.largest_difference == pytest.approx(abs(found - wanted).max(), rel=1e-3)
        assert report.changed_fraction == np.mean(found.argmax(-1) != wanted.argmax(-1))
        assert 0 < report.largest_difference < 0.03 * abs(wanted).max()
    assert any(report.changed_fraction for report in reports)


def test_each_channel_has_its_own_scale(tmp_path):
    def f(x):
        return x @ UNEVEN / UNEVEN.abs().max(0)

    report = tf.export(f, tf.eye(12), tmp_path / "f.c", quantize="int8")
    assert report.examples == 12 and 0 < report.largest_difference <= 0.5 / 127


def test_a_blank_example_measures_nothing(tmp_path):
    text = c_text(CASES["dense"][0], tf.zeros([1, 12]), tmp_path, quantize="int8")
    assert "not measured" in text and "int8_t" in text


def test_a_recurrent_layer_stays_a_loop(tmp_path):
    model = tf.sequential([L.gru(8, input_shape=[12, 4])])
    text = c_text(model, normal(1, 12, 4), tmp_path, quantize="int8")
    assert "for (int step" in text and stated("Weights", text) == (4 + 8) * 24 + 2 * 24 * 4


def test_the_command_prints_the_report(tmp_path, capsys):
    model, x = tf.sequential([L.dense(9, input_shape=[12])]), normal(5, 12).numpy()
    model.save(tmp_path / "model")
    np.save(tmp_path / "x.npy", x)
    files = [str(tmp_path / name) for name in ("model", "f.c", "x.npy")]
    assert main(["export", *files[:2], "--quantize", "int8", "--test-inputs", files[2]]) == 0
    report = tf.export(model, x[:1], tmp_path / "g.c", quantize="int8", test_inputs=x)
    assert str(report) in capsys.readouterr().out


def test_tests_come_by_name_or_in_order(tmp_path):
    def f(a, b):
        return (a - b) @ UNEVEN

    a, b, path = normal(7, 12), normal(1, 12), tmp_path / "f.c"
    first, second = (
        tf.export(f, (b, b), path, quantize="int8", test_inputs=tests)
        for tests in ((a, b), {"b": b, "a": a})
    )
    assert first == second and first.examples == 7


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("f.c", {"quantize": "int4"}, "'quantize'.*'int8'"),
        ("f.py", {"quantize": "int8"}, "'quantize'.*C file"),
        ("f.c", {"test_inputs": np.ones((2, 12))}, "'test_inputs'.*'quantize'"),
        ("f.c", {"quantize": "int8", "test_inputs": np.ones((4, 11))}, r"shapes, \[\(2, 12\)\]"),
        ("f.c", {"quantize": "int8", "test_inputs": np.ones((1, 12))}, "'test_inputs'"),
        ("f.c", {"quantize": "int8", "test_inputs": ()}, "'test_inputs'"),
        ("f.c", {"quantize": "int8", "test_inputs": {"y": np.ones((2, 12))}}, r"keys \['x'\]"),
    ],
)
def test_bad_options_write_nothing(name, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        tf.export(CASES["dense"][0], tf.zeros([2, 12]), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("weights", [normal(2, 9), normal(8, 2) * np.inf, tf.ones([8, 2])])
def test_weights_that_would_not_gain_are_left(weights, tmp_path):
    with pytest.raises(ValueError, match="nothing to quantize"):
        c_text(lambda x: x @ weights, tf.zeros([1, len(weights)]), tmp_path, quantize="int8")
