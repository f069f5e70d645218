# Depthwise convolution and max pooling, where each channel keeps to itself.
#
# There is no matrix product to gain from here, so the loops of runs.h read the source where it
# lies, with neighbouring channels in the lanes of a vector.

ctypedef void (*RunLoop)(const Run* run) noexcept nogil

cdef extern from "runs.h" nogil:
    void float_weigh(const Run* run) noexcept
    void double_weigh(const Run* run) noexcept
    void float_correlate(const Run* run) noexcept
    void double_correlate(const Run* run) noexcept

cdef enum:
    MAX_FLOAT_TAPS = 256  # a float32 sum of more would drift

cdef struct ChannelJob:
    Geometry g
    RunLoop loop
    Epilogue epilogue
    char* source
    char* target
    char* filters
    Py_ssize_t source_bytes, target_bytes  # in a pixel
    Py_ssize_t itemsize
    Py_ssize_t chunks  # of a filter gradient
    bint out_of_memory


cdef void weigh_many_floats(const Run* run) noexcept nogil:
    """`float_weigh` for a large window: a group of taps at a time, with totals in double."""
    cdef float[BLOCK] sums
    cdef double[BLOCK] totals
    cdef Run part = run[0]
    cdef Py_ssize_t p, band, group, c, j
    part.pixels, part.target = 1, <char*>sums
    for p in range(run.pixels):
        for band in range(ceil_div(run.channels, BLOCK)):
            c = band * BLOCK
            part.channels = min(<Py_ssize_t>BLOCK, run.channels - c)
            part.source = run.source + (p * run.source_step + c) * <Py_ssize_t>sizeof(float)
            part.filters = run.filters + c * sizeof(float)
            memset(totals, 0, part.channels * sizeof(double))
            for group in range(ceil_div(run.tap_count, MAX_FLOAT_TAPS)):
                part.taps = run.taps + group * MAX_FLOAT_TAPS
                part.tap_count = run.tap_count - group * MAX_FLOAT_TAPS
                part.tap_count = min(part.tap_count, <Py_ssize_t>MAX_FLOAT_TAPS)
                float_weigh(&part)
                for j in range(part.channels):
                    totals[j] += sums[j]
            for j in range(part.channels):
                (<float*>run.target)[p * run.target_step + c + j] = <float>totals[j]


cdef void visit_channels(
    void* context, Run* run, Py_ssize_t source, Py_ssize_t target
) noexcept nogil:
    cdef ChannelJob* job = <ChannelJob*>context
    run.source = job.source + source * job.source_bytes
    run.target = job.target + target * job.target_bytes
    run.filters = job.filters
    job.loop(run)
    finish(&job.epilogue, 0, run.target, run.target_step, run.pixels, run.channels, job.itemsize)


cdef void pixels_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef ChannelJob* job = <ChannelJob*>context
    cdef Tap* taps = <Tap*>calloc(job.g.taps, sizeof(Tap))
    if taps == NULL:
        job.out_of_memory = True
        return
    walk(&job.g, first, last, taps, False, visit_channels, job)
    free(taps)


cdef void chunks_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef ChannelJob* job = <ChannelJob*>context
    cdef ChannelJob part = job[0]
    cdef Py_ssize_t chunk, pixels = job.g.batch * job.g.targets
    for chunk in range(first, last):
        part.filters = job.filters + chunk * job.g.taps * job.g.channels * sizeof(double)
        pixels_worker(&part, pixels * chunk // job.chunks, pixels * (chunk + 1) // job.chunks)
    if part.out_of_memory:
        job.out_of_memory = True


cdef int run_channels(
    ChannelJob* job, Worker worker, Py_ssize_t tasks, Operand source, Operand target, then=None
) except -1:
    job.source, job.target = first_element(source), first_element(target)
    describe_epilogue(&job.epilogue, then, job.g.channels)
    job.itemsize = cnp.PyArray_ITEMSIZE(source.storage)
    job.source_bytes = job.g.channels * job.itemsize
    job.target_bytes = job.g.channels * cnp.PyArray_ITEMSIZE(target.storage)
    job.out_of_memory = False
    outputs = job.g.sources if job.g.backwards else job.g.targets
    run_tasks(worker, job, tasks, <double>job.g.batch * outputs * job.g.channels * job.g.taps)
    if job.out_of_memory:
        raise MemoryError("cannot allocate working memory for a window")
    return 0


cdef cnp.ndarray slide(
    RunLoop loop, Operand x, char* filters, window, bint backwards, DType dtype, then=None
):
    """Run `loop` for every pixel of a new result. `x` is row-major, and neither is empty."""
    cdef ChannelJob job
    describe_window(&job.g, window, x.shape[0], channels_of(x), backwards)
    shape = (job.g.batch, job.g.targets, job.g.channels)
    out = allocate(size_of(shape), dtype)
    job.loop, job.filters = loop, filters
    run_channels(&job, pixels_worker, job.g.batch * job.g.targets, x, row_major(out, shape), then)
    return out


cdef cnp.ndarray weigh(Operand x, Operand filters, window, bint backwards, then=None):
    cdef DType dtype = dtype_of(x.storage)
    cdef RunLoop loop = double_weigh
    if dtype == FLOAT32:
        loop = float_weigh
        if size_of(window.size) > MAX_FLOAT_TAPS:
            loop = weigh_many_floats
    return slide(loop, x, first_element(filters), window, backwards, dtype, then)


cdef Operand repeat_channels(Operand x, m):
    """Each channel `m` times over, which leaves one filter for each channel."""
    if m == 1:
        return x
    repeated = operand(x.storage, x.shape + (m,), x.strides + (0,), x.offset)
    copy = convert(repeated, dtype_of(x.storage))
    return row_major(copy, x.shape[:len(x.shape) - 1] + (channels_of(x) * m,))


cdef cnp.ndarray depthwise_forward(Operand x, Operand filters, window, then):
    return weigh(repeat_channels(x, channels_of(filters)), filters, window, False, then)


cdef cnp.ndarray depthwise_to_input(Operand dy, Operand filters, window):
    shares, m = weigh(dy, filters, window, True), channels_of(filters)
    return shares if m == 1 else reduce("sum", row_major(shares, (len(shares) // m, m)), (1,))


cdef cnp.ndarray depthwise_to_filters(Operand x, Operand dy, window):
    cdef DType dtype = dtype_of(x.storage)
    cdef ChannelJob job
    x = repeat_channels(x, channels_of(dy) // channels_of(x))
    describe_window(&job.g, window, x.shape[0], channels_of(x), False)
    job.chunks = count_chunks(job.g.batch * job.g.targets, job.g.taps * job.g.channels)
    totals = filled(job.chunks * job.g.taps * job.g.channels, FLOAT64, 0)
    job.loop = float_correlate if dtype == FLOAT32 else double_correlate
    job.filters = data_of(totals)
    run_channels(&job, chunks_worker, job.chunks, x, dy)
    return add_chunks(totals, job.chunks, dtype)
