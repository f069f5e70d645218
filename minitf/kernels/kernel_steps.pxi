# The steps that are one kernel. Each copies its job, puts this call's addresses in, and runs it.


@cython.final
cdef class ReduceStep(CompiledStep):
    cdef ReduceJob job
    cdef Place x, out, indices
    cdef bint wants_index

    def __init__(self, step):
        op, axes = step.settings
        describe_reduction(&self.job, op, outline(step.reads[0]), axes)
        self.x, self.out = place_of(step.reads[0]), place_of(step.writes[0])
        self.work, self.wants_index = self.job.x.size, len(step.writes) > 1
        if self.wants_index:
            self.indices = place_of(step.writes[1])

    cdef int run(self, Frame* frame) except -1 nogil:
        cdef ReduceJob job = self.job
        job.x.data, job.out = at(frame, self.x), at(frame, self.out)
        if job.chunks > 1:
            job.partials = <double*>malloc(job.chunks * job.outer * job.inner * sizeof(double))
            if job.partials == NULL:
                return no_memory()
        run_job(frame, fold_worker, &job, job.outer * job.chunks * job.bands, self.work)
        if job.chunks > 1:
            finish_chunks(&job)
            free(job.partials)
        if self.wants_index:
            job.indices = <int32_t*>at(frame, self.indices)
            run_job(frame, search_worker, &job, job.outer * job.bands, self.work)
        return 0


cdef dict ROW_RESULTS = {
    "softmax": PROBABILITIES,
    "softmax_backward": LOGIT_GRADIENTS,
    "softmax_cross_entropy": LOSSES,
    "softmax_cross_entropy_backward": LOSS_GRADIENTS,
}


@cython.final
cdef class RowStep(CompiledStep):
    cdef RowJob job
    cdef Place x, other, out, each

    def __init__(self, step):
        op, x, other, out, each = step.settings
        describe_rows(&self.job, ROW_RESULTS[op], outline(x))
        self.x, self.other = place_of(x), place_of(other)
        self.out, self.each = place_of(out), place_of(each)
        self.work = <double>SOFTMAX_COST * self.job.rows * self.job.classes

    cdef int run(self, Frame* frame) except -1 nogil:
        cdef RowJob job = self.job
        job.x, job.other = at(frame, self.x), at(frame, self.other)
        job.out, job.each = at(frame, self.out), at(frame, self.each)
        run_job(frame, softmax_worker, &job, ceil_div(job.rows, job.task_rows), self.work)
        return 0


@cython.final
cdef class TransposeStep(CompiledStep):
    cdef TransposeJob job
    cdef Place x, out
    cdef Py_ssize_t tasks

    def __init__(self, step):
        cdef Layout layout
        describe(&layout, outline(step.reads[0]))
        self.tasks, self.work = describe_transpose(&self.job, &layout), layout.size
        self.x, self.out = place_of(step.reads[0]), place_of(step.writes[0])

    cdef int run(self, Frame* frame) except -1 nogil:
        cdef TransposeJob job = self.job
        job.sources.data, job.targets.data = at(frame, self.x), at(frame, self.out)
        run_job(frame, copy_tiles, &job, self.tasks, self.work)
        return 0


@cython.final
cdef class GatherStep(CompiledStep):
    cdef IndexJob job
    cdef Place x, indices, out
    cdef Py_ssize_t rows

    def __init__(self, step):
        x, indices = step.reads
        describe_indexing(&self.job, outline(x), outline(indices))
        self.job.size, self.rows = x.shape[1], x.shape[0] * indices.shape[0]
        self.x, self.indices, self.out = place_of(x), place_of(indices), place_of(step.writes[0])
        self.work = <double>self.rows * self.job.inner

    cdef int run(self, Frame* frame) except -1 nogil:
        cdef IndexJob job = self.job
        job.x, job.out = at(frame, self.x), at(frame, self.out)
        job.indices = <int32_t*>at(frame, self.indices)
        cdef Py_ssize_t i
        for i in range(job.count):
            if not 0 <= job.indices[i * job.index_step] < job.size:
                with gil:
                    raise IndexError("gather: an index is out of range")
        run_job(frame, gather_worker, &job, self.rows, self.work)
        return 0


@cython.final
cdef class GuardStep(CompiledStep):
    cdef Place x
    cdef bytes expected
    cdef const char* first
    cdef Py_ssize_t length
    cdef object failure

    def __init__(self, step):
        self.x = place_of(step.reads[0])
        self.expected, self.failure = step.settings
        self.first, self.length = self.expected, len(self.expected)

    cdef int run(self, Frame* frame) except -1 nogil:
        if memcmp(at(frame, self.x), self.first, self.length) != 0:
            with gil:
                raise self.failure()
        return 0
