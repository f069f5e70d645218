# Unfolding windows into the rows of a matrix (im2col), and its transpose, folding them back.

# A tile of that matrix: one row of `depth` = taps * channels elements for each output pixel.
cdef struct Patches:
    const Geometry* g
    Tap* taps
    char* images
    char* rows
    Py_ssize_t first  # the pixel of the first row
    Py_ssize_t depth, itemsize
    Py_ssize_t low, high  # folding writes only to these elements of the images
    ptrdiff_t* windows  # the tables of places.pxi, if they stand in for `rows`
    ptrdiff_t* elements


cdef void unfold_run(void* context, Run* run, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
    cdef Patches* tile = <Patches*>context
    cdef Py_ssize_t t, row = tile.depth * tile.itemsize, length = run.channels * tile.itemsize
    cdef Py_ssize_t step = run.source_step * tile.itemsize
    cdef char* rows = tile.rows + (target - tile.first) * row
    cdef char* piece
    cdef char* x
    if run.tap_count * length < row:
        memset(rows, 0, run.pixels * row)  # the padding
    for t in range(run.tap_count):
        piece = rows + run.taps[t].filter * tile.itemsize
        x = tile.images + (source * tile.g.channels + run.taps[t].source) * tile.itemsize
        copy_rows(piece, row, x, step, run.pixels, length)


cdef inline void add_pieces(Patches* tile, Run* run, Py_ssize_t start, real* rows) noexcept nogil:
    cdef real* dx = <real*>tile.images
    cdef real* piece
    cdef Py_ssize_t t, p, j, place, end
    for t in range(run.tap_count):
        place, piece = start + run.taps[t].source, rows + run.taps[t].filter
        end = place + (run.pixels - 1) * run.source_step + run.channels
        if run.channels < 2 * SHORT_ROW and tile.low <= place and end <= tile.high:
            # Neighbouring pieces overlap, and a load that half overlaps a recent store is slow.
            for j in range(run.channels):
                for p in range(run.pixels):
                    dx[place + p * run.source_step + j] += piece[p * tile.depth + j]
            continue
        for p in range(run.pixels):
            for j in range(max(0, tile.low - place), min(run.channels, tile.high - place)):
                dx[place + j] += piece[p * tile.depth + j]
            place += run.source_step


cdef void fold_run(void* context, Run* run, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
    cdef Patches* tile = <Patches*>context
    cdef Py_ssize_t row = (target - tile.first) * tile.depth
    if tile.itemsize == sizeof(float):
        add_pieces(tile, run, source * tile.g.channels, <float*>tile.rows + row)
    else:
        add_pieces(tile, run, source * tile.g.channels, <double*>tile.rows + row)


cdef void unfold(Patches* tile, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    tile.first = first
    walk(tile.g, first, first + count, tile.taps, True, unfold_run, tile)


cdef void fold(Patches* tile, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    tile.first = first
    walk(tile.g, first, first + count, tile.taps, True, fold_run, tile)
