import pytest

import minitf as tf


def test_errors_call_a_cell_a_cell(tmp_path):
    cell = {"tf": tf}
    source = "root = lambda x: tf.sqrt(x)\nsign = lambda x: x if x > 0 else -x"
    exec(compile(source, str(tmp_path / "ipykernel_12/345.py"), "exec"), cell)
    with pytest.raises(FloatingPointError, match='File "<notebook cell>", line 1'), tf.debug_nans():
        cell["root"](-1.0)
    with pytest.raises(ValueError, match="line 2 of <notebook cell>"):
        tf.export(cell["sign"], 1.0, tmp_path / "f.c")
