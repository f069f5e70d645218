# Convolution as a matrix product. With the window of each output pixel unfolded into a row of P,
#
#     y = P filters        dx = fold(dy filters')        dfilters = P' dy
#
# P is `taps` times the size of x, so each thread only ever holds a tile of it, in its cache.
# Usually it holds not even that, but tables that say where in x the tile's elements are.

cdef enum:
    PATCH_BYTES = 1 << 18  # in a tile
    MIN_PATCH_ROWS = 240  # even if that is more bytes, to pay for packing the filters,
    MAX_PATCH_BYTES = 1 << 22  # but only up to here
    MAX_PATCH_ROWS = 960
    FILTER_BAND = 128  # output channels in a task of the filter gradient
    MIN_PIXELS_PER_FILTER = 2
    FOLD_TASKS = 8  # a smaller batch has its images cut into slabs,
    SLAB_WINDOWS = 4  # each at least this many windows thick

cdef double MAX_REVERSED_GROWTH = 1.25  # pixels of x for each of y

cdef enum Unknown:
    OUTPUT
    INPUT
    FILTERS

cdef struct ConvolveJob:
    Geometry g
    Unknown unknown
    Py_ssize_t itemsize
    char* x
    char* filters  # for FILTERS, [chunks, depth, m] totals in double
    char* y
    Py_ssize_t depth, m, tile_rows
    Py_ssize_t parts  # slabs of an image, or chunks of the pixels
    int outer_axis
    bint by_tables, filters_are_packed
    const Epilogue* epilogue  # or NULL
    bint out_of_memory


cdef void multiply(
    ConvolveJob* job, Matrix a, Tables tables, Matrix b, char* c,
    Py_ssize_t rows, Py_ssize_t depth, Py_ssize_t columns, char* scratch,
) noexcept nogil:
    cdef Matrix result = Matrix(c, columns, 1)
    cdef Product product = Product(
        a, b, result, rows, depth, columns, job.epilogue, 0, tables, False, job.filters_are_packed
    )
    if job.itemsize == sizeof(float):
        gemm(product, <float*>scratch)
    else:
        gemm(product, <double*>scratch)


cdef inline Matrix y_from(ConvolveJob* job, Py_ssize_t pixel) noexcept nogil:
    return Matrix(job.y + pixel * job.m * job.itemsize, job.m, 1)


cdef Matrix patches_from(
    ConvolveJob* job, Patches* tile, Py_ssize_t first, Py_ssize_t rows
) noexcept nogil:
    """Some rows of P, to be read with the tile's tables."""
    if job.by_tables:
        place_windows(&job.g, tile.windows, first, rows)
        return Matrix(job.x, 0, 0)
    unfold(tile, first, rows)
    return Matrix(tile.rows, job.depth, 1)


cdef void find_output(
    ConvolveJob* job, Patches* tile, Py_ssize_t first, Py_ssize_t last, char* scratch
) noexcept nogil:
    """A task is an output pixel."""
    cdef Matrix patches, filters = Matrix(job.filters, job.m, 1)
    cdef Tables tables = Tables(tile.windows, tile.elements)
    cdef char* y
    cdef Py_ssize_t rows
    if job.filters_are_packed:
        filters = in_panels(job.filters, job.depth, job.itemsize)
    while first < last:
        rows = min(job.tile_rows, last - first)
        patches, y = patches_from(job, tile, first, rows), y_from(job, first).data
        multiply(job, patches, tables, filters, y, rows, job.depth, job.m, scratch)
        first += rows


