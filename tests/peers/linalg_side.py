"""Functions of matrices, written once for minitf and PyTorch. As a script, PyTorch's results."""

import json
import math
import sys
from pathlib import Path

import numpy as np


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def triangular_solve(m, a, b, lower=True):
    if m.__name__ == "torch":
        return m.linalg.solve_triangular(a, b, upper=not lower)
    return m.linalg.triangular_solve(a, b, lower)


def gaussian_process(m, logs, x, y):
    """Minus the log marginal likelihood, for the logs of a length, a variance and a noise."""
    length, variance, noise = logs.exp()
    distances = ((x[:, None] - x[None]) ** 2).sum(-1)
    kernel = variance * (distances / (-2 * length**2)).exp()
    factor = m.linalg.cholesky(kernel + noise * m.eye(len(x), dtype=x.dtype))
    whitened = triangular_solve(m, factor, y)
    log_determinant = 2 * m.einsum("ii->i", factor).log().sum()
    return ((whitened**2).sum() + log_determinant + len(x) * math.log(2 * math.pi)) / 2


def square_root(m, a):
    w, v = m.linalg.eigh(a @ a.mT)
    return v * w[..., None, :].sqrt() @ v.mT


def shrunk(m, a):
    u, s, vh = m.linalg.svd(a, full_matrices=False)
    return u * s[..., None, :].tanh() @ vh


# PyTorch spreads the gradient of `cholesky` and `eigh` over both triangles, so those are given
# matrices that are symmetric by construction, where the two conventions agree.
CASES = {
    "inv": (lambda m, a: m.linalg.inv(a), normal(2, 5, 5)),
    "solve": (lambda m, a, b: m.linalg.solve(a, b), normal(2, 1, 5, 5), normal(3, 5, 2)),
    "solve for a vector": (lambda m, a, b: m.linalg.solve(a, b), normal(2, 5, 5), normal(5)),
    "lower": (triangular_solve, normal(70, 70) + 9 * np.eye(70), normal(2, 70, 3)),
    "upper": (lambda *xs: triangular_solve(*xs, False), normal(4, 4) + 3, normal(4, 1)),
    "det": (lambda m, a: m.linalg.det(a), normal(3, 4, 4)),
    "slogdet": (lambda m, a: m.linalg.slogdet(a).logabsdet, normal(3, 6, 6)),
    "cholesky": (lambda m, a: m.linalg.cholesky(a @ a.mT), normal(2, 40, 60)),
    "eigenvalues": (lambda m, a: m.linalg.eigh(a + a.mT).eigenvalues, normal(2, 9, 9)),
    "eigenvectors": (lambda m, a: m.linalg.eigh(a + a.mT).eigenvectors ** 2, normal(2, 9, 9)),
    "square root": (square_root, normal(2, 6, 9)),
    "singular values": (lambda m, a: m.linalg.svd(a).S, normal(2, 7, 4)),
    "singular vectors": (lambda m, a: m.linalg.svd(a).U[..., :4] ** 2, normal(2, 7, 4)),
    **{f"svd of {shape}": (shrunk, normal(*shape)) for shape in [(5, 5), (2, 7, 3), (2, 3, 7)]},
    "gaussian process": (gaussian_process, normal(3) / 2, normal(100, 2), normal(100, 1)),
}


def with_pytorch(f, *arrays):
    """The value, the gradients of its sines' sum, and those of the first gradient's sines' sum."""
    import torch

    xs = [torch.tensor(x, requires_grad=True) for x in arrays]
    y = f(torch, *xs)
    first = torch.autograd.grad(y.sin().sum(), xs, create_graph=True)
    second = torch.autograd.grad(first[0].sin().sum(), xs)
    return [each.tolist() for each in (y, *first, *second)]


if __name__ == "__main__":
    results = {name: with_pytorch(*case) for name, case in CASES.items()}
    (Path(sys.argv[1]) / "results.json").write_text(json.dumps(results))
