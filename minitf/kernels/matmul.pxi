# Batches of matrix products: choosing a method, and dividing the result among threads.

cdef enum Method:
    TILES  # gemm.pxi
    # With one row in A, each element of B is used once, and packing it would be wasted.
    SCALED_ROWS  # for B with contiguous rows
    DOT_PRODUCTS  # for B with contiguous columns

cdef enum:
    DOT_LANES = 32
    ROW_BAND = 4096  # elements. Long runs of memory are read faster than short ones
    ROWS_AT_ONCE = 4  # so are several runs side by side, and the sums are stored less often
    PRODUCTS_PER_ADDITION = 8  # tiles multiply this much faster than an elementwise op adds

# Each product in the batch is cut into down * across parts, and each part is a task.
cdef struct MatmulJob:
    DType dtype
    Method method
    Layout a, b  # the first element of each matrix
    Product first
    Py_ssize_t down, across, part_rows, part_columns
    bint out_of_memory


cdef inline void add_rows(
    Product part, Py_ssize_t first, Py_ssize_t count, number* sums
) noexcept nogil:
    """sums += a[k] * b[k, :] for `count` rows in turn. `count` is a constant, so this unrolls."""
    cdef number[ROWS_AT_ONCE] factors
    cdef number* rows = <number*>part.b.data + first * part.b.row_step
    cdef number total
    cdef Py_ssize_t k, j
    for k in range(count):
        factors[k] = (<number*>part.a.data)[(first + k) * part.a.column_step]
    for j in range(part.columns):
        total = sums[j]
        for k in range(count):
            total = plus(total, times(factors[k], rows[k * part.b.row_step + j]))
        sums[j] = total


