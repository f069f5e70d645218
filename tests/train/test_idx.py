"""IDX files, whole and damaged."""

import gzip
import struct

import numpy as np
import pytest

import minitf as tf

GOOD = bytes([0, 0, 8, 1, 0, 0, 0, 2, 7, 200])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("code", "kind"), [(8, "u1"), (9, "i1"), (11, ">i2"), (12, ">i4"), (13, ">f4"), (14, ">f8")]
)
def test_every_type(tmp_path, pack, code, kind):
    values = np.array([[1, -2, 3], [4, 5, 120]]).astype(kind)
    (tmp_path / "x").write_bytes(pack(struct.pack(">HBBII", 0, code, 2, 2, 3) + values.tobytes()))
    assert tf.datasets.read_idx(tmp_path / "x").array() == values.tolist()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no IDX"),
        (b"<html>", "no IDX"),
        (GOOD[:6], "ends within"),
        (GOOD[:-1], "only 1"),
        (GOOD + b"x", "there are more"),
        (bytes([0, 0, 8, 3]) + b"\xff" * 12, "only 0"),
        (gzip.compress(GOOD, mtime=0)[:-6], "damaged gzip"),
    ],
)
def test_damage(tmp_path, data, cause):
    (tmp_path / "broken").write_bytes(data)
    with pytest.raises(ValueError, match=f"broken.*{cause}"):
        tf.datasets.read_idx(tmp_path / "broken")
