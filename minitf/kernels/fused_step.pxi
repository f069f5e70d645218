# Several elementwise ops, done a block at a time, so that what passes between them stays in the
# first-level cache. Each op is the loop that runs it alone, so the results have the same bits.
#
# A register is a block's worth of one value. It points into a tensor if the elements are adjacent
# there, and otherwise into scratch memory.

cdef extern from "platform.h" nogil:
    const bint CAN_WRITE_THROUGH
    void write_through(char* target, const char* source, size_t length)
    void finish_writing_through()

cdef enum:
    STACK_WORKSPACE = 4096  # doubles
    MAX_PREFETCHED = 16  # streams
    CACHED_BYTES = 1 << 26  # a step that moves more would push its own results out of any cache

# A tensor that a register is loaded from or stored to.
cdef struct Stream:
    Place place
    bint repeats  # every block is like the first
    bint is_flat  # all its elements are adjacent
    bint writes_through  # past the cache
    Layout layout

cdef struct Operation:
    size_t loop
    int arity  # 0 loads from the stream
    int out
    int[MAX_INPUTS] inputs
    Stream* stream  # or NULL

cdef struct FusedJob:
    Operation* operations
    Py_ssize_t count, size, block, registers, register_bytes
    const Frame* frame
    bint out_of_memory, writes_through
    # The large streams whose elements are all adjacent, and how many to fetch before each op.
    Stream* prefetched[MAX_PREFETCHED]
    Py_ssize_t prefetched_count, share


cdef inline void fetch_ahead(const FusedJob* job, Py_ssize_t start) noexcept nogil:
    """Without this, memory would stand idle while ops work on registers, and then they on it."""
    cdef Py_ssize_t i, itemsize
    cdef const char* line
    cdef const char* end
    for i in range(job.prefetched_count):
        itemsize = job.prefetched[i].layout.itemsize
        line = at(job.frame, job.prefetched[i].place) + start * itemsize
        end = line + job.share * itemsize
        while line < end:
            prefetch(line)
            line += CACHE_LINE


cdef inline void compute(
    const Operation* operation, void** registers, Py_ssize_t n, char* out
) noexcept nogil:
    cdef void* blocks[MAX_INPUTS]
    for i in range(MAX_INPUTS):
        blocks[i] = registers[operation.inputs[i]]
    call_loop(operation.loop, operation.arity, n, out, blocks)


cdef char* run_with_stream(
    const Operation* operation, const Frame* frame, void** registers, char* scratch,
    Py_ssize_t start, Py_ssize_t n,
) noexcept nogil:
    """Load a block, or compute and store one. Returns where it is."""
    cdef Stream* stream = operation.stream
    cdef char* data = at(frame, stream.place)
    cdef bint is_store = operation.arity > 0
    cdef bint is_in_place = is_adjacent(&stream.layout, start, n) and not stream.writes_through
    cdef char* block = data + distance(&stream.layout, start) if is_in_place else scratch
    if is_store:
        compute(operation, registers, n, block)
    if stream.writes_through:
        write_through(data + distance(&stream.layout, start), block, n * stream.layout.itemsize)
    elif not is_in_place:
        transfer(&stream.layout, data, start, n, block, FROM_BUFFER if is_store else TO_BUFFER)
    return block


