/* The innermost loop of matmul: one tile of C, 6 rows by 2 vectors, held in registers.
 *
 * The tile takes 12 of AVX2's 16 registers. Each step loads 2 vectors of B and 6 numbers of A,
 * and does 12 multiply-adds with them, so the CPU is never left waiting for memory. This is C
 * because Cython cannot name a vector register. */

#pragma once
#include <stddef.h>

#define TILE_ROWS 6
#define TILE_BYTES 64 /* in a row of the tile */

#if defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>
#define HAS_VECTOR_TILE 1
#define NOT_INLINED __attribute__((noinline)) /* so that it has every register to itself */
#define EACH_ROW _Pragma("GCC unroll 6") for (int i = 0; i < TILE_ROWS; i++)

/* `kind` ends the name of each intrinsic: ps for float, pd for double. */
#define DEFINE_TILE(name, real, vector, kind)                                                  \
    NOT_INLINED static void name(ptrdiff_t depth, const real *a, ptrdiff_t a_row,              \
                                 ptrdiff_t a_column, const real *b, real *c,                   \
                                 ptrdiff_t c_row, int add) {                                   \
        const int lanes = sizeof(vector) / sizeof(real);                                       \
        vector left[TILE_ROWS], right[TILE_ROWS];                                              \
        EACH_ROW left[i] = right[i] = _mm256_setzero_##kind();                                 \
        EACH_ROW __builtin_prefetch(c + i * c_row); /* arrives while the loop runs */          \
        EACH_ROW __builtin_prefetch(c + i * c_row + 2 * lanes - 1);                            \
        _Pragma("GCC unroll 4")                                                                \
        for (ptrdiff_t k = 0; k < depth; k++, a += a_column, b += 2 * lanes) {                 \
            vector b_left = _mm256_loadu_##kind(b), b_right = _mm256_loadu_##kind(b + lanes);  \
            EACH_ROW {                                                                         \
                vector factor = _mm256_set1_##kind(a[i * a_row]);                              \
                left[i] = _mm256_fmadd_##kind(factor, b_left, left[i]);                        \
                right[i] = _mm256_fmadd_##kind(factor, b_right, right[i]);                     \
            }                                                                                  \
        }                                                                                      \
        EACH_ROW {                                                                             \
            real *row = c + i * c_row;                                                         \
            if (add) {                                                                         \
                left[i] += _mm256_loadu_##kind(row);                                           \
                right[i] += _mm256_loadu_##kind(row + lanes);                                  \
            }                                                                                  \
            _mm256_storeu_##kind(row, left[i]);                                                \
            _mm256_storeu_##kind(row + lanes, right[i]);                                       \
        }                                                                                      \
    }

DEFINE_TILE(float_tile, float, __m256, ps)
DEFINE_TILE(double_tile, double, __m256d, pd)

#else /* gemm.pxi uses its plain loop, and never calls these */
#define HAS_VECTOR_TILE 0
#define float_tile(...) ((void)0)
#define double_tile(...) ((void)0)
#endif