cdef void scaled_rows(Product product, number* out) noexcept nogil:
    """out = the sum of a[k] * b[k, :], in blocks, so that rounding errors grow slowly."""
    cdef number[ROW_BAND] sums
    cdef Py_ssize_t band, layer, group, k, j
    cdef Product part
    memset(out, 0, product.columns * sizeof(number))
    for band in range(ceil_div(product.columns, ROW_BAND)):
        for layer in range(ceil_div(product.depth, BLOCK_DEPTH)):
            part = part_of(
                product, 0, layer * BLOCK_DEPTH, band * ROW_BAND,
                1, BLOCK_DEPTH, ROW_BAND, sizeof(number),
            )
            memset(sums, 0, part.columns * sizeof(number))
            for group in range(part.depth // ROWS_AT_ONCE):
                add_rows(part, group * ROWS_AT_ONCE, ROWS_AT_ONCE, &sums[0])
            for k in range(part.depth - part.depth % ROWS_AT_ONCE, part.depth):
                add_rows(part, k, 1, &sums[0])
            for j in range(part.columns):
                out[band * ROW_BAND + j] = plus(out[band * ROW_BAND + j], sums[j])


cdef inline number short_dot(number* a, number* b, Py_ssize_t n, bint is_large) noexcept nogil:
    """If `b` is part of a large matrix, what follows it is fetched from memory meanwhile."""
    cdef number[DOT_LANES] sums  # separate sums, which can be computed side by side
    cdef Py_ssize_t group, start, line, i, whole = n - n % DOT_LANES
    cdef number total = 0
    if whole:
        memset(sums, 0, sizeof(sums))
        for group in range(ceil_div(whole, DOT_LANES)):
            start = group * DOT_LANES
            if is_large:
                for line in range(<Py_ssize_t>sizeof(sums) // CACHE_LINE):
                    prefetch(<char*>(b + start + LOOK_AHEAD) + line * CACHE_LINE)
            for i in range(DOT_LANES):
                sums[i] = plus(sums[i], times(a[start + i], b[start + i]))
        for i in range(DOT_LANES):
            total = plus(total, sums[i])
    for i in range(whole, n):
        total = plus(total, times(a[i], b[i]))
    return total


cdef void dot_products(Product product, number* out) noexcept nogil:
    """out[j] = a . b[:, j], in blocks that are added up in double."""
    cdef number* a = <number*>product.a.data
    cdef number* b
    cdef Py_ssize_t j, block, k
    cdef double total
    cdef bint is_large = <double>product.depth * product.columns > PREFETCHED_SIZE
    for j in range(product.columns):
        b = <number*>product.b.data + j * product.b.column_step
        total = 0
        for block in range(ceil_div(product.depth, BLOCK)):
            k = block * BLOCK
            part = short_dot(a + k, b + k, min(<Py_ssize_t>BLOCK, product.depth - k), is_large)
            total = accumulate(SUM, total, part, <number>0)
        out[j] = <number>total


cdef void multiply_part(MatmulJob* job, Py_ssize_t task, number* scratch) noexcept nogil:
    cdef Py_ssize_t index = task // (job.down * job.across)
    cdef Product product = job.first
    product.a.data, product.b.data = address(&job.a, index), address(&job.b, index)
    product.c.data += index * product.rows * product.columns * sizeof(number)
    product = part_of(
        product, task // job.across % job.down * job.part_rows, 0,
        task % job.across * job.part_columns,
        job.part_rows, product.depth, job.part_columns, sizeof(number),
    )
    if job.method == TILES:
        gemm(product, scratch)
        return
    if job.method == SCALED_ROWS:
        scaled_rows(product, <number*>product.c.data)
    else:
        dot_products(product, <number*>product.c.data)
    finish(product.epilogue, product.channel, product.c.data, 0, 1, product.columns, sizeof(number))


cdef void matmul_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef MatmulJob* job = <MatmulJob*>context
    cdef char* memory = <char*>malloc(PACKED_A_BYTES + PACKED_B_BYTES + CACHE_LINE)
    if memory == NULL:
        job.out_of_memory = True
        return
    cdef char* scratch = aligned(memory, CACHE_LINE)
    for task in range(first, last):
        if job.dtype == FLOAT32:
            multiply_part(job, task, <float*>scratch)
        elif job.dtype == FLOAT64:
            multiply_part(job, task, <double*>scratch)
        else:
            multiply_part(job, task, <int32_t*>scratch)
    free(memory)


cdef Matrix describe_batch(Layout* batch, x) except *:
    """Put the leading axes of `x` in `batch`, and return its first matrix."""
    cdef tuple shape = x.shape, strides = x.strides
    cdef Py_ssize_t axis, leading = len(shape) - 2
    start_layout(batch, x)
    for axis in range(leading):
        add_axis(batch, shape[axis], strides[axis])
    return Matrix(batch.data, strides[leading], strides[leading + 1])


cdef void simplify(MatmulJob* job) noexcept:
    """Restate the product in the form that is quickest to compute."""
    cdef Product* product = &job.first
    if (
        job.a.rank == 1 and job.a.size > 1 and period(&job.b) == 1
        and job.a.strides[0] == product.rows * product.a.row_step
    ):  # a batch that shares B is one tall product
        product.rows *= job.a.size
        clear_axes(&job.a)
        clear_axes(&job.b)
    if product.columns == 1:  # A b has the same elements as b' A'
        job.a, job.b = job.b, job.a
        product.a, product.b = transposed(product.b), transposed(product.a)
        product.rows, product.columns = 1, product.rows
    product.c.row_step, product.c.column_step = product.columns, 1


cdef Method choose_method(Product product) noexcept:
    if product.rows == 1 and product.a.column_step == 1 and product.b.row_step == 1:
        return DOT_PRODUCTS
    if product.rows == 1 and product.b.column_step == 1:
        return SCALED_ROWS
    return TILES


cdef void divide(MatmulJob* job, int threads) noexcept nogil:
    """Cut each product into a part for every thread. Squarer parts repeat less packing."""
    cdef Py_ssize_t rows = job.first.rows, columns = job.first.columns
    cdef Py_ssize_t width = TILE_BYTES // job.a.itemsize
    cdef Py_ssize_t parts = ceil_div(threads, job.a.size), down = 1, candidate
    for candidate in range(2, parts + 1):
        if parts % candidate == 0 and (
            rows // candidate + columns // (parts // candidate)
            <= rows // down + columns // (parts // down)
        ):
            down = candidate
    job.part_rows = ceil_div(rows, down * TILE_ROWS) * TILE_ROWS
    job.part_columns = ceil_div(columns, parts // down * width) * width
    job.down, job.across = ceil_div(rows, job.part_rows), ceil_div(columns, job.part_columns)


cdef double describe_matmul(MatmulJob* job, Operand a, Operand b) except -1:
    """Fill in all but the result's address and the parts, and return the amount of work."""
    cdef Py_ssize_t last = len(a.shape) - 1
    cdef Product* product = &job.first
    job.dtype, job.out_of_memory = dtype_of(a.storage), False
    product.a, product.b = describe_batch(&job.a, a), describe_batch(&job.b, b)
    product.rows, product.depth, product.columns = a.shape[last - 1], a.shape[last], b.shape[last]
    product.epilogue, product.channel, product.tables = NULL, 0, Tables(NULL, NULL)
    product.adds = product.b_is_packed = False
    simplify(job)
    job.method = choose_method(job.first)
    cdef double work = <double>job.a.size * product.rows * product.depth * product.columns
    return work / PRODUCTS_PER_ADDITION if job.method == TILES else work


def matmul(a, b, then=None):
    """`then` is the epilogue of a 1x1 convolution, whose operands are floats and not empty."""
    cdef MatmulJob job
    cdef Epilogue epilogue
    cdef DType dtype = dtype_of(a.storage)
    if dtype == OTHER:
        return numpy_backend.matmul(a, b)
    a, b = hold(a), hold(b)
    cdef tuple shape = a.shape
    cdef Py_ssize_t last = len(shape) - 1
    if CHECK_BOUNDS:
        check_shape(b, shape[:last - 1] + (shape[last], b.shape[last]))
    cdef Py_ssize_t size = size_of(shape[:last] + (b.shape[last],))
    if size == 0 or size_of(shape) == 0:
        return filled(size, dtype, 0)

    out = allocate(size, dtype)
    job.first.c.data = data_of(out)
    cdef double work = describe_matmul(&job, a, b)
    describe_epilogue(&epilogue, then, channels_of(b))
    cdef bint is_column = channels_of(b) == 1  # which `simplify` turns into a row
    job.first.epilogue = NULL if is_column else &epilogue
    divide(&job, threads_for(work))
    run_tasks(matmul_worker, &job, job.a.size * job.down * job.across, work)
    if job.out_of_memory:
        raise MemoryError("cannot allocate working memory for matmul")
    if is_column:
        finish(&epilogue, 0, data_of(out), 1, size, 1, job.a.itemsize)
    return out
