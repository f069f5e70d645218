# Gathering two rows and blending them, in one pass. A bilinear resize does this along each axis.

cdef struct BlendJob:
    DType dtype
    Py_ssize_t length, count, inner
    char* x  # [outer, length, inner]
    int32_t* before  # [count], like the next two
    int32_t* after
    char* fractions
    char* out  # [outer, count, inner]


cdef void blend_rows(BlendJob job, Py_ssize_t first, Py_ssize_t last, real* out) noexcept nogil:
    cdef Py_ssize_t row, i, j = first % job.count
    cdef real* rows = <real*>job.x + first // job.count * job.length * job.inner
    cdef real* start
    cdef real* end
    cdef real fraction
    for row in range(first, last):
        start, end = rows + job.before[j] * job.inner, rows + job.after[j] * job.inner
        fraction = (<real*>job.fractions)[j]
        for i in range(job.inner):
            out[row * job.inner + i] = start[i] + (end[i] - start[i]) * fraction
        j += 1
        if j == job.count:
            rows, j = rows + job.length * job.inner, 0


cdef void blend_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef BlendJob* job = <BlendJob*>context
    if job.dtype == FLOAT32:
        blend_rows(job[0], first, last, <float*>job.out)
    else:
        blend_rows(job[0], first, last, <double*>job.out)


def interpolate(x, before, after, fractions):
    """Row j of each result lies `fractions[j]` of the way from row `before[j]` to `after[j]`."""
    x, fractions = held_flat(x, x.shape), held_flat(fractions, fractions.shape)
    before, after = held_flat(before, fractions.shape), held_flat(after, fractions.shape)
    cdef BlendJob job
    outer, job.length, job.inner = x.shape
    check_indices(before, 0, job.length)
    check_indices(after, 0, job.length)
    job.dtype, job.count = dtype_of(x.storage), fractions.shape[0]
    cdef Py_ssize_t size = size_of((outer, job.count, job.inner))
    out = allocate(size, job.dtype)
    if size > 0:
        job.x, job.fractions, job.out = first_element(x), first_element(fractions), data_of(out)
        job.before, job.after = <int32_t*>first_element(before), <int32_t*>first_element(after)
        run_tasks(blend_worker, &job, size // job.inner, size)
    return out
