# Operands for the short cuts, which read plain arrays and copy anything else first.


cdef Operand held_flat(x, tuple shape):
    """A hold on `x`, which has `shape`, with its elements in row-major order."""
    cdef Operand held = hold(x)
    check_shape(held, shape)
    return contiguous(held)
