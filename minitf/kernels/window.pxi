# Sliding a window: which taps of which pixels are not padding.
#
# Neighbouring pixels nearly always have the same taps. A walk cuts its pixels into such runs and
# lists the taps once for each, so that no inner loop tests for padding. It visits the pixels of a
# target, and the taps point into a source: the output and the input, or backwards the reverse.

cdef extern from "runs.h" nogil:
    ctypedef struct Tap:
        Py_ssize_t pixel, source, filter
    ctypedef struct Run:
        Py_ssize_t pixels, channels, tap_count
        Tap* taps
        char* source
        char* target
        char* filters
        Py_ssize_t source_step, target_step, position, position_step

cdef enum:
    MAX_RUN = 256  # pixels: few enough to stay in the cache, and to add up in float32

cdef struct Axis:
    Py_ssize_t sources, targets  # lengths
    Py_ssize_t size, stride, dilation, before
    Py_ssize_t tap_step, source_step  # from one of a pixel's taps to its next

cdef struct Geometry:
    Axis[3] axes  # a window with fewer has leading axes of length 1
    bint backwards
    Py_ssize_t batch, channels, taps
    Py_ssize_t sources, targets  # pixels in one image

# Along one axis, a pixel has `count` taps. The first is number `tap`, and reads `source`.
cdef struct Reach:
    Py_ssize_t count, tap, source
    Py_ssize_t alike  # how many pixels, starting with this one, have the same taps


cdef int describe_window(Geometry* g, window, batch, channels, bint backwards) except -1:
    cdef Axis* axis
    cdef Py_ssize_t i, missing = 3 - len(window.size)
    g.batch, g.channels, g.backwards = batch, channels, backwards
    g.taps = size_of(window.size)
    g.sources, g.targets = size_of(window.input), size_of(window.output)
    if backwards:
        g.sources, g.targets = g.targets, g.sources
    for i in range(3):
        axis = &g.axes[i]
        axis[0] = Axis(1, 1, 1, 1, 1, 0, 1, 1)
        if i < missing:
            continue
        axis.sources, axis.size, axis.stride, axis.dilation, axis.before, axis.targets = [
            field[i - missing] for field in window
        ]
        axis.source_step = axis.dilation
        if backwards:  # o * stride + t * dilation stays the same as t rises and o falls
            common = gcd(axis.stride, axis.dilation)
            axis.tap_step, axis.source_step = axis.stride // common, -(axis.dilation // common)
            axis.sources, axis.targets = axis.targets, axis.sources
    return 0


