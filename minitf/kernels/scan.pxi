# Running sums and products along the middle axis of [outer, length, inner], kept in double.

cdef enum:
    SCAN_BAND = 256  # columns in a task

cdef struct ScanJob:
    Fold fold
    DType dtype
    Py_ssize_t length, inner, bands
    char* x
    char* out


cdef inline void scan_line(Fold fold, Py_ssize_t n, real* out, real* x) noexcept nogil:
    cdef double total = x[0]
    out[0] = x[0]
    for i in range(1, n):
        total = combine(fold, total, <double>x[i])
        out[i] = <real>total


cdef inline void scan_columns(
    Fold fold, ScanJob* job, Py_ssize_t columns, real* out, real* x
) noexcept nogil:
    cdef double[SCAN_BAND] totals
    cdef Py_ssize_t row, i, at
    for i in range(columns):
        totals[i] = out[i] = x[i]
    for row in range(1, job.length):
        at = row * job.inner
        for i in range(columns):
            totals[i] = combine(fold, totals[i], <double>x[at + i])
            out[at + i] = <real>totals[i]


cdef void scan_band(ScanJob* job, Py_ssize_t task, real* out) noexcept nogil:
    cdef Py_ssize_t column = task % job.bands * SCAN_BAND
    cdef Py_ssize_t start = task // job.bands * job.length * job.inner + column
    cdef Py_ssize_t columns = min(<Py_ssize_t>SCAN_BAND, job.inner - column)
    cdef real* x = <real*>job.x + start
    if job.inner == 1:  # a single total can stay in a register
        scan_line(job.fold, job.length, out + start, x)
    elif job.fold == SUM:
        scan_columns(SUM, job, columns, out + start, x)
    else:
        scan_columns(PROD, job, columns, out + start, x)


cdef void scan_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef ScanJob* job = <ScanJob*>context
    for task in range(first, last):
        if job.dtype == FLOAT32:
            scan_band(job, task, <float*>job.out)
        else:
            scan_band(job, task, <double*>job.out)


def scan(op, x):
    """`op` is "sum" or "prod", and `x` is a float."""
    cdef Operand held = contiguous(hold(x))
    cdef Py_ssize_t outer, size = size_of(held.shape)
    cdef ScanJob job
    job.fold, job.dtype = FOLDS[op], dtype_of(held.storage)
    out = allocate(size, job.dtype)
    if size > 0:
        outer, job.length, job.inner = held.shape
        job.x, job.out = first_element(held), data_of(out)
        job.bands = ceil_div(job.inner, SCAN_BAND)
        run_tasks(scan_worker, &job, outer * job.bands, size)
    return out