cdef void find_input(
    ConvolveJob* job, Patches* tile, Py_ssize_t first, Py_ssize_t last, char* scratch
) noexcept nogil:
    """A task owns a slab of one image. Windows that straddle two slabs are computed by both."""
    cdef Axis axis = job.g.axes[job.outer_axis]
    cdef Py_ssize_t inputs = job.g.sources // axis.sources * job.g.channels  # in one step of `axis`
    cdef Py_ssize_t outputs = job.g.targets // axis.targets
    cdef Py_ssize_t task, image, top, bottom, start, end, rows
    cdef Matrix dy, filters = Matrix(job.filters, 1, job.m)
    cdef Tables none = Tables(NULL, NULL)
    for task in range(first, last):
        image = task // job.parts
        top = axis.sources * (task % job.parts) // job.parts
        bottom = axis.sources * (task % job.parts + 1) // job.parts
        tile.low = (image * axis.sources + top) * inputs
        tile.high = (image * axis.sources + bottom) * inputs
        memset(job.x + tile.low * job.itemsize, 0, (tile.high - tile.low) * job.itemsize)

        start = -rounded_down((axis.size - 1) * axis.dilation - top - axis.before, axis.stride)
        end = rounded_down(bottom - 1 + axis.before, axis.stride) + 1
        start = image * job.g.targets + max(start, 0) * outputs
        end = image * job.g.targets + min(end, axis.targets) * outputs
        while start < end:
            rows, dy = min(job.tile_rows, end - start), y_from(job, start)
            multiply(job, dy, none, filters, tile.rows, rows, job.m, job.depth, scratch)
            fold(tile, start, rows)
            start += rows


cdef void add_band(
    ConvolveJob* job, double* totals, real* sums, Py_ssize_t columns
) noexcept nogil:
    cdef Py_ssize_t k, j
    for k in range(job.depth):
        for j in range(columns):
            totals[k * job.m + j] += sums[k * columns + j]


cdef void find_filters(
    ConvolveJob* job, Patches* tile, Py_ssize_t first, Py_ssize_t last, char* scratch
) noexcept nogil:
    """A task sums one chunk of the pixels for one band of the output channels."""
    cdef Py_ssize_t pixels = job.g.batch * job.g.targets, bands = ceil_div(job.m, FILTER_BAND)
    cdef Py_ssize_t task, chunk, column, columns, start, end, rows
    cdef char* sums = tile.rows + job.tile_rows * job.depth * job.itemsize
    cdef double* totals
    cdef Matrix dy, patches
    cdef Tables tables = Tables(tile.elements, tile.windows)
    for task in range(first, last):
        chunk, column = task // bands, task % bands * FILTER_BAND
        columns = min(<Py_ssize_t>FILTER_BAND, job.m - column)
        totals = <double*>job.filters + chunk * job.depth * job.m + column
        start, end = pixels * chunk // job.parts, pixels * (chunk + 1) // job.parts
        while start < end:
            rows = min(job.tile_rows, end - start)
            patches = transposed(patches_from(job, tile, start, rows))
            dy = corner(y_from(job, start), 0, column, job.itemsize)
            multiply(job, patches, tables, dy, sums, job.depth, rows, columns, scratch)
            if job.itemsize == sizeof(float):
                add_band(job, totals, <float*>sums, columns)
            else:
                add_band(job, totals, <double*>sums, columns)
            start += rows


cdef void convolve_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef ConvolveJob* job = <ConvolveJob*>context
    cdef Py_ssize_t rows = job.tile_rows, packed = PACKED_A_BYTES + PACKED_B_BYTES
    if job.unknown == FILTERS:
        rows += min(<Py_ssize_t>FILTER_BAND, job.m)  # room for the sums
    cdef char* memory = <char*>malloc(CACHE_LINE + packed + rows * job.depth * job.itemsize)
    cdef Tap* taps = <Tap*>calloc(job.g.taps, sizeof(Tap))
    cdef char* scratch
    cdef Patches tile
    cdef ptrdiff_t* places = <ptrdiff_t*>malloc((job.tile_rows + job.depth) * sizeof(ptrdiff_t))
    if memory == NULL or taps == NULL or places == NULL:
        job.out_of_memory = True
    else:
        scratch = aligned(memory, CACHE_LINE)
        tile = Patches(
            &job.g, taps, job.x, scratch + packed, 0, job.depth, job.itemsize, 0, 0, NULL, NULL
        )
        if job.by_tables:
            tile.windows, tile.elements = places, places + job.tile_rows
            place_elements(&job.g, tile.elements)
        if job.unknown == OUTPUT:
            find_output(job, &tile, first, last, scratch)
        elif job.unknown == INPUT:
            find_input(job, &tile, first, last, scratch)
        else:
            find_filters(job, &tile, first, last, scratch)
    free(memory)
    free(taps)
    free(places)


