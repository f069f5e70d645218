# C = A B for one pair of matrices, on one thread.
#
# The product is built from small tiles of C that fit in registers. To feed them, a block of B is
# packed into the order in which it will be read, and stays in the second-level cache while every
# row of A passes by. An element of C is summed in the same order wherever its tile lies, so
# threads may divide C in any way.

cdef extern from "gemm.h" nogil:
    enum:
        TILE_ROWS
        TILE_BYTES
        HAS_VECTOR_TILE
        HAS_WIDE_TILES
    void float_tiles(
        Py_ssize_t rows, Py_ssize_t count,
        Py_ssize_t depth, float* a, Py_ssize_t a_row, Py_ssize_t a_column,
        float* b, Py_ssize_t b_row, Py_ssize_t b_next, float* c, Py_ssize_t c_row, bint add,
        float* ahead,
    )
    void double_tiles(
        Py_ssize_t rows, Py_ssize_t count,
        Py_ssize_t depth, double* a, Py_ssize_t a_row, Py_ssize_t a_column,
        double* b, Py_ssize_t b_row, Py_ssize_t b_next, double* c, Py_ssize_t c_row, bint add,
        double* ahead,
    )
    void float_table_tiles(
        Py_ssize_t rows, Py_ssize_t count,
        Py_ssize_t depth, float* a, const ptrdiff_t* a_rows, const ptrdiff_t* a_columns,
        float* b, Py_ssize_t b_row, Py_ssize_t b_next, float* c, Py_ssize_t c_row, bint add,
        float* ahead,
    )
    void double_table_tiles(
        Py_ssize_t rows, Py_ssize_t count,
        Py_ssize_t depth, double* a, const ptrdiff_t* a_rows, const ptrdiff_t* a_columns,
        double* b, Py_ssize_t b_row, Py_ssize_t b_next, double* c, Py_ssize_t c_row, bint add,
        double* ahead,
    )

cdef enum:
    MAX_TILE_WIDTH = 16  # TILE_BYTES of the narrowest number
    BLOCK_DEPTH = 256  # TILE_ROWS rows of A this long stay in the first-level cache
    BLOCK_ROWS = 48  # of A
    BLOCK_BYTES = 1024  # in a row of a block of B, which makes the block 256 KB
    NARROW_BYTES = 2 * TILE_BYTES  # rows of B this close together are as good as packed
    CLASHING_BYTES = 4096  # rows this far apart compete for the same few places in the cache
    PACKED_A_BYTES = BLOCK_DEPTH * BLOCK_ROWS * 8
    PACKED_B_BYTES = BLOCK_DEPTH * BLOCK_BYTES

# If these are not NULL, A[i, k] is a.data[rows[i] + columns[k]], and the steps of `a` are 0.
cdef struct Tables:
    const ptrdiff_t* rows
    const ptrdiff_t* columns

# c[rows, columns] = a[rows, depth] b[depth, columns], where the rows of c are contiguous.
cdef struct Product:
    Matrix a, b, c
    Py_ssize_t rows, depth, columns
    const Epilogue* epilogue  # or NULL
    Py_ssize_t channel  # of the epilogue, for the first column
    Tables tables
    bint adds  # to what c holds
    bint b_is_packed  # in panels of the whole depth


