"""AdamW, Nadam, clipping and schedules take the path that they take in PyTorch."""

import importlib.util

import numpy as np
import pytest

import minitf as tf
from tests.peers.running import require

T = tf.train
START = np.random.default_rng(0).normal(size=(2, 6))
STEPS = 60
CASES = {  # ours, and then PyTorch's optimizer, its clipping and its schedule
    "adamw": (T.adamw(0.05, epsilon=1e-3, weight_decay=0.3), ("AdamW", {"weight_decay": 0.3})),
    "nadam": (T.nadam(0.05, epsilon=1e-3), ("NAdam", {})),
    "quick nadam": (
        T.nadam(0.05, 0.8, 0.99, 1e-3, 0.5),
        ("NAdam", {"betas": (0.8, 0.99), "momentum_decay": 0.5}),
    ),
    "global norm": (
        T.adamw(T.cosine_decay(0.05, STEPS, 0.2), epsilon=1e-3, global_clip_norm=1),
        ("AdamW", {"weight_decay": 0.004}), ("clip_grad_norm_", 1),
        ("CosineAnnealingLR", STEPS, 0.01),
    ),
    "value": (
        T.nadam(T.exponential_decay(0.05, 7, 0.5, True), epsilon=1e-3, clip_value=0.3),
        ("NAdam", {}), ("clip_grad_value_", 0.3), ("StepLR", 7, 0.5),
    ),
}  # fmt: skip


def loss(a, b):
    return (a.sin() * b + a * a * b * b).sum()


@pytest.fixture
def torch():
    require(importlib.util.find_spec("torch"), "PyTorch")
    import torch

    torch.set_default_dtype(torch.float64)  # or it keeps Nadam's product in float32
    yield torch
    torch.set_default_dtype(torch.float32)


def path_in_torch(torch, rule, clipping=None, schedule=None):
    weights = [torch.tensor(x, requires_grad=True) for x in START]
    optimizer = getattr(torch.optim, rule[0])(weights, 0.05, eps=1e-3, **rule[1])
    rates = schedule and getattr(torch.optim.lr_scheduler, schedule[0])(optimizer, *schedule[1:])
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss(*weights).backward()
        if clipping:
            getattr(torch.nn.utils, clipping[0])(weights, clipping[1])
        optimizer.step()
        if rates:
            rates.step()
        yield [w.tolist() for w in weights]


@pytest.mark.parametrize("name", CASES)
def test_the_same_path(name, torch):
    optimizer, *theirs = CASES[name]
    weights = [tf.variable(x, dtype="float64") for x in START]
    tolerance = 1e-6 if optimizer.global_clip_norm else 1e-11  # PyTorch adds 1e-6 to a norm
    for expected in path_in_torch(torch, *theirs):
        optimizer.minimize(lambda: loss(*weights))
        np.testing.assert_allclose([w.numpy() for w in weights], expected, 0, tolerance)