cdef void run_blocks(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef FusedJob* job = <FusedJob*>context
    cdef double[STACK_WORKSPACE] on_stack
    cdef size_t needed = job.registers * (sizeof(void*) + job.register_bytes) + CACHE_LINE
    cdef void** registers = <void**>on_stack
    if needed > sizeof(on_stack):
        registers = <void**>malloc(needed)
    if registers == NULL:
        job.out_of_memory = True
        return
    cdef char* scratch = aligned(<char*>(registers + job.registers), CACHE_LINE)
    cdef Operation* operation
    cdef char* own
    cdef Py_ssize_t task, i, start, n, fetched, wanted
    registers[0] = NULL  # what an input that an op does not have is read from
    for task in range(first, last):
        start = task * job.block
        n = min(job.block, job.size - start)
        fetched, wanted = start + LOOK_AHEAD, min(start + n + LOOK_AHEAD, job.size)
        for i in range(job.count):
            operation = job.operations + i
            if fetched < wanted and operation.arity > 0:
                fetch_ahead(job, fetched)
                fetched += job.share
            own = scratch + operation.out * job.register_bytes
            if operation.stream == NULL:
                compute(operation, registers, n, own)
                registers[operation.out] = own
            elif task == first or not operation.stream.repeats:
                registers[operation.out] = run_with_stream(
                    operation, job.frame, registers, own, start, n
                )
    if job.writes_through:
        finish_writing_through()
    if needed > sizeof(on_stack):
        free(registers)


cdef size_t loop_of(kernel, source, target) except 0:
    if kernel == "cast":
        return CASTS[DTYPES[source]][DTYPES[target]]
    return LOOPS[DTYPES[source]][kernel]


@cython.final
cdef class FusedStep(CompiledStep):
    cdef FusedJob job
    cdef Stream* streams

    def __init__(self, step):
        blocks = step.settings
        cdef Py_ssize_t streams = sum([each.region is not None for each in blocks.operations])
        self.job.count, self.job.size = len(blocks.operations), blocks.size
        self.job.block, self.job.registers = blocks.length, blocks.registers
        self.job.register_bytes = ceil_div(blocks.length * blocks.itemsize, CACHE_LINE) * CACHE_LINE
        self.job.operations = <Operation*>calloc(self.job.count, sizeof(Operation))
        self.streams = <Stream*>calloc(streams, sizeof(Stream))
        if self.job.operations == NULL or self.streams == NULL:
            no_memory()
        cdef Operation* operation = self.job.operations
        cdef Stream* stream = self.streams
        cdef double moved = 0  # bytes
        for each in blocks.operations:
            operation.out, operation.arity = each.out, len(each.inputs)
            for i, register in enumerate(each.inputs):
                operation.inputs[i] = register
            if each.inputs:
                operation.loop = loop_of(each.kernel, each.input_dtype, each.dtype)
                is_cheap = each.kernel in CHEAP_OPS or each.kernel == "cast"
                self.work += blocks.size * (1 if is_cheap else DEAR_OP_COST)
            if each.region is not None:
                operation.stream = stream
                stream.place, stream.repeats = place_of(each.region), each.repeats
                describe(&stream.layout, outline(each.region))
                stream.is_flat = is_adjacent(&stream.layout, 0, blocks.size)
                moved += blocks.size * stream.layout.itemsize * stream.is_flat
                stream += 1
            operation += 1
        if blocks.size >= PREFETCHED_SIZE:
            self.plan_traffic(CAN_WRITE_THROUGH and moved > CACHED_BYTES)

    cdef void plan_traffic(self, bint writes_through) noexcept:
        """Each flat stream is either fetched ahead, or written past the cache."""
        cdef FusedJob* job = &self.job
        cdef Py_ssize_t kernels = 0
        cdef Stream* stream
        for i in range(job.count):
            stream = job.operations[i].stream
            kernels += job.operations[i].arity > 0
            if stream == NULL or not stream.is_flat:
                continue
            if writes_through and job.operations[i].arity > 0:
                stream.writes_through = job.writes_through = True
            elif job.prefetched_count < MAX_PREFETCHED:
                job.prefetched[job.prefetched_count] = stream
                job.prefetched_count += 1
        job.share = ceil_div(job.block, kernels * 16) * 16  # whole lines of float32

    def __dealloc__(self):
        free(self.job.operations)
        free(self.streams)

    cdef int run(self, Frame* frame) except -1 nogil:
        cdef FusedJob job = self.job
        job.frame = frame
        run_job(frame, run_blocks, &job, ceil_div(job.size, job.block), self.work)
        return no_memory() if job.out_of_memory else 0