cdef inline Matrix in_panels(char* data, Py_ssize_t depth, Py_ssize_t itemsize) noexcept nogil:
    """A B that is already packed. The steps hold for columns at which a panel starts."""
    return Matrix(data, TILE_BYTES // itemsize, depth)


cdef inline void plain_tile(
    Py_ssize_t depth, Matrix a, Matrix b, number* c, Py_ssize_t c_row, bint add
) noexcept nogil:
    """What gemm.h does, for int32 and for compilers without vector types."""
    cdef Py_ssize_t i, j, k, width = TILE_BYTES // sizeof(number)
    cdef number[MAX_TILE_WIDTH] sums
    cdef number factor
    for i in range(TILE_ROWS):
        for j in range(width):
            sums[j] = 0
        for k in range(depth):
            factor = (<number*>a.data)[i * a.row_step + k * a.column_step]
            for j in range(width):
                sums[j] = plus(sums[j], times(factor, (<number*>b.data)[k * b.row_step + j]))
        for j in range(width):
            c[i * c_row + j] = plus(sums[j], c[i * c_row + j]) if add else sums[j]


cdef inline void whole_tiles(
    Py_ssize_t rows, Py_ssize_t count, Py_ssize_t depth, Matrix a, Tables tables,
    Matrix b, Py_ssize_t b_next, number* c, Py_ssize_t c_row, bint add, number* ahead,
) noexcept nogil:
    """Set `count` tiles of c to a b, or add that to them. The rows of `b` are contiguous.

    A single tile has TILE_ROWS rows. gemm.h says what else there is.
    """
    if number is int32_t or not HAS_VECTOR_TILE:
        plain_tile(depth, a, b, c, c_row, add)
    elif number is float and tables.rows:
        float_table_tiles(
            rows, count, depth, <float*>a.data, tables.rows, tables.columns,
            <float*>b.data, b.row_step, b_next, <float*>c, c_row, add, <float*>ahead,
        )
    elif number is double and tables.rows:
        double_table_tiles(
            rows, count, depth, <double*>a.data, tables.rows, tables.columns,
            <double*>b.data, b.row_step, b_next, <double*>c, c_row, add, <double*>ahead,
        )
    elif number is float:
        float_tiles(
            rows, count, depth, <float*>a.data, a.row_step, a.column_step,
            <float*>b.data, b.row_step, b_next, c, c_row, add, ahead,
        )
    elif number is double:
        double_tiles(
            rows, count, depth, <double*>a.data, a.row_step, a.column_step,
            <double*>b.data, b.row_step, b_next, c, c_row, add, ahead,
        )


cdef void edge_tile(
    Py_ssize_t depth, Matrix a, Tables tables, Matrix b, number* c, Py_ssize_t c_row, bint add,
    Py_ssize_t skipped, Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    """Compute a whole tile on the side, and keep [rows, columns] of it, below `skipped` rows."""
    cdef Py_ssize_t i, j, width = TILE_BYTES // sizeof(number)
    cdef number[TILE_ROWS * MAX_TILE_WIDTH] tile
    cdef number* kept = &tile[skipped * width]
    whole_tiles(TILE_ROWS, 1, depth, a, tables, b, 0, &tile[0], width, False, <number*>b.data)
    if not add:
        copy_rows(
            <char*>c, c_row * sizeof(number), <char*>kept, TILE_BYTES,
            rows, columns * sizeof(number),
        )
        return
    for i in range(rows):
        for j in range(columns):
            c[i * c_row + j] = plus(kept[i * width + j], c[i * c_row + j])


cdef inline void pack(
    number* panels, Matrix source, Py_ssize_t depth, Py_ssize_t columns, Py_ssize_t width
) noexcept nogil:
    """Copy [depth, columns] as panels of [depth, width], filling out the last with zeros."""
    cdef Py_ssize_t panel, k, j, whole = columns // width, rest = columns % width
    cdef number* last = panels + whole * depth * width
    cdef number* row
    if rest:
        memset(last, 0, depth * width * sizeof(number))
        copy_matrix(
            Matrix(<char*>last, width, 1), corner(source, 0, whole * width, sizeof(number)),
            depth, rest, sizeof(number),
        )
    # Either way, the loops follow the source's order in memory.
    if source.column_step == 1:
        for k in range(depth):
            row = <number*>source.data + k * source.row_step
            for panel in range(whole):
                memcpy(
                    panels + (panel * depth + k) * width, row + panel * width,
                    width * sizeof(number),
                )
    else:
        for panel in range(whole):
            row = <number*>source.data + panel * width * source.column_step
            for k in range(depth):
                for j in range(width):
                    panels[(panel * depth + k) * width + j] = row[j * source.column_step]
                row += source.row_step


cdef inline bint reads_a_in_place(Product block, Py_ssize_t itemsize) noexcept nogil:
    """Contiguous rows need no packing. Nor do columns, if B is too narrow for it to pay."""
    return block.rows >= TILE_ROWS and (
        block.a.column_step == 1
        or (block.a.row_step == 1 and block.columns * itemsize <= NARROW_BYTES)
    )


cdef inline bint rows_clash(Product block, Py_ssize_t itemsize) noexcept nogil:
    """Whether a tile's rows of A would evict each other, and are read often enough to move."""
    return (
        block.a.column_step == 1 and block.a.row_step * itemsize % CLASHING_BYTES == 0
        and block.columns * itemsize == BLOCK_BYTES
    )


cdef inline bint reads_b_in_place(Product block, Py_ssize_t itemsize) noexcept nogil:
    return block.b_is_packed or (
        block.b.column_step == 1 and magnitude(block.b.row_step) * itemsize <= NARROW_BYTES
        and block.columns * itemsize % TILE_BYTES == 0
    )


cdef void multiply_block(
    Product block, number* packed_a, number* packed_b, bint add, bint last
) noexcept nogil:
    """Multiply at most BLOCK_ROWS rows of A by a block of B that is already packed, if need be."""
    cdef Py_ssize_t itemsize = sizeof(number), width = TILE_BYTES // itemsize, depth = block.depth
    cdef Py_ssize_t tile, row, column, rows, columns, i, b_next, count, skipped = 0
    cdef Py_ssize_t c_row = block.c.row_step
    cdef bint a_in_place = reads_a_in_place(block, itemsize)
    cdef bint b_in_place = reads_b_in_place(block, itemsize)
    cdef bint has_wide_tiles = HAS_WIDE_TILES and number is not int32_t
    cdef Matrix a = block.a, b
    cdef ptrdiff_t[TILE_ROWS] places
    cdef Tables tables = block.tables
    cdef number* c
    cdef number* ahead
    if tables.rows:
        tables.rows = &places[0]
    elif not a_in_place:
        pack(packed_a, transposed(block.a), depth, block.rows, TILE_ROWS)

    for tile in range(ceil_div(block.rows, TILE_ROWS)):
        row = tile * TILE_ROWS
        rows = min(<Py_ssize_t>TILE_ROWS, block.rows - row)
        c = <number*>block.c.data + row * c_row
        if tables.rows:
            for i in range(TILE_ROWS):  # a short last tile repeats its last row
                places[i] = block.tables.rows[row + min(i, rows - 1)]
        elif a_in_place:
            skipped = TILE_ROWS - rows  # a short last tile backs up, so as to stay inside A
            a = corner(block.a, row - skipped, 0, itemsize)
            if rows_clash(block, itemsize):
                copy_rows(
                    <char*>packed_a, depth * itemsize, a.data, a.row_step * itemsize,
                    TILE_ROWS, depth * itemsize,
                )
                a = Matrix(<char*>packed_a, depth, 1)
        else:
            a = Matrix(<char*>(packed_a + row * depth), 1, TILE_ROWS)
        column = 0
        while column < block.columns:
            columns = min(width, block.columns - column)
            if b_in_place:
                b, b_next = corner(block.b, 0, column, itemsize), width * block.b.column_step
            else:
                b, b_next = Matrix(<char*>(packed_b + column * depth), width, 1), width * depth
            count = 1
            if has_wide_tiles and column + 2 * width <= block.columns:
                count = 4 if column + 4 * width <= block.columns else 2
            if count == 1 and (rows < TILE_ROWS or columns < width):
                edge_tile(depth, a, tables, b, c + column, c_row, add, skipped, rows, columns)
            else:
                # Weights that were packed long ago have left the cache. While this block of them
                # is in use, each of the first tiles fetches one of its panels' next rows.
                ahead = <number*>b.data
                if block.b_is_packed and 0 < tile <= count:
                    ahead += (tile - 1) * b_next + depth * width
                whole_tiles(
                    rows, count, depth, corner(a, skipped, 0, itemsize), tables,
                    b, b_next, c + column, c_row, add, ahead,
                )
            column += count * width
        if last:
            finish(block.epilogue, block.channel, <char*>c, c_row, rows, block.columns, itemsize)


cdef inline Product part_of(
    Product whole, Py_ssize_t row, Py_ssize_t k, Py_ssize_t column,
    Py_ssize_t rows, Py_ssize_t depth, Py_ssize_t columns, Py_ssize_t itemsize,
) noexcept nogil:
    """The part that starts at (row, k, column), and is at most [rows, depth, columns]."""
    cdef Tables tables = whole.tables
    if tables.rows:
        tables = Tables(tables.rows + row, tables.columns + k)
    return Product(
        corner(whole.a, row, k, itemsize),
        corner(whole.b, k, column, itemsize),
        corner(whole.c, row, column, itemsize),
        min(rows, whole.rows - row),
        min(depth, whole.depth - k),
        min(columns, whole.columns - column),
        whole.epilogue,
        whole.channel + column,
        tables,
        whole.adds,
        whole.b_is_packed,
    )


cdef void gemm(Product product, number* scratch) noexcept nogil:
    cdef Py_ssize_t itemsize = sizeof(number), block_columns = BLOCK_BYTES // sizeof(number)
    cdef number* packed_a = scratch
    cdef number* packed_b = scratch + PACKED_A_BYTES // itemsize
    cdef Py_ssize_t band, layer, strip, layers = ceil_div(product.depth, BLOCK_DEPTH)
    cdef Product block
    for band in range(ceil_div(product.columns, block_columns)):
        for layer in range(layers):
            for strip in range(ceil_div(product.rows, BLOCK_ROWS)):
                block = part_of(
                    product, strip * BLOCK_ROWS, layer * BLOCK_DEPTH, band * block_columns,
                    BLOCK_ROWS, BLOCK_DEPTH, block_columns, itemsize,
                )
                if strip == 0 and not reads_b_in_place(block, itemsize):
                    pack(packed_b, block.b, block.depth, block.columns, TILE_BYTES // itemsize)
                multiply_block(
                    block, packed_a, packed_b, layer > 0 or product.adds, layer == layers - 1
                )
