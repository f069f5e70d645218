# The gradients of the common activations, from their outputs. Each is one loop for several ops.


cdef void relu_slope_loop(Py_ssize_t n, real* dx, real* dy, real* y) noexcept nogil:
    cdef real zero = 0, slope
    for i in range(n):
        slope = dy[i]  # loading it either way leaves no branch
        dx[i] = slope if y[i] > 0 else zero


cdef void tanh_slope_loop(Py_ssize_t n, real* dx, real* dy, real* y) noexcept nogil:
    for i in range(n):
        dx[i] = dy[i] * (<real>1 - y[i] * y[i])


cdef void sigmoid_slope_loop(Py_ssize_t n, real* dx, real* dy, real* y) noexcept nogil:
    for i in range(n):
        dx[i] = dy[i] * y[i] * (<real>1 - y[i])


cdef dict slope_loops(real _zero):
    return {
        "relu": <size_t>relu_slope_loop[real],
        "tanh": <size_t>tanh_slope_loop[real],
        "sigmoid": <size_t>sigmoid_slope_loop[real],
    }


cdef dict FLOAT32_SLOPES = slope_loops[float](0), FLOAT64_SLOPES = slope_loops[double](0)


def activation_backward(op, dy, y):
    cdef DType dtype = dtype_of(y.storage)
    return map_loop((FLOAT32_SLOPES if dtype == FLOAT32 else FLOAT64_SLOPES)[op], (dy, y), dtype, 1)
