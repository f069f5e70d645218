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
    void float_tile(
        Py_ssize_t depth, float* a, Py_ssize_t a_row, Py_ssize_t a_column,
        float* b, float* c, Py_ssize_t c_row, bint add,
    )
    void double_tile(
        Py_ssize_t depth, double* a, Py_ssize_t a_row, Py_ssize_t a_column,
        double* b, double* c, Py_ssize_t c_row, bint add,
    )

cdef enum:
    MAX_TILE_WIDTH = 16  # TILE_BYTES of the narrowest number
    BLOCK_DEPTH = 256  # TILE_ROWS rows of A this long stay in the first-level cache
    BLOCK_ROWS = 48  # of A
    BLOCK_BYTES = 1024  # in a row of a block of B, which makes the block 256 KB
    PACKED_A_BYTES = BLOCK_DEPTH * BLOCK_ROWS * 8
    PACKED_B_BYTES = BLOCK_DEPTH * BLOCK_BYTES

# c[rows, columns] = a[rows, depth] b[depth, columns], where the rows of c are contiguous.
cdef struct Product:
    Matrix a, b, c
    Py_ssize_t rows, depth, columns


cdef inline void plain_tile(
    Py_ssize_t depth, Matrix a, number* b, number* c, Py_ssize_t c_row, bint add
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
                sums[j] = plus(sums[j], times(factor, b[k * width + j]))
        for j in range(width):
            c[i * c_row + j] = plus(sums[j], c[i * c_row + j]) if add else sums[j]


cdef inline void whole_tile(
    Py_ssize_t depth, Matrix a, number* b, number* c, Py_ssize_t c_row, bint add
) noexcept nogil:
    """Set a tile of c to a b, or add that to it. `b` is a packed panel."""
    if number is int32_t or not HAS_VECTOR_TILE:
        plain_tile(depth, a, b, c, c_row, add)
    elif number is float:
        float_tile(depth, <float*>a.data, a.row_step, a.column_step, b, c, c_row, add)
    elif number is double:
        double_tile(depth, <double*>a.data, a.row_step, a.column_step, b, c, c_row, add)


cdef void edge_tile(
    Py_ssize_t depth, Matrix a, number* b, number* c, Py_ssize_t c_row, bint add,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    """Compute a whole tile on the side, and keep the part that lies inside c."""
    cdef Py_ssize_t i, j, width = TILE_BYTES // sizeof(number)
    cdef number[TILE_ROWS * MAX_TILE_WIDTH] tile
    whole_tile(depth, a, b, &tile[0], width, False)
    if not add:
        copy_rows(
            <char*>c, c_row * sizeof(number), <char*>tile, TILE_BYTES,
            rows, columns * sizeof(number),
        )
        return
    for i in range(rows):
        for j in range(columns):
            c[i * c_row + j] = plus(tile[i * width + j], c[i * c_row + j])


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


cdef void multiply_block(
    Product block, number* packed_a, number* packed_b, bint add
) noexcept nogil:
    """Multiply at most BLOCK_ROWS rows of A by a block of B that is already packed."""
    cdef Py_ssize_t width = TILE_BYTES // sizeof(number), depth = block.depth
    cdef Py_ssize_t tile, panel, row, column, rows, columns
    cdef Matrix a
    cdef number* c
    # Contiguous rows of A can be read where they lie, as long as they make up whole tiles.
    # So can contiguous columns, if B is too narrow for packing them to pay.
    cdef Py_ssize_t in_place = 0
    if block.a.column_step == 1 or (block.a.row_step == 1 and block.columns <= 2 * width):
        in_place = block.rows - block.rows % TILE_ROWS
    if in_place < block.rows:
        a = corner(block.a, in_place, 0, sizeof(number))
        pack(packed_a, transposed(a), depth, block.rows - in_place, TILE_ROWS)

    for tile in range(ceil_div(block.rows, TILE_ROWS)):
        row = tile * TILE_ROWS
        if row < in_place:
            a = corner(block.a, row, 0, sizeof(number))
        else:
            a = Matrix(<char*>(packed_a + (row - in_place) * depth), 1, TILE_ROWS)
        rows = min(<Py_ssize_t>TILE_ROWS, block.rows - row)
        for panel in range(ceil_div(block.columns, width)):
            column = panel * width
            columns = min(width, block.columns - column)
            c = <number*>block.c.data + row * block.c.row_step + column
            if rows == TILE_ROWS and columns == width:
                whole_tile(depth, a, packed_b + column * depth, c, block.c.row_step, add)
            else:
                edge_tile(
                    depth, a, packed_b + column * depth, c, block.c.row_step, add, rows, columns
                )


cdef inline Product part_of(
    Product whole, Py_ssize_t row, Py_ssize_t k, Py_ssize_t column,
    Py_ssize_t rows, Py_ssize_t depth, Py_ssize_t columns, Py_ssize_t itemsize,
) noexcept nogil:
    """The part that starts at (row, k, column), and is at most [rows, depth, columns]."""
    return Product(
        corner(whole.a, row, k, itemsize),
        corner(whole.b, k, column, itemsize),
        corner(whole.c, row, column, itemsize),
        min(rows, whole.rows - row),
        min(depth, whole.depth - k),
        min(columns, whole.columns - column),
    )


cdef void gemm(Product product, number* scratch) noexcept nogil:
    cdef Py_ssize_t itemsize = sizeof(number), block_columns = BLOCK_BYTES // sizeof(number)
    cdef number* packed_a = scratch
    cdef number* packed_b = scratch + PACKED_A_BYTES // itemsize
    cdef Py_ssize_t band, layer, strip
    cdef Product block
    for band in range(ceil_div(product.columns, block_columns)):
        for layer in range(ceil_div(product.depth, BLOCK_DEPTH)):
            for strip in range(ceil_div(product.rows, BLOCK_ROWS)):
                block = part_of(
                    product, strip * BLOCK_ROWS, layer * BLOCK_DEPTH, band * block_columns,
                    BLOCK_ROWS, BLOCK_DEPTH, block_columns, itemsize,
                )
                if strip == 0:
                    pack(packed_b, block.b, block.depth, block.columns, TILE_BYTES // itemsize)
                multiply_block(block, packed_a, packed_b, layer > 0)
