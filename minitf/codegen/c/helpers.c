/* The functions that an exported C file may need. It gets those that it uses, in this order.
 * Blank lines separate them, and $ stands for the prefix. helpers.py makes the 64-bit ones. */

/* How many floats a vector holds. Either number gives the same results on any processor. */
#ifdef __AVX__
enum { $LANES = 8 };
#else
enum { $LANES = 4 };
#endif

/* Only NaN differs from itself, and it always wins. In two steps, this needs no branch. */
static float $maximum(float a, float b) {
    float larger = b > a ? b : a;
    return b != b ? b : larger;
}

static float $minimum(float a, float b) {
    float smaller = b < a ? b : a;
    return b != b ? b : smaller;
}

static int $beats_max(float a, float best) { return a > best || (a != a && best == best); }

static int $beats_min(float a, float best) { return a < best || (a != a && best == best); }

static float $relu(float x) { return x <= 0.0f ? 0.0f : x; }

static float $sign(float x) { return x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : x == 0.0f ? 0.0f : x; }

static float $sigmoid(float x) {
    float decay = expf(-fabsf(x)); /* never overflows */
    return (x >= 0.0f ? 1.0f : decay) / (1.0f + decay);
}

static float $softplus(float x) { return $relu(x) + log1pf(expf(-fabsf(x))); }

/* The remainder has the sign of b. */
static float $mod(float a, float b) {
    float rest = fmodf(a, b);
    if (rest == 0.0f) return copysignf(0.0f, b);
    return (rest < 0.0f) != (b < 0.0f) ? rest + b : rest;
}

static float $floor_div(float a, float b) {
    if (b == 0.0f) return a / b;
    float rest = fmodf(a, b), quotient = rintf((a - rest) / b);
    if (rest != 0.0f && (rest < 0.0f) != (b < 0.0f)) quotient -= 1.0f;
    return quotient == 0.0f ? copysignf(0.0f, a / b) : quotient;
}

/* Toward zero, and as far as an int32_t goes. */
static int32_t $to_int(float x) {
    if (x != x) return 0;
    return x >= (float)INT32_MAX ? INT32_MAX : x <= (float)INT32_MIN ? INT32_MIN : (int32_t)x;
}

static int $is_index_int(int32_t x, int32_t low, int32_t high) { return low <= x && x <= high; }

static int $is_index(float x, int32_t low, int32_t high) {
    int fits = x >= (float)INT32_MIN && x < -(float)INT32_MIN; /* which NaN does not */
    return fits && x == floorf(x) && $is_index_int((int32_t)x, low, high);
}

static int32_t $clamp_int(int32_t x, int32_t low, int32_t high) {
    return x < low ? low : x > high ? high : x;
}

/* Signed overflow is undefined in C, so integers wrap by way of unsigned ones. */
static int32_t $add_int(int32_t a, int32_t b) { return (int32_t)((uint32_t)a + (uint32_t)b); }

static int32_t $sub_int(int32_t a, int32_t b) { return (int32_t)((uint32_t)a - (uint32_t)b); }

static int32_t $mul_int(int32_t a, int32_t b) { return (int32_t)((uint32_t)a * (uint32_t)b); }

static int32_t $neg_int(int32_t x) { return $sub_int(0, x); }

static int32_t $abs_int(int32_t x) { return x < 0 ? $neg_int(x) : x; }

static int $compare_int(int32_t a, int32_t b) { return (a > b) - (a < b); }

static int32_t $sign_int(int32_t x) { return $compare_int(x, 0); }

static int32_t $maximum_int(int32_t a, int32_t b) { return a >= b ? a : b; }

static int32_t $minimum_int(int32_t a, int32_t b) { return a <= b ? a : b; }

static int $beats_max_int(int32_t a, int32_t best) { return a > best; }

static int $beats_min_int(int32_t a, int32_t best) { return a < best; }

static int32_t $relu_int(int32_t x) { return x > 0 ? x : 0; }

/* The remainder has the sign of b. A check has made sure that b is not 0. */
static int32_t $mod_int(int32_t a, int32_t b) {
    int32_t rest = b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static int32_t $floor_div_int(int32_t a, int32_t b) {
    if (b == -1) return $neg_int(a); /* the lowest integer over -1 would overflow */
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static int32_t $pow_int(int32_t base, int32_t exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    int32_t result = 1;
    for (uint32_t bits = (uint32_t)exponent; bits; bits >>= 1, base = $mul_int(base, base))
        if (bits & 1) result = $mul_int(result, base);
    return result;
}
