# Picking rows by index (gather), and its transpose, adding rows up by index (scatter_add).

cdef enum:
    SCATTER_BAND = 64  # columns in a task: enough that threads seldom share a cache line

cdef struct IndexJob:
    DType dtype
    char* x  # [outer, any, inner]
    Py_ssize_t outer_step, row_step, column_step
    int32_t* indices
    Py_ssize_t index_step, count, inner
    Py_ssize_t size  # rows in each outer slice of what the indices point into
    char* out


cdef int describe_indexing(IndexJob* job, Operand x, Operand indices) except -1:
    job.x, job.dtype, job.inner = first_element(x), dtype_of(x.storage), x.shape[2]
    job.outer_step, job.row_step, job.column_step = x.strides
    job.indices = <int32_t*>first_element(indices)
    job.count, job.index_step = indices.shape[0], indices.strides[0]
    return 0


cdef void gather_rows(IndexJob job, Py_ssize_t first, Py_ssize_t last, word* out) noexcept nogil:
    cdef Py_ssize_t row, outer = first // job.count, j = first % job.count
    cdef word* source
    for row in range(first, last):
        source = <word*>job.x + outer * job.outer_step
        source += job.indices[j * job.index_step] * job.row_step
        if job.inner == 1:
            out[row] = source[0]
        else:
            copy_row(out + row * job.inner, 1, source, job.column_step, job.inner)
        j += 1
        if j == job.count:  # counting is quicker than dividing for every row
            outer, j = outer + 1, 0


cdef void gather_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef IndexJob* job = <IndexJob*>context
    if job.dtype == BOOL:
        gather_rows(job[0], first, last, <uint8_t*>job.out)
    elif job.dtype == FLOAT64:
        gather_rows(job[0], first, last, <uint64_t*>job.out)
    else:
        gather_rows(job[0], first, last, <uint32_t*>job.out)


def gather(x, indices):
    cdef DType dtype = dtype_of(x.storage)
    if dtype == OTHER:
        return numpy_backend.gather(x, indices)
    x, indices = hold(x), hold(indices)
    check_indices(indices, 0, x.shape[1])
    cdef Py_ssize_t size = size_of((x.shape[0], indices.shape[0], x.shape[2]))
    cdef IndexJob job
    out = allocate(size, dtype)
    if size > 0:
        describe_indexing(&job, x, indices)
        job.out = data_of(out)
        run_tasks(gather_worker, &job, size // job.inner, size)
    return out


cdef void scatter_band(IndexJob job, Py_ssize_t task, number* updates) noexcept nogil:
    """A task owns some columns of one outer slice, so no two threads add to the same total."""
    cdef Py_ssize_t bands = ceil_div(job.inner, SCATTER_BAND), j, i
    cdef Py_ssize_t outer = task // bands, column = task % bands * SCATTER_BAND
    cdef Py_ssize_t columns = min(<Py_ssize_t>SCATTER_BAND, job.inner - column)
    cdef double* totals
    cdef number* row
    for j in range(job.count):
        totals = <double*>job.out + column
        totals += (outer * job.size + job.indices[j * job.index_step]) * job.inner
        row = updates + outer * job.outer_step + j * job.row_step + column * job.column_step
        for i in range(columns):
            totals[i] = accumulate(SUM, totals[i], row[i * job.column_step], <number>0)


cdef void scatter_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef IndexJob* job = <IndexJob*>context
    for task in range(first, last):
        if job.dtype == FLOAT32:
            scatter_band(job[0], task, <float*>job.x)
        elif job.dtype == FLOAT64:
            scatter_band(job[0], task, <double*>job.x)
        else:
            scatter_band(job[0], task, <int32_t*>job.x)


def scatter_add(updates, indices, size):
    cdef DType dtype = dtype_of(updates.storage)
    if dtype == OTHER or dtype == BOOL:
        return numpy_backend.scatter_add(updates, indices, size)
    updates, indices = hold(updates), hold(indices)
    outer, count, inner = updates.shape
    check_shape(indices, (count,))
    check_indices(indices, 0, size)
    cdef Py_ssize_t work = size_of(updates.shape)
    cdef IndexJob job
    # Totals are doubles: a float32 stops growing once it is 2**24 times its updates.
    totals = filled(size_of((outer, size, inner)), FLOAT64, 0)
    if work > 0:
        describe_indexing(&job, updates, indices)
        job.out, job.size = data_of(totals), size
        run_tasks(scatter_worker, &job, outer * ceil_div(inner, SCATTER_BAND), work)
    return convert_storage(totals, dtype)
