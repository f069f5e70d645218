"""The compiled kernels keep their operands alive, and the sanitized build checks their bounds."""

import dataclasses
import os
import weakref

import numpy as np
import pytest

from minitf.backends.interface import View
from tests.backends.kernel_helpers import each_build, view_of
from tests.backends.window_helpers import window_over

SANITIZED = os.environ.get("MINITF_SANITIZE") == "1"
WINDOW = window_over((64,), 3, pad=1)
X, FILTERS, CHANNELS = (32, 64, 64), (3, 64, 64), (64,)

# A list stands for an operand of that shape and dtype.
x, filters, vector = [X, "float32"], [FILTERS, "float32"], [CHANNELS, "float32"]
one_each, indices, positions = [(3, 64, 1), "float32"], [CHANNELS, "int32"], [X, "int32"]
CALLS = [
    ("elementwise", "add", x, x),
    ("cast", x, "float64"),
    ("paste", x, x),
    ("reduce", "sum", x, (1,)),
    ("matmul", x, x),
    ("gather", x, indices),
    ("scatter_add", x, indices, 64),
    ("batch_norm", x, vector, vector, vector),
    ("batch_norm_backward", x, x, vector, vector),
    ("convolve", x, filters, WINDOW, False),
    ("convolve", x, one_each, WINDOW, True),
    ("convolve_to_input", x, filters, WINDOW, False),
    ("convolve_to_input", x, one_each, WINDOW, True),
    ("convolve_to_filters", x, x, WINDOW, False),
    ("convolve_to_filters", x, x, WINDOW, True),
    ("max_pool", x, WINDOW),
    ("max_pool_positions", x, WINDOW),
    ("pick", x, positions),
    ("unpick", x, positions, 64),
]
each_call = pytest.mark.parametrize("call", CALLS, ids=[call[0] for call in CALLS])


class Disposed:
    """An operand that keeps no reference to its storage, like a tensor disposed of mid-kernel."""

    def __init__(self, shape, dtype):
        view = view_of(np.zeros(shape))
        self.shape, self.strides, self.offset = view.shape, view.strides, view.offset
        self.dtype, self.given = dtype, []

    @property
    def storage(self):
        storage = np.zeros(np.prod(self.shape), self.dtype)
        self.given.append(weakref.ref(storage))
        return storage

    def is_held(self):
        return any(reference() is not None for reference in self.given)


@each_build
@each_call
def test_a_kernel_holds_the_storage_of_its_operands(build, call, monkeypatch):
    name, *arguments = (Disposed(*each) if isinstance(each, list) else each for each in call)
    operands = [each for each in arguments if isinstance(each, Disposed)]
    held = []

    def clock():  # a kernel looks at the clock just before it gives up the GIL
        held.append(all(each.is_held() for each in operands))
        return 0.0

    monkeypatch.setattr(build._kernels, "monotonic", clock)
    getattr(build._kernels, name)(*arguments)
    assert set(held) == {True}
    assert not any(each.is_held() for each in operands)


@each_build
def test_only_the_sanitized_build_checks_bounds(build):
    assert build._kernels.CHECKED == SANITIZED


@pytest.mark.skipif(not SANITIZED, reason="needs `make sanitize`")
@each_build
@each_call
@pytest.mark.parametrize("offset", [-1, 1])
def test_an_operand_outside_its_storage_is_refused(build, call, offset):
    name, *arguments = (
        view_of(np.zeros(*each)) if isinstance(each, list) else each for each in call
    )
    for i, each in enumerate(arguments):
        if isinstance(each, View):
            with pytest.raises(IndexError, match="an operand spans"):
                getattr(build._kernels, name)(
                    *arguments[:i], dataclasses.replace(each, offset=offset), *arguments[i + 1 :]
                )


@pytest.mark.skipif(not SANITIZED, reason="needs `make sanitize`")
@each_build
def test_an_index_outside_its_axis_is_refused(build):
    values, two = view_of(np.zeros((1, 2, 1))), np.array([0, 2], "int32")
    with pytest.raises(IndexError, match="outside 0 to 1"):
        build.gather(values, view_of(two))
    with pytest.raises(IndexError, match="outside -1 to 1"):
        build.pick(values, view_of(two.reshape(1, 2, 1)))
