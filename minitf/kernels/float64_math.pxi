# exp and tanh in float64, to within 4 units in the last place, by float32_math.pxi's methods.

cdef extern from "platform.h":
    double mul_add64(double a, double b, double c) noexcept nogil

cdef enum:
    FRACTION_BITS_64 = 52
    EXPONENT_BIAS_64 = 1023

cdef union Float64:
    double value
    uint64_t bits


cdef inline double whole_rounder() noexcept nogil:
    """1.5 * 2**52, where doubles are 1 apart: adding it rounds to a whole number."""
    return 6755399441055744.0


cdef inline double two_to_the64(double n) noexcept nogil:
    """For a whole n. Rounding leaves n in the lowest bits, and they shift into the exponent."""
    cdef Float64 both
    both.value = n + whole_rounder()
    both.bits = (both.bits + EXPONENT_BIAS_64) << FRACTION_BITS_64
    return both.value


cdef inline double split_exp64(double x, double* n) noexcept nogil:
    """Find a whole n, and p, with exp(x) = 2**n * (1 + p), and return p."""
    cdef double log2_e = 1.4426950408889634
    cdef double ln2_high = 0.6931471803691238, ln2_low = 1.9082149292705877e-10
    n[0] = mul_add64(x, log2_e, whole_rounder()) - whole_rounder()
    cdef double r = mul_add64(n[0], -ln2_low, mul_add64(n[0], -ln2_high, x))

    # Taylor's series to r**13 / 13!, as two halves that need not wait for each other.
    cdef double square = r * r
    cdef double even = mul_add64(square, 1.0 / 479001600, 1.0 / 3628800)
    cdef double odd = mul_add64(square, 1.0 / 6227020800.0, 1.0 / 39916800)
    even, odd = mul_add64(square, even, 1.0 / 40320), mul_add64(square, odd, 1.0 / 362880)
    even, odd = mul_add64(square, even, 1.0 / 720), mul_add64(square, odd, 1.0 / 5040)
    even, odd = mul_add64(square, even, 1.0 / 24), mul_add64(square, odd, 1.0 / 120)
    even, odd = mul_add64(square, even, 1.0 / 2), mul_add64(square, odd, 1.0 / 6)
    return mul_add64(square, mul_add64(r, odd, even), r)


cdef inline double exp64(double x) noexcept nogil:
    cdef double underflows = -746, overflows = 710, n
    x = underflows if x < underflows else x
    x = overflows if x > overflows else x
    cdef double p = split_exp64(x, &n)
    cdef double half = mul_add64(n, 0.5, whole_rounder()) - whole_rounder()
    return (1 + p) * two_to_the64(half) * two_to_the64(n - half)


cdef inline double tanh64(double x) noexcept nogil:
    cdef double saturates = 20, size = libm.fabs(x), n
    size = saturates if size > saturates else size
    cdef double p = split_exp64(size + size, &n)
    cdef double t = mul_add64(two_to_the64(n), p, two_to_the64(n) - 1)
    return libm.copysign(t / (t + 2), x)
