"""The index arithmetic, held to NumPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from minitf.core import layout

shapes = arrays.array_shapes(min_dims=0, max_dims=4, max_side=4)


def positions(shape, strides, offset=0):
    """Where in the storage each element lies."""
    found = [offset + sum(i * s for i, s in zip(at, strides)) for at in np.ndindex(shape)]
    return np.reshape(found, shape)


def numbered(shape):
    """An array whose values are their own positions, with a stride of one byte an element."""
    return np.arange(np.prod(shape, dtype=int)).astype(np.uint8).reshape(shape)


@st.composite
def views(draw):
    array = numbered(draw(shapes))
    steps = [slice(None, None, draw(st.sampled_from([1, 1, -1, 2]))) for _ in array.shape]
    return array[(*steps, ...)].transpose(draw(st.permutations(range(array.ndim))))


@given(shapes)
def test_contiguous_strides_are_row_major(shape):
    assert layout.contiguous_strides(shape) == numbered(shape).strides


@given(views())
def test_contiguity(view):
    assert layout.is_contiguous(view.shape, view.strides) == view.flags.c_contiguous


@given(st.lists(arrays.array_shapes(min_dims=0, min_side=0, max_side=2), min_size=1, max_size=3))
def test_broadcast_shapes(group):
    try:
        expected = np.broadcast_shapes(*group)
    except ValueError:
        with pytest.raises(ValueError, match=r"add: .* do not broadcast"):
            layout.broadcast_shapes("add", *group)
    else:
        assert layout.broadcast_shapes("add", *group) == expected


@given(arrays.mutually_broadcastable_shapes(num_shapes=2, max_dims=4, max_side=3))
def test_broadcasting_repeats_along_the_stretched_axes(case):
    array, target = numbered(case.input_shapes[0]), case.result_shape
    seen = positions(target, layout.broadcast_strides(array.shape, array.strides, target))
    np.testing.assert_array_equal(seen, np.broadcast_to(array, target))
    total = seen.sum(layout.stretched_axes(array.shape, target)).reshape(array.shape)
    np.testing.assert_array_equal(total, array.astype(int) * (seen.size // array.size))


@given(views(), st.data())
def test_reshape_is_a_view_exactly_when_numpy_makes_one(view, data):
    target, left = [], view.size
    for _ in range(data.draw(st.integers(0, 3))):
        target.append(data.draw(st.sampled_from([n for n in range(1, left + 1) if left % n == 0])))
        left //= target[-1]
    expected = view.reshape([*target, left])
    strides = layout.reshaped_strides(view.shape, view.strides, expected.shape)
    assert (strides is not None) == np.shares_memory(view, expected)
    if strides is not None:
        seen = positions(expected.shape, strides, int(view.flat[0]))
        np.testing.assert_array_equal(seen, expected)


@given(views(), st.data())
def test_slicing(view, data):
    slices = [data.draw(st.slices(size)) for size in view.shape]
    ranges = tuple(range(size)[s] for size, s in zip(view.shape, slices))
    seen = positions(*layout.sliced(view.strides, int(view.flat[0]), ranges))
    np.testing.assert_array_equal(seen, view[tuple(slices)])


@pytest.mark.parametrize("shape", [(2**30, 2**30), (0, 2**62), (1,) * 65])
def test_impossible_shapes_are_refused(shape):
    with pytest.raises(ValueError, match="zeros: "):
        layout.checked_size(shape, "zeros")
