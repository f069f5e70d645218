# A kernel's own hold on its operands.
#
# While a kernel runs without the GIL, another thread may dispose of a tensor or assign to a
# variable, and so drop the last reference to its storage. Every kernel therefore starts by taking
# a reference of its own, and only an Operand can be turned into a pointer.


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Operand:
    cdef readonly cnp.ndarray storage
    cdef readonly tuple shape, strides
    cdef readonly Py_ssize_t offset


cdef Operand operand(cnp.ndarray storage, tuple shape, tuple strides, Py_ssize_t offset):
    cdef Operand x = Operand.__new__(Operand)
    x.storage, x.shape, x.strides, x.offset = storage, shape, strides, offset
    if CHECK_BOUNDS:
        check_extent(x)
    return x


cdef Operand hold(x):
    return operand(x.storage, x.shape, x.strides, x.offset)


cdef Operand row_major(cnp.ndarray storage, tuple shape, Py_ssize_t offset=0):
    strides, step = [], 1
    for length in reversed(shape):
        strides.append(step)
        step *= length
    return operand(storage, shape, tuple(reversed(strides)), offset)


cdef inline char* first_element(Operand x) noexcept:
    return data_of(x.storage) + x.offset * cnp.PyArray_ITEMSIZE(x.storage)


cdef inline object channels_of(Operand x):
    """The length of the last axis, as a Python integer, whose products cannot overflow."""
    return x.shape[len(x.shape) - 1]


# Kernels trust their arguments, except in the build that `make sanitize` tests. ASan alone would
# miss a stray read that lands in another array, or in the rest of the one that storage is cut from.


cdef int check_extent(Operand x) except -1:
    if 0 in x.shape:
        return 0
    reaches = [(length - 1) * stride for length, stride in zip(x.shape, x.strides, strict=True)]
    lowest = x.offset + sum([reach for reach in reaches if reach < 0])
    highest = x.offset + sum([reach for reach in reaches if reach > 0])
    if lowest < 0 or highest >= len(x.storage):
        raise IndexError(f"an operand spans {lowest} to {highest} in storage of {len(x.storage)}")
    return 0


cdef int check_indices(Operand indices, lowest, end) except -1:
    if CHECK_BOUNDS and 0 not in indices.shape:
        values = numpy_backend.as_array(indices)
        if values.min() < lowest or values.max() >= end:
            raise IndexError(f"an index lies outside {lowest} to {end - 1}")
    return 0


cdef int check_shape(Operand x, tuple shape) except -1:
    if CHECK_BOUNDS and x.shape != shape:
        raise IndexError(f"an operand has shape {x.shape}, but is read as {shape}")
    return 0
