"""The character GPT learns, samples, and ends with the same bits however it was stopped."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import minitf as tf

SCRIPT = Path(__file__).parents[2] / "examples" / "char_gpt.py"
LINE = "the café cat sat on a mat\n"
EPOCHS, STEPS = 12, 10


def command(text, folder, *more):
    sizes = f"--epochs {EPOCHS} --steps {STEPS} --width 16 --length 40".split()
    return [sys.executable, "-X", "utf8", SCRIPT, text, "--folder", folder, *sizes, *more]


def run(arguments):
    return subprocess.run(arguments, capture_output=True, encoding="utf-8", timeout=300)


def epochs_done(folder):
    file = folder / "model.json"
    saved = json.loads(file.read_text()) if file.exists() else None
    return saved["userDefinedMetadata"]["checkpoint"]["epoch"] if saved else 0


def bits(folder):
    return {name: x.numpy().tobytes() for name, x in tf.io.load_weights(folder).items()}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    root = tmp_path_factory.mktemp("unbroken")
    (root / "text.txt").write_text(LINE * 100, "utf-8-sig", newline="\r\n")  # as Notepad saves it
    finished = run(command(root / "text.txt", root / "run", "--prompt", "the café"))
    assert finished.returncode == 0, finished.stderr
    return root / "text.txt", root / "run", finished


def test_it_learns_and_samples(unbroken):
    _, folder, finished = unbroken
    assert f"{EPOCHS * STEPS}/{EPOCHS * STEPS}" in finished.stderr
    assert finished.stdout.startswith("the café") and len(finished.stdout) == 8 + 40 + 1
    model = tf.load_model(folder)
    assert model.metadata["alphabet"] == sorted(set(LINE))
    codes = np.int32([[model.metadata["alphabet"].index(c) for c in (LINE * 3)[:65]]])
    assert model.evaluate(codes[:, :-1], codes[:, 1:]) < np.log(len(set(LINE))) / 2


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
def test_it_resumes_exactly_after_ctrl_c_and_after_a_kill(unbroken, tmp_path):
    text, folder, _ = unbroken
    for stop, status in [(signal.SIGINT, 1), (signal.SIGKILL, -signal.SIGKILL)]:
        before = epochs_done(tmp_path)
        with subprocess.Popen(
            command(text, tmp_path),
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a job may ignore it
        ) as process:
            while process.poll() is None and epochs_done(tmp_path) < before + 2:
                time.sleep(0.01)
            process.send_signal(stop)
        assert process.returncode == status and before < epochs_done(tmp_path) < EPOCHS
    assert run(command(text, tmp_path)).returncode == 0
    assert bits(tmp_path) == bits(folder)


@pytest.mark.parametrize(
    ("more", "cause"), [(["--epochs", "3"], "new --folder"), (["--prompt", "Z"], "['Z']")]
)
def test_a_mistake_is_named_and_costs_nothing(unbroken, more, cause):
    text, folder, _ = unbroken
    before, refused = bits(folder), run(command(text, folder, *more))
    assert refused.returncode == 2 and cause in refused.stderr and bits(folder) == before


def test_it_needs_no_file(tmp_path):
    sizes = ["--epochs", "1", "--steps", "2", "--width", "8", "--length", "5"]
    finished = run([sys.executable, "-X", "utf8", SCRIPT, "--folder", tmp_path, *sizes])
    assert finished.returncode == 0, finished.stderr
    assert epochs_done(tmp_path) == 1