cdef int describe_convolution(ConvolveJob* job, Operand known, window, c, m) except -1:
    describe_window(&job.g, window, known.shape[0], c, False)
    job.itemsize = cnp.PyArray_ITEMSIZE(known.storage)
    job.depth, job.m, job.epilogue = job.g.taps * job.g.channels, m, NULL
    job.filters_are_packed = False
    cdef Py_ssize_t row = job.depth * job.itemsize
    cdef Py_ssize_t rows = max(PATCH_BYTES // row, <Py_ssize_t>MIN_PATCH_ROWS)
    rows = min(rows, <Py_ssize_t>MAX_PATCH_ROWS, MAX_PATCH_BYTES // row)
    job.tile_rows = min(max(1, rows // TILE_ROWS) * TILE_ROWS, job.g.batch * job.g.targets)
    return 0


cdef Operand describe_patches(ConvolveJob* job, Operand x, window, m):
    """Choose how to read P. Returns the images to read it from, which the caller has to hold."""
    padded = padded_window(window) if HAS_VECTOR_TILE else None
    job.by_tables = padded is not None
    if job.by_tables and padded is not window:
        x = among_zeros(x, (x.shape[0], *padded.input, channels_of(x)), window.before)
        window = padded
    describe_convolution(job, x, window, channels_of(x), m)
    job.x = first_element(x)
    return x


cdef double work_of_convolution(const ConvolveJob* job) noexcept:
    cdef double patches = <double>job.g.batch * job.g.targets * job.depth
    return patches * (1 + job.m // PRODUCTS_PER_ADDITION)


cdef int run_convolution(ConvolveJob* job, Unknown unknown, Py_ssize_t tasks) except -1:
    job.unknown, job.out_of_memory = unknown, False
    run_tasks(convolve_worker, job, tasks, work_of_convolution(job))
    if job.out_of_memory:
        raise MemoryError("cannot allocate working memory for a convolution")
    return 0


cpdef bint is_pointwise(window) except -1:
    """Whether each output pixel reads just its own input pixel, so that P is x itself."""
    ones = (1,) * len(window.size)
    return window.size == window.strides == ones and window.input == window.output and not any(
        window.before
    )


cdef Operand as_matrix(Operand x):
    """Row-major `x`, with one row of channels for each pixel or tap."""
    columns = channels_of(x)
    return operand(x.storage, (size_of(x.shape) // columns, columns), (columns, 1), x.offset)


def convolve(x, filters, window, bint depthwise, then=None):
    """`then` is an epilogue, for operands that are not empty."""
    x, filters = images(x, window.input), contiguous(hold(filters))
    c, m = channels_of(x), channels_of(filters)
    check_shape(filters, (*window.size, c, m))
    cdef DType dtype = dtype_of(x.storage)
    cdef Py_ssize_t size = size_of((x.shape[0], *window.output, c * m if depthwise else m))
    if size == 0 or 0 in x.shape or 0 in filters.shape:
        return filled(size, dtype, 0)
    if depthwise:
        return depthwise_forward(x, filters, window, then)
    if is_pointwise(window):
        return matmul(as_matrix(x), as_matrix(filters), then)

    cdef ConvolveJob job
    cdef Epilogue epilogue
    out = allocate(size, dtype)
    _padded = describe_patches(&job, x, window, m)
    job.filters, job.y = first_element(filters), data_of(out)
    describe_epilogue(&epilogue, then, m)
    job.epilogue = &epilogue
    run_convolution(&job, OUTPUT, size // job.m)
    return out


cdef object reversed_window(window):
    """With strides of 1, the window over y that reaches each x. None if it is mostly padding."""
    before = tuple([
        (size - 1) * dilation - margin
        for size, dilation, margin in zip(window.size, window.dilations, window.before)
    ])
    wasteful = size_of(window.input) > MAX_REVERSED_GROWTH * size_of(window.output)
    if wasteful or max(window.strides) > 1 or min(before) < 0:
        return None
    return window._replace(input=window.output, output=window.input, before=before)


cdef Operand flipped(Operand filters):
    """Row-major `filters` with their taps backwards, and their two channel axes swapped."""
    *size, c, m = filters.shape
    strides = tuple([-stride for stride in filters.strides[:len(size)]]) + (1, m)
    last_tap = filters.offset + size_of(filters.shape) - c * m
    return operand(filters.storage, (*size, m, c), strides, last_tap)


def convolve_to_input(dy, filters, window, bint depthwise):
    dy, filters = images(dy, window.output), contiguous(hold(filters))
    c, m = filters.shape[len(window.size)], channels_of(filters)
    check_shape(filters, (*window.size, c, m))
    check_shape(dy, (dy.shape[0], *window.output, c * m if depthwise else m))
    cdef DType dtype = dtype_of(dy.storage)
    cdef Py_ssize_t size = size_of((dy.shape[0], *window.input, c))
    if size == 0 or 0 in dy.shape or 0 in filters.shape:
        return filled(size, dtype, 0)
    if depthwise:
        return depthwise_to_input(dy, filters, window)
    if is_pointwise(window):
        return matmul(as_matrix(dy), operand(filters.storage, (m, c), (1, m), filters.offset))
    # A convolution saves the folding. It pays if its `c` columns do not leave tiles mostly empty,
    # and there are enough pixels to be worth flipping the filters for.
    if c >= min(m, MAX_TILE_WIDTH) and size // c >= MIN_PIXELS_PER_FILTER * m:
        backwards = reversed_window(window)
        if backwards is not None:
            return convolve(dy, flipped(filters), backwards, False)

    cdef ConvolveJob job
    out = allocate(size, dtype)
    describe_convolution(&job, dy, window, c, m)
    job.x, job.filters, job.y = data_of(out), first_element(filters), first_element(dy)
    job.outer_axis, job.by_tables = 3 - len(window.size), False
    cdef Axis axis = job.g.axes[job.outer_axis]
    cdef Py_ssize_t slabs = axis.sources // (SLAB_WINDOWS * ((axis.size - 1) * axis.dilation + 1))
    job.parts = max(1, min(FOLD_TASKS // job.g.batch, slabs))
    run_convolution(&job, INPUT, job.g.batch * job.parts)
    return out


def convolve_to_filters(x, dy, window, bint depthwise):
    x, dy = images(x, window.input), images(dy, window.output)
    c, m = channels_of(x), channels_of(dy)
    check_shape(dy, (x.shape[0], *window.output, m))
    cdef DType dtype = dtype_of(x.storage)
    cdef Py_ssize_t size = size_of((*window.size, 1 if depthwise else c, m))
    if size == 0 or 0 in x.shape or 0 in dy.shape:
        return filled(size, dtype, 0)
    if depthwise:
        return depthwise_to_filters(x, dy, window)

    cdef ConvolveJob job
    _padded = describe_patches(&job, x, window, m)
    job.parts = count_chunks(job.g.batch * job.g.targets, size)
    totals = filled(job.parts * size, FLOAT64, 0)
    job.filters, job.y = data_of(totals), first_element(dy)
    run_convolution(&job, FILTERS, job.parts * ceil_div(job.m, FILTER_BAND))
    return add_chunks(totals, job.parts, dtype)
