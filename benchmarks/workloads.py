"""What is timed, and on which data. Every library gets the same numbers."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

M = 2**20
LEARNING_RATE, MOMENTUM, EPSILON = 0.01, 0.9, 1e-3


@dataclass(frozen=True)
class Kernel:
    label: str
    op: str
    shapes: tuple[tuple[int, ...], ...]

    def arrays(self) -> list[np.ndarray]:
        random = np.random.default_rng(0)
        return [random.uniform(0.5, 2, shape).astype(np.float32) for shape in self.shapes]


@dataclass(frozen=True)
class Training:
    """A step of momentum on a perceptron, with batch norm and relu after each hidden layer."""

    label: str
    widths: tuple[int, ...]
    batch: int

    def arrays(self) -> list[np.ndarray]:
        """The images, their one-hot labels, and then each layer's weights."""
        random = np.random.default_rng(0)
        images = random.normal(size=(self.batch, self.widths[0]))
        labels = np.eye(self.widths[-1])[random.integers(self.widths[-1], size=self.batch)]
        weights = [random.normal(0, m**-0.5, (m, n)) for m, n in itertools.pairwise(self.widths)]
        return [array.astype(np.float32) for array in (images, labels, *weights)]


WORKLOADS: list[Kernel | Training] = [
    Kernel("add, 16 elements", "add", ((16,), (16,))),
    Kernel("[4096,1024] + [1024]", "add", ((4096, 1024), (1024,))),
    Kernel("exp, 4M", "exp", ((4 * M,),)),
    Kernel("sum, 4M", "sum", ((4096, 1024),)),
    Kernel("batch norm [64,32,32,64]", "batch_norm", ((64, 32, 32, 64), *[(64,)] * 4)),
    Kernel("matmul 1024^3", "matmul", ((1024, 1024), (1024, 1024))),
    Training("step of MLP 784-256-128-10, batch 128", (784, 256, 128, 10), 128),
]