cdef inline Py_ssize_t rounded_down(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Python's `a // b`, for b > 0. Division is slow, and most strides and dilations are 1."""
    if b == 1:
        return a
    return a // b if a >= 0 else -ceil_div(-a, b)


cdef inline Reach reach_forwards(const Axis* axis, Py_ssize_t o) noexcept nogil:
    """The taps of output `o` that land in the input."""
    cdef Py_ssize_t start = o * axis.stride - axis.before, room = axis.sources - 1 - start
    cdef Py_ssize_t first = max(0, -rounded_down(start, axis.dilation))
    cdef Py_ssize_t last = min(axis.size - 1, rounded_down(room, axis.dilation))
    cdef Reach reach = Reach(max(0, last - first + 1), first, start + first * axis.dilation, 1)
    if reach.count == axis.size:
        reach.alike += rounded_down(room - last * axis.dilation, axis.stride)
    return reach


cdef inline Reach reach_backwards(const Axis* axis, Py_ssize_t i) noexcept nogil:
    """The taps that land on input `i`. Inputs that are alike lie one stride apart."""
    cdef Py_ssize_t place = i + axis.before  # o * stride + t * dilation
    cdef Py_ssize_t lowest = -rounded_down((axis.size - 1) * axis.dilation - place, axis.stride)
    cdef Py_ssize_t highest = rounded_down(place, axis.stride), o, tap
    cdef Py_ssize_t alike = axis.sources - highest if lowest >= 0 and highest < axis.sources else 1
    lowest = max(lowest, 0)
    for o in range(min(highest, axis.sources - 1), lowest - 1, -1):
        tap = rounded_down(place - o * axis.stride, axis.dilation)
        if o * axis.stride + tap * axis.dilation == place:
            return Reach(rounded_down(o - lowest, -axis.source_step) + 1, tap, o, alike)
    return Reach(0, 0, 0, alike)


cdef inline Reach reach_of(const Geometry* g, int axis, Py_ssize_t i) noexcept nogil:
    return reach_backwards(&g.axes[axis], i) if g.backwards else reach_forwards(&g.axes[axis], i)


cdef inline void list_taps(const Geometry* g, Run* run, Reach z, Reach y, Reach x) noexcept nogil:
    cdef const Axis* axes = &g.axes[0]
    cdef Py_ssize_t i, j, k, pixel, tap, n = 0
    for i in range(z.count):
        for j in range(y.count):
            pixel = i * axes[0].source_step * axes[1].sources + j * axes[1].source_step
            pixel *= axes[2].sources
            tap = (z.tap + i * axes[0].tap_step) * axes[1].size + y.tap + j * axes[1].tap_step
            tap = tap * axes[2].size + x.tap
            for k in range(x.count):
                run.taps[n] = Tap(pixel, pixel * g.channels, tap * g.channels)
                pixel, tap, n = pixel + axes[2].source_step, tap + axes[2].tap_step, n + 1
    run.tap_count = n


# A visitor is given a run, and its first source and target pixels, counted through the batch.
ctypedef void (*Visitor)(
    void* context, Run* run, Py_ssize_t source, Py_ssize_t target
) noexcept nogil


cdef inline void walk(
    const Geometry* g, Py_ssize_t first, Py_ssize_t last, Tap* taps, bint join,
    Visitor visit, void* context,
) noexcept nogil:
    """Visit target pixels `first` to `last` - 1. `taps` has room for all of the window's.

    If `join`, taps that are neighbours in memory are listed as one tap with more channels.
    """
    cdef const Axis* axes = &g.axes[0]
    cdef Py_ssize_t width = axes[2].targets, height = axes[1].targets, depth = axes[0].targets
    cdef Py_ssize_t spacing = axes[2].stride if g.backwards else 1
    cdef Py_ssize_t line, plane, image, start, end, phase, i
    cdef Reach z, y, x
    cdef Run run
    run.taps, run.channels = taps, g.channels
    run.position_step = 1 if g.backwards else axes[2].stride
    run.source_step, run.target_step = run.position_step * g.channels, spacing * g.channels
    for line in range(first // width, ceil_div(last, width)):
        plane = rounded_down(line, height)
        image = rounded_down(plane, depth)
        z, y = reach_of(g, 0, plane - image * depth), reach_of(g, 1, line - plane * height)
        start, end = max(0, first - line * width), min(width, last - line * width)
        for phase in range(min(spacing, end - start)):
            i = start + phase
            while i < end:
                x = reach_of(g, 2, i)
                run.pixels = min(x.alike, <Py_ssize_t>MAX_RUN, -rounded_down(i - end, spacing))
                if join and axes[2].dilation == 1 and x.count > 0:
                    run.channels, x.count = x.count * g.channels, 1
                list_taps(g, &run, z, y, x)
                run.position = 0
                if run.tap_count > 0:
                    run.position = z.source * axes[1].sources + y.source
                    run.position = run.position * axes[2].sources + x.source
                visit(context, &run, image * g.sources + run.position, line * width + i)
                i += run.pixels * spacing


cdef Operand images(x, tuple spatial):
    """`x` in row-major order, as the window kernels read it."""
    cdef Operand held = hold(x)
    check_shape(held, (held.shape[0], *spatial, channels_of(held)))
    return contiguous(held)


# A sum over every pixel is cut into chunks by its shape alone, each with totals of its own.
cdef enum:
    MAX_CHUNKS = 16
    MAX_CHUNK_TOTALS = 1 << 19  # in all


cdef Py_ssize_t count_chunks(Py_ssize_t pixels, Py_ssize_t totals) noexcept:
    return max(1, min(<Py_ssize_t>MAX_CHUNKS, pixels // MAX_RUN, MAX_CHUNK_TOTALS // totals))


cdef cnp.ndarray add_chunks(cnp.ndarray totals, Py_ssize_t chunks, DType dtype):
    if chunks > 1:
        totals = reduce("sum", row_major(totals, (chunks, len(totals) // chunks)), (0,))
    return convert_storage(totals, dtype)
