# The hyperbolic and inverse functions in float32, from exp, log and atan2.
#
# Each formula is arranged so that nothing cancels. As in float32_pairs.pxi, an input that would
# overflow on the way is left to the C library.

ctypedef float (*Single)(float x) noexcept nogil
ctypedef double (*Careful)(double x) noexcept nogil


cdef inline void quick_block(
    Single quick, Careful careful, Py_ssize_t n, real* out, real* x
) noexcept nogil:
    """float64 has no quick way."""
    cdef int32_t any_hard = real is double
    if real is float:
        for i in range(n):
            out[i] = quick(x[i])
            any_hard |= out[i] != out[i]
    if any_hard:
        for i in range(n):
            if real is double or out[i] != out[i]:
                out[i] = <real>careful(x[i])


cdef inline float other_leg(float x) noexcept nogil:
    """sqrt(1 - x**2): with x, the legs of a right triangle whose hypotenuse is 1."""
    return libm.sqrtf((<float>1 - x) * (<float>1 + x))


cdef inline float quick_asin(float x) noexcept nogil:
    return quick_atan2(x, other_leg(x))


cdef inline float quick_acos(float x) noexcept nogil:
    return quick_atan2(other_leg(x), x)


cdef inline float quick_atan(float x) noexcept nogil:
    return quick_atan2(x, 1)


cdef inline float quick_sinh(float x) noexcept nogil:
    """With t = exp(x) - 1, 2 sinh(x) = t + t / (t + 1). An infinite t gives NaN."""
    cdef float t = expm1_32(libm.fabsf(x))
    return libm.copysignf((t + t / (t + <float>1)) / <float>2, x)


cdef inline float quick_cosh(float x) noexcept nogil:
    cdef float growth = exp32(libm.fabsf(x)), infinity = libm.INFINITY
    return unless_hard((growth + <float>1 / growth) / <float>2, growth < infinity)


cdef inline float quick_asinh(float x) noexcept nogil:
    """log(x + r) for r = sqrt(x**2 + 1), where r - 1 = x**2 / (r + 1)."""
    cdef float square = x * x, one = 1
    return libm.copysignf(log1p_32(libm.fabsf(x) + square / (libm.sqrtf(square + one) + one)), x)


cdef inline float quick_acosh(float x) noexcept nogil:
    """log(x + sqrt(x**2 - 1))."""
    cdef float excess = x - <float>1, root = libm.sqrtf(excess * (x + <float>1))
    return unless_hard(log1p_32(excess + root), (excess >= <float>0) & (x < two_to_the(63)))


cdef inline float quick_atanh(float x) noexcept nogil:
    """log((1 + x) / (1 - x)) / 2."""
    cdef float size = libm.fabsf(x)
    return libm.copysignf(log1p_32((size + size) / (<float>1 - size)) / <float>2, x)
