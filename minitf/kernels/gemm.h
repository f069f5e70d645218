/* The innermost loop of matmul: one tile of C, 6 rows by 2 vectors, held in registers.
 *
 * The tile takes 12 of AVX2's 16 registers. Each step loads 2 vectors of B and 6 numbers of A,
 * and does 12 multiply-adds with them, so the CPU is never left waiting for memory. This is C
 * because Cython cannot name a vector register.
 *
 * One AVX-512 vector is as wide as that tile, so 2 of them make a pair of tiles, side by side. The
 * second tile's panel of B starts `b_next` numbers after the first's. 0 asks for a single tile. */

#pragma once
#include <stddef.h>

#define TILE_ROWS 6
#define TILE_BYTES 64 /* in a row of the tile */

#if defined(__GNUC__)
#define HAS_VECTOR_TILE 1
#define NOT_INLINED __attribute__((noinline)) /* so that it has every register to itself */
#define EACH_ROW _Pragma("GCC unroll 6") for (int i = 0; i < TILE_ROWS; i++)

/* A[i, k] is a[PLACE(a_row, i) + PLACE(a_column, k)]. Those are either steps or tables. */
#define STEP(step, i) ((i) * (step))
#define TABLE(table, i) ((table)[i])

#define DEFINE_TILE(name, real, BYTES, multiply_add, Index, PLACE)                             \
    NOT_INLINED static void name(ptrdiff_t depth, const real *a, Index a_row, Index a_column,  \
                                 const real *b, ptrdiff_t b_row, ptrdiff_t b_next,             \
                                 real *c, ptrdiff_t c_row, int add) {                          \
        typedef real vector __attribute__((vector_size(BYTES)));                               \
        typedef vector unaligned __attribute__((aligned(sizeof(real)), may_alias));            \
        const int lanes = BYTES / sizeof(real), is_pair = BYTES == TILE_BYTES;                 \
        const int width = (is_pair ? 2 : 1) * TILE_BYTES / sizeof(real);                       \
        const ptrdiff_t gap = is_pair ? b_next : lanes; /* between the two vectors of B */     \
        const vector zero = {0};                                                               \
        const real *rows[TILE_ROWS];                                                           \
        EACH_ROW rows[i] = a + PLACE(a_row, i);                                                \
        EACH_ROW __builtin_prefetch(c + i * c_row); /* arrives while the loop runs */          \
        EACH_ROW __builtin_prefetch(c + i * c_row + width - 1);                                \
        for (int start = 0; start < width; start += 2 * lanes) {                               \
            const real *panel = b + start;                                                     \
            vector left[TILE_ROWS], right[TILE_ROWS];                                          \
            EACH_ROW left[i] = right[i] = zero;                                                \
            _Pragma("GCC unroll 4")                                                            \
            for (ptrdiff_t k = 0; k < depth; k++, panel += b_row) {                            \
                const ptrdiff_t column = PLACE(a_column, k);                                   \
                vector b_left = *(unaligned *)panel, b_right = *(unaligned *)(panel + gap);    \
                EACH_ROW {                                                                     \
                    vector factor = rows[i][column] - zero; /* the same in every lane */       \
                    left[i] = multiply_add(factor, b_left, left[i]);                           \
                    right[i] = multiply_add(factor, b_right, right[i]);                        \
                }                                                                              \
            }                                                                                  \
            EACH_ROW {                                                                         \
                unaligned *row = (unaligned *)(c + i * c_row + start);                         \
                if (add) left[i] += row[0], right[i] += row[1];                                \
                row[0] = left[i], row[1] = right[i];                                           \
            }                                                                                  \
        }                                                                                      \
    }
#define DEFINE_TILES(name, real, BYTES, multiply_add)                                          \
    DEFINE_TILE(real##_##name, real, BYTES, multiply_add, ptrdiff_t, STEP)                     \
    DEFINE_TILE(real##_table_##name, real, BYTES, multiply_add, const ptrdiff_t *, TABLE)

#if defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>
DEFINE_TILES(tile, float, 32, _mm256_fmadd_ps)
DEFINE_TILES(tile, double, 32, _mm256_fmadd_pd)
#else /* other CPUs have vectors half as wide, and do a tile in two halves */
#define TIMES_PLUS(a, b, c) ((a) * (b) + (c))
DEFINE_TILES(tile, float, 16, TIMES_PLUS)
DEFINE_TILES(tile, double, 16, TIMES_PLUS)
#endif

#if defined(__AVX512F__) && defined(__FMA__)
#define HAS_TILE_PAIRS 1
DEFINE_TILES(pair, float, 64, _mm512_fmadd_ps)
DEFINE_TILES(pair, double, 64, _mm512_fmadd_pd)
#define CALL_TILE(kind, depth, a, a_row, a_column, b, b_row, b_next, ...)                      \
    ((b_next) ? kind##_pair : kind##_tile)(depth, a, a_row, a_column, b, b_row, b_next, __VA_ARGS__)
#else
#define HAS_TILE_PAIRS 0
#define CALL_TILE(kind, ...) kind##_tile(__VA_ARGS__)
#endif

#else /* gemm.pxi uses its plain loop, and never calls these */
#define HAS_VECTOR_TILE 0
#define HAS_TILE_PAIRS 0
#define CALL_TILE(...) ((void)0)
#endif

#define float_tiles(...) CALL_TILE(float, __VA_ARGS__)
#define double_tiles(...) CALL_TILE(double, __VA_ARGS__)
#define float_table_tiles(...) CALL_TILE(float_table, __VA_ARGS__)
#define double_table_tiles(...) CALL_TILE(double_table, __VA_ARGS__)
