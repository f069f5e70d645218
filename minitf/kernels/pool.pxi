# Max pooling, and moving values from and to the places where it found its maxima.

cdef extern from "runs.h" nogil:
    void float_maximum(const Run* run) noexcept
    void double_maximum(const Run* run) noexcept
    void float_locate(const Run* run) noexcept
    void double_locate(const Run* run) noexcept
    void float_route(const Run* run) noexcept
    void double_route(const Run* run) noexcept


cdef cnp.ndarray pool(RunLoop loop, Operand x, window, DType dtype, padding):
    cdef Py_ssize_t size = size_of((x.shape[0], *window.output, channels_of(x)))
    if size == 0 or 0 in x.shape or 0 in window.size:
        return filled(size, dtype, padding)
    return slide(loop, x, NULL, window, False, dtype)


def max_pool(x, window):
    x = images(x, window.input)
    cdef DType dtype = dtype_of(x.storage)
    cdef RunLoop loop = float_maximum if dtype == FLOAT32 else double_maximum
    return pool(loop, x, window, dtype, -libm.INFINITY)


def max_pool_positions(x, window):
    x = images(x, window.input)
    cdef RunLoop loop = float_locate if dtype_of(x.storage) == FLOAT32 else double_locate
    return pool(loop, x, window, INT32, -1)


cdef void visit_gradient(
    void* context, Run* run, Py_ssize_t source, Py_ssize_t target
) noexcept nogil:
    cdef ChannelJob* job = <ChannelJob*>context
    run.source = job.source + source * job.source_bytes
    run.target = job.target + target * job.target_bytes
    run.filters = job.filters + source * job.source_bytes  # dx
    job.loop(run)


cdef void route_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """A task is an image, since windows may overlap. It is cleared just before it is needed."""
    cdef ChannelJob* job = <ChannelJob*>context
    cdef Py_ssize_t image, pixels = job.g.targets, length = job.g.sources * job.source_bytes
    cdef Tap* taps = <Tap*>calloc(job.g.taps, sizeof(Tap))
    if taps == NULL:
        job.out_of_memory = True
        return
    for image in range(first, last):
        memset(job.filters + image * length, 0, length)
        walk(&job.g, image * pixels, (image + 1) * pixels, taps, False, visit_gradient, job)
    free(taps)


def max_pool_backward(dy, x, window):
    """`max_pool_positions` and `unpick` in one pass."""
    dy, x = images(dy, window.output), images(x, window.input)
    check_shape(dy, (x.shape[0], *window.output, channels_of(x)))
    cdef DType dtype = dtype_of(x.storage)
    if 0 in x.shape or 0 in dy.shape or 0 in window.size:
        return filled(size_of(x.shape), dtype, 0)
    cdef ChannelJob job
    dx = allocate(size_of(x.shape), dtype)
    describe_window(&job.g, window, x.shape[0], channels_of(x), False)
    job.loop = float_route if dtype == FLOAT32 else double_route
    job.filters = data_of(dx)
    run_channels(&job, route_worker, job.g.batch, x, dy)
    return dx


cdef struct PickJob:
    DType dtype
    bint unpick
    char* whole  # [batch, size, channels]
    char* picked  # [batch, count, channels]
    int32_t* positions  # likewise
    Py_ssize_t size, count, channels


cdef void pick_image(PickJob job, Py_ssize_t image, real* whole) noexcept nogil:
    cdef real* picked = <real*>job.picked + image * job.count * job.channels
    cdef int32_t* positions = job.positions + image * job.count * job.channels
    cdef Py_ssize_t _, c
    whole += image * job.size * job.channels
    if job.unpick:
        memset(whole, 0, job.size * job.channels * sizeof(real))
    for _ in range(job.count):
        for c in range(job.channels):
            if not job.unpick:
                picked[c] = whole[positions[c] * job.channels + c] if positions[c] >= 0 else 0
            elif positions[c] >= 0:
                whole[positions[c] * job.channels + c] += picked[c]
        picked += job.channels
        positions += job.channels


cdef void pick_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef PickJob* job = <PickJob*>context
    for image in range(first, last):
        if job.dtype == FLOAT32:
            pick_image(job[0], image, <float*>job.whole)
        else:
            pick_image(job[0], image, <double*>job.whole)


cdef int move_picked(Operand whole, Operand picked, Operand positions, bint unpick) except -1:
    cdef PickJob job
    batch, job.size, job.channels = whole.shape
    job.count, job.dtype, job.unpick = picked.shape[1], dtype_of(whole.storage), unpick
    check_shape(positions, (batch, job.count, job.channels))
    check_indices(positions, -1, job.size)
    job.whole, job.picked = first_element(whole), first_element(picked)
    job.positions = <int32_t*>first_element(positions)
    if job.channels > 0:
        run_tasks(pick_worker, &job, batch, 4.0 * size_of(picked.shape))  # one at a time is slow
    return 0


def pick(x, positions):
    x, positions = contiguous(hold(x)), contiguous(hold(positions))
    out = allocate(size_of(positions.shape), dtype_of(x.storage))
    move_picked(x, row_major(out, positions.shape), positions, False)
    return out


def unpick(dy, positions, size):
    dy, positions = contiguous(hold(dy)), contiguous(hold(positions))
    shape = (dy.shape[0], size, dy.shape[2])
    out = allocate(size_of(shape), dtype_of(dy.storage))
    move_picked(row_major(out, shape), dy, positions, True)
    return out
