# sin, cos and tan in float32. As in float32_pairs.pxi, hard inputs are left to the C library.
#
# They work in double, so that taking away a multiple of pi leaves enough digits, and cos(0) is 1.


cdef inline double sine_near_zero(double r) noexcept nogil:
    """Taylor's series, r - r**3 / 3! + ... - r**15 / 15!, for r within pi / 2 of zero."""
    cdef double square = r * r
    cdef double series = mul_add64(square, -1.0 / 1307674368000.0, 1.0 / 6227020800.0)
    series = mul_add64(square, series, -1.0 / 39916800)
    series = mul_add64(square, series, 1.0 / 362880)
    series = mul_add64(square, series, -1.0 / 5040)
    series = mul_add64(square, series, 1.0 / 120)
    series = mul_add64(square, series, -1.0 / 6)
    return r * mul_add64(square, series, 1)


cdef inline double wave(double x, double lead) noexcept nogil:
    """sin(x + lead * pi). Each whole pi that is taken away changes the sign."""
    cdef double high = 3.1415926534682512, low = 1.2154201013012384e-10  # pi = high + low
    cdef Float64 turns, result
    turns.value = mul_add64(x, 1 / libm.M_PI, lead) + whole_rounder()
    cdef double n = turns.value - whole_rounder() - lead
    result.value = sine_near_zero(mul_add64(n, -low, mul_add64(n, -high, x)))
    result.bits ^= turns.bits << 63  # the lowest bit of `turns` says whether it is odd
    return result.value


cdef inline float unless_far(double result, float x) noexcept nogil:
    """`high` has 33 bits, so its product with n is exact only up to here."""
    return unless_hard(<float>result, libm.fabsf(x) < two_to_the(19))


cdef inline float careful_sin(float x, float _same) noexcept nogil:
    return <float>libm.sin(x)


cdef inline float careful_cos(float x, float _same) noexcept nogil:
    return <float>libm.cos(x)


cdef inline float careful_tan(float x, float _same) noexcept nogil:
    return <float>libm.tan(x)


cdef void sin_block(Py_ssize_t n, float* out, float* x) noexcept nogil:
    for i in range(n):
        out[i] = unless_far(wave(x[i], 0), x[i])
    redo_hard(careful_sin, n, out, x, x)


cdef void cos_block(Py_ssize_t n, float* out, float* x) noexcept nogil:
    for i in range(n):
        out[i] = unless_far(wave(x[i], 0.5), x[i])
    redo_hard(careful_cos, n, out, x, x)


cdef void tan_block(Py_ssize_t n, float* out, float* x) noexcept nogil:
    for i in range(n):
        out[i] = unless_far(wave(x[i], 0) / wave(x[i], 0.5), x[i])
    redo_hard(careful_tan, n, out, x, x)
