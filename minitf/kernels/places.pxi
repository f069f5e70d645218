# Reading the matrix of patches without making it.
#
# Once the padding is really there, every window has the same shape, so that
#
#     P[pixel, k] = x[where the pixel's window starts + where element k lies in a window]
#
# Two short tables then stand for P, and swapping them transposes it.

cdef enum:
    MAX_PADDED_GROWTH = 4  # images that padding would enlarge by more are unfolded instead


cpdef padded_window(window):
    """The window over images that are already among their zeros. None if those are too many."""
    lengths = tuple([
        max(before + length, (count - 1) * stride + (size - 1) * dilation + 1)
        for length, size, stride, dilation, before, count in zip(*window)
    ])
    if lengths == window.input:
        return window
    growth = 1.0
    for padded_length, length in zip(lengths, window.input):
        growth *= padded_length / length
    if growth > MAX_PADDED_GROWTH:
        return None
    return window._replace(input=lengths, before=(0,) * len(lengths))


cdef struct PadJob:
    Layout inside  # where the elements of x go
    char* x
    char* padded
    Py_ssize_t image_size, padded_bytes  # of one image


cdef void pad_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """A task is an image, which is then in the cache of the thread that goes on to convolve it."""
    cdef PadJob* job = <PadJob*>context
    cdef Py_ssize_t image, start
    for image in range(first, last):
        start = image * job.image_size
        memset(job.padded + image * job.padded_bytes, 0, job.padded_bytes)
        transfer(
            &job.inside, job.inside.data, start, job.image_size,
            job.x + start * job.inside.itemsize, FROM_BUFFER,
        )


cdef Operand among_zeros(Operand x, tuple shape, tuple before):
    """Row-major `x` in an array of `shape`, with so many zeros `before` it on each spatial axis."""
    cdef PadJob job
    cdef Operand padded = row_major(allocate(size_of(shape), dtype_of(x.storage)), shape)
    start = sum([margin * step for margin, step in zip(before, padded.strides[1:])])
    describe(&job.inside, operand(padded.storage, x.shape, padded.strides, start))
    job.x, job.padded = first_element(x), first_element(padded)
    job.image_size = size_of(x.shape[1:])
    job.padded_bytes = size_of(shape[1:]) * job.inside.itemsize
    run_tasks(pad_worker, &job, shape[0], size_of(shape))
    return padded


cdef void place_elements(const Geometry* g, ptrdiff_t* places) noexcept nogil:
    """Where each of a window's taps * channels elements lies, counting from the first."""
    cdef const Axis* axes = &g.axes[0]
    cdef Py_ssize_t i, j, k, c, line, pixel
    for i in range(axes[0].size):
        for j in range(axes[1].size):
            line = i * axes[0].dilation * axes[1].sources + j * axes[1].dilation
            for k in range(axes[2].size):
                pixel = line * axes[2].sources + k * axes[2].dilation
                for c in range(g.channels):
                    places[c] = pixel * g.channels + c
                places += g.channels


cdef void place_windows(
    const Geometry* g, ptrdiff_t* places, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    """Where the windows of `count` output pixels start."""
    cdef const Axis* axes = &g.axes[0]
    cdef Py_ssize_t line, plane, start, i, width = axes[2].targets
    cdef Py_ssize_t step = axes[2].stride * g.channels
    for line in range(first // width, ceil_div(first + count, width)):
        plane = line // axes[1].targets
        start = plane // axes[0].targets * axes[0].sources
        start += plane % axes[0].targets * axes[0].stride
        start = start * axes[1].sources + line % axes[1].targets * axes[1].stride
        start *= axes[2].sources * g.channels
        for i in range(max(0, first - line * width), min(width, first + count - line * width)):
            places[line * width + i - first] = start + i * step
