# The indices of the k largest elements of each row, largest first.
#
# The best k so far are kept in a heap with the worst of them at its root, so most elements cost
# one comparison. Entry i of a heap has entries 2i + 1 and 2i + 2 below it, and both are better.

cdef struct TopJob:
    DType dtype
    int32_t length, k
    char* x
    int32_t* out


cdef inline bint exceeds(number a, number b) noexcept nogil:
    """a > b, where NaN is larger than any number."""
    return not a <= b and b == b


cdef inline bint is_better(number* x, int32_t i, int32_t j) noexcept nogil:
    """Of equal elements, the first is better."""
    return not exceeds(x[j], x[i]) if i < j else exceeds(x[i], x[j])


cdef void sink(
    number* x, int32_t* heap, Py_ssize_t size, Py_ssize_t at, int32_t index
) noexcept nogil:
    """Put `index` in place of entry `at`, and move it down past the entries that are worse."""
    cdef Py_ssize_t below = 2 * at + 1
    while below < size:
        below += below + 1 < size and is_better(x, heap[below], heap[below + 1])
        if is_better(x, heap[below], index):
            break
        heap[at] = heap[below]
        at, below = below, 2 * below + 1
    heap[at] = index


cdef void top_of_row(number* x, int32_t length, int32_t* heap, int32_t k) noexcept nogil:
    cdef int32_t i, worst
    for i in range(k - 1, -1, -1):
        sink(x, heap, k, i, i)
    cdef number bar = x[heap[0]]
    for i in range(k, length):
        if exceeds(x[i], bar):
            sink(x, heap, k, 0, i)
            bar = x[heap[0]]
    for i in range(k - 1, 0, -1):  # moving each worst to the end leaves them in order
        worst = heap[0]
        sink(x, heap, i, 0, heap[i])
        heap[i] = worst


cdef void top_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef TopJob* job = <TopJob*>context
    cdef Py_ssize_t row, at
    for row in range(first, last):
        at = row * job.length
        if job.dtype == FLOAT32:
            top_of_row(<float*>job.x + at, job.length, job.out + row * job.k, job.k)
        elif job.dtype == FLOAT64:
            top_of_row(<double*>job.x + at, job.length, job.out + row * job.k, job.k)
        else:
            top_of_row(<int32_t*>job.x + at, job.length, job.out + row * job.k, job.k)


def top_indices(x, k):
    """`x` is not bool and not empty, and `k` is from 1 to the length of its last axis."""
    cdef Operand held = contiguous(hold(x))
    cdef TopJob job
    job.x, job.dtype = first_element(held), dtype_of(held.storage)
    job.length, job.k = channels_of(held), k
    cdef Py_ssize_t size = size_of(held.shape), rows = size // job.length
    out = allocate(rows * job.k, INT32)
    job.out = <int32_t*>data_of(out)
    run_tasks(top_worker, &job, rows, <double>DEAR_OP_COST * size)
    return out
