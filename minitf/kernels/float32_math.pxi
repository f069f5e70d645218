# exp, log, tanh and their kin in float32, to within 4 units in the last place.
#
# A call to the C library stops a loop from vectorising. These are plain arithmetic with no
# branches, so they run on a whole vector at once. Cython's literals are doubles: each is cast or
# named as a float here, or the whole expression would be computed at half the speed.

cdef extern from "platform.h":
    float mul_add(float a, float b, float c) noexcept nogil

cdef enum:
    # A float32 is a sign bit, 8 bits of exponent and 23 of fraction.
    FRACTION_BITS = 23
    EXPONENT_BIAS = 127

cdef union Float32:
    float value
    uint32_t bits


cdef inline uint32_t to_bits(float value) noexcept nogil:
    cdef Float32 both
    both.value = value
    return both.bits


cdef inline float from_bits(uint32_t bits) noexcept nogil:
    cdef Float32 both
    both.bits = bits
    return both.value


cdef inline float two_to_the(int32_t n) noexcept nogil:
    return from_bits((<uint32_t>n + EXPONENT_BIAS) << FRACTION_BITS)


cdef inline float add_ln2_times(float n, float x, bint large_part_first) noexcept nogil:
    """x + n ln 2. The high part of ln 2 has so few bits that its product with n is exact."""
    cdef float high = 0.693359375, low = -2.1219444005469057e-4
    if large_part_first:
        return mul_add(n, low, mul_add(n, high, x))
    return mul_add(n, high, mul_add(n, low, x))


cdef inline float split_exp(float x, int32_t* n) noexcept nogil:
    """Find n and p with exp(x) = 2**n * (1 + p), and return p."""
    cdef float log2_e = 1.4426950408889634
    cdef float rounder = 12582912  # 1.5 * 2**23, where floats are 1 apart: adding it rounds
    cdef float rounded = mul_add(x, log2_e, rounder)
    n[0] = <int32_t>(to_bits(rounded) - to_bits(rounder))
    cdef float r = add_ln2_times(rounder - rounded, x, True)  # x - n ln 2, within 0.35 of zero

    # Taylor's series: exp(r) - 1 = r + r**2 / 2! + ... + r**7 / 7!, in pairs that need not wait.
    cdef float square = r * r, series = mul_add(r, 1.0 / 5040, 1.0 / 720)
    series = mul_add(square, series, mul_add(r, 1.0 / 120, 1.0 / 24))
    series = mul_add(square, series, mul_add(r, 1.0 / 6, 1.0 / 2))
    return mul_add(square, series, r)


cdef inline float exp32(float x) noexcept nogil:
    cdef float underflows = -104, overflows = 89
    cdef int32_t n
    x = underflows if x < underflows else x  # NaN fails both tests, and stays
    x = overflows if x > overflows else x
    cdef float p = split_exp(x, &n)
    # 2**n may be out of range when the result is not, so it is applied in two halves.
    return (<float>1 + p) * two_to_the(n >> 1) * two_to_the(n - (n >> 1))


cdef inline float decay32(float x) noexcept nogil:
    """exp(-x) for x >= 0. It cannot overflow, so a fixed factor keeps 2**n in range."""
    cdef float underflows = 104
    cdef int32_t n, headroom = 64
    cdef float p = split_exp(-(underflows if x > underflows else x), &n)
    return mul_add(p, two_to_the(-headroom), two_to_the(-headroom)) * two_to_the(n + headroom)


cdef inline float tanh32(float x) noexcept nogil:
    """tanh(x) = t / (t + 2), where t = exp(2x) - 1 keeps its digits near zero."""
    cdef float saturates = 10, size = libm.fabsf(x)
    cdef int32_t n
    size = saturates if size > saturates else size
    cdef float p = split_exp(size + size, &n)
    cdef float t = mul_add(two_to_the(n), p, two_to_the(n) - <float>1)
    return libm.copysignf(t / (t + <float>2), x)


cdef inline float log32(float x) noexcept nogil:
    """Write x = 2**n * (1 + f) with 1 + f between sqrt(1/2) and sqrt(2): log(1 + f) + n ln 2."""
    cdef float smallest_normal = 1.1754943508222875e-38, sqrt_half = 0.7071067811865476
    cdef float infinity = libm.INFINITY, nan = libm.NAN
    cdef bint subnormal = x < smallest_normal  # its exponent bits say nothing until it is scaled
    cdef uint32_t bits = to_bits(x * two_to_the(FRACTION_BITS) if subnormal else x)
    cdef int32_t n = <int32_t>(bits - to_bits(sqrt_half)) >> FRACTION_BITS
    cdef float f = from_bits(bits - (<uint32_t>n << FRACTION_BITS)) - <float>1
    n -= FRACTION_BITS if subnormal else 0

    # With s = f / (2 + f), log(1 + f) = 2s + 2s**3 / 3 + 2s**5 / 5 + ..., and 2s = f - s f.
    cdef float s = f / (<float>2 + f)
    cdef float square = s * s
    cdef float series = mul_add(square, 2.0 / 9, 2.0 / 7)
    series = mul_add(square, series, 2.0 / 5)
    series = mul_add(square, series, 2.0 / 3)
    cdef float result = add_ln2_times(n, mul_add(s, mul_add(square, series, -f), f), False)

    result = result if x < infinity else x
    result = -infinity if x == 0 else result
    return nan if x < 0 else result


cdef inline float expm1_32(float x) noexcept nogil:
    """2**n p + (2**n - 1), which is just p near zero. Halving keeps 2**n in range."""
    cdef float saturates = -20, overflows = 89, half = 0.5
    cdef int32_t n
    cdef float held = saturates if x < saturates else x
    cdef float p = split_exp(overflows if held > overflows else held, &n)
    cdef float result = <float>2 * mul_add(two_to_the(n - 1), p, two_to_the(n - 1) - half)
    return x if libm.fabsf(x) < two_to_the(-FRACTION_BITS - 1) else result


cdef inline float log1p_32(float x) noexcept nogil:
    """log(u + lost) is nearly log(u) + lost / u, where `lost` is what rounding u = 1 + x drops."""
    cdef float u = <float>1 + x, lost = x - (u - <float>1), zero = 0
    cdef float correction = lost / u  # NaN if u is 0 or infinite, where none is needed
    return libm.copysignf(log32(u) + (correction if correction == correction else zero), x)


cdef inline float erf32(float x) noexcept nogil:
    """Each polynomial is a fit, made with numpy.polynomial, to about 1e-8."""
    cdef float saturates = 4, size = libm.fabsf(x), square = x * x
    # Below 1, erf(x) = x + x * near(x**2).
    cdef float near = mul_add(square, 7.875875044e-5, -8.016864281e-4)
    near = mul_add(square, near, 5.189087423e-3)
    near = mul_add(square, near, -2.685421201e-2)
    near = mul_add(square, near, 1.128359472e-1)
    near = mul_add(square, near, -3.761262667e-1)
    near = mul_add(square, near, 1.283791658e-1)
    # From 1 on, erf(x) = 1 - exp(-far(x)).
    size = saturates if size > saturates else size
    cdef float far = mul_add(size, -1.654037025e-4, 2.735689330e-3)
    far = mul_add(size, far, -2.096600122e-2)
    far = mul_add(size, far, 1.012360457e-1)
    far = mul_add(size, far, 6.403532776e-1)
    far = mul_add(size, far, 1.125727651)
    far = mul_add(size, far, 6.843159350e-4)
    cdef float small = mul_add(size, near, size), large = <float>1 - decay32(far)
    return libm.copysignf(small if size < <float>1 else large, x)
