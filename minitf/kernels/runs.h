/* The innermost loops of depthwise convolution and pooling, for float and for double. */

#pragma once
#include <stddef.h>
#include <stdint.h>
#include "platform.h"

/* A tap that is not padding. */
typedef struct {
    ptrdiff_t pixel;  /* how many pixels past the run's first tap it reads */
    ptrdiff_t source; /* the same, in elements */
    ptrdiff_t filter; /* where its channels start in the filters */
} Tap;

/* Evenly spaced pixels that all have the same taps. Steps count elements. */
typedef struct {
    ptrdiff_t pixels, channels, tap_count;
    Tap *taps;
    char *source, *target, *filters;
    ptrdiff_t source_step, target_step;
    ptrdiff_t position, position_step; /* of the first tap, in pixels within its image */
} Run;

#if defined(__GNUC__)
#define INLINED static inline __attribute__((always_inline))
/* Unrolled any further, the loop would be gone before the compiler came to vectorise it. */
#define EACH_LANE _Pragma("GCC unroll 4") for (int j = 0; j < lanes; j++)
#define EACH_PIXEL _Pragma("GCC unroll 4") for (int i = 0; i < together; i++)
#else
#define INLINED static inline
#define EACH_PIXEL for (int i = 0; i < together; i++)
#define EACH_LANE for (int j = 0; j < lanes; j++)
#endif

/* gcc would turn the loops over lanes into memset and memcpy, or interleave two taps. Either way
 * the totals would leave their registers, and take five times as long. */
#if defined(__GNUC__) && !defined(__clang__)
#define AS_WRITTEN \
    __attribute__((optimize("no-tree-loop-distribute-patterns,no-loop-unroll-and-jam")))
#else
#define AS_WRITTEN
#endif

#define MAX_LANES (128 / (int)sizeof(real)) /* four AVX2 registers */

/* A sum goes through several pixels side by side, so that no addition waits for the one before. */
#define MAX_TOGETHER 4
#define TOGETHER (lanes < MAX_LANES ? MAX_TOGETHER : 2)

/* Cover the channels with as few groups as can be. In each copy of `loop` the number of lanes is
 * a constant, so its totals stay in registers from the first tap to the last. */
#define GROUPS_OF(lanes, loop)                                                                 \
    for (; (lanes) <= MAX_LANES && c + (lanes) <= run.channels; c += (lanes)) loop(run, c, lanes);
#define FOR_ALL_CHANNELS(name, loop)                                                           \
    AS_WRITTEN static void name(const Run *shared) {                                           \
        const Run run = *shared;                                                               \
        ptrdiff_t c = 0;                                                                       \
        GROUPS_OF(32, loop) GROUPS_OF(16, loop) GROUPS_OF(8, loop)                             \
        GROUPS_OF(4, loop) GROUPS_OF(2, loop) GROUPS_OF(1, loop)                               \
    }

#define real float
#define NAMED(name) float_##name
#define MUL_ADD mul_add
#include "run_loops.h"

#define real double
#define NAMED(name) double_##name
#define MUL_ADD(a, b, c) ((a) * (b) + (c))
#include "run_loops.h"
