/* Batch norm of several rows at once, for batch_norm.pxi. It is C for the sake of `restrict`.
 *
 * A CPU keeps only so many loads in flight. With three terms loaded for each x, too few of those
 * loads are of x to keep the memory busy, so here the rows share each load of the terms. */

#pragma once
#include <stddef.h>

#define ROWS_TOGETHER 4

#define DEFINE_NORMALIZE(name, real)                                                           \
    static void name(ptrdiff_t width, real *__restrict out, const real *x, const real *mean,   \
                     const real *gain, const real *offset) {                                   \
        for (ptrdiff_t i = 0; i < width; i++)                                                  \
            for (ptrdiff_t row = 0; row < ROWS_TOGETHER; row++)                                \
                out[row * width + i] = (x[row * width + i] - mean[i]) * gain[i] + offset[i];   \
    }

DEFINE_NORMALIZE(float_normalize, float)
DEFINE_NORMALIZE(double_normalize, double)
