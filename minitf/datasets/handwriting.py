"""The handwritten digits that ship with minitf."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from minitf.core.convert import from_array
from minitf.core.tensor import Tensor


class Dataset(NamedTuple):
    images: Tensor
    labels: Tensor


def digits() -> Dataset:
    """1,797 handwritten digits: float32 images of 8 x 8 pixels from 0 to 1, and int32 labels.

    Each image is a flat row of 64. The data is the test set of "Optical Recognition of Handwritten
    Digits" by E. Alpaydin and C. Kaynak (1998), from the UCI Machine Learning Repository, under
    CC BY 4.0. Its pixels count from 0 to 16, and are divided by 16 here.

    >>> images, labels = tf.datasets.digits()
    >>> images.shape, labels[:3]
    ((1797, 64), Tensor([0, 1, 2], dtype=int32))
    """
    import gzip  # only this function needs these, and `import minitf` should be quick
    from importlib import resources

    packed = resources.files("minitf.datasets").joinpath("digits.csv.gz").read_bytes()
    table = np.loadtxt(gzip.decompress(packed).decode().splitlines(), np.int32, delimiter=",")
    return Dataset(
        from_array(table[:, :-1].astype(np.float32) / 16), from_array(table[:, -1].copy())
    )
