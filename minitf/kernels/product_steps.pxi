# The steps that multiply matrices. As in kernel_steps.pxi, each copies its job and fills it in.
#
# `program/lowering/products.py` makes their settings, and may have packed B, or the filters.


cdef class ProductStep(CompiledStep):
    cdef Place a, b, out, terms
    cdef Epilogue epilogue  # with no channels, if there is none

    def __init__(self, step):
        product = step.settings
        self.a, self.b = place_of(product.a), place_of(product.panels or product.b)
        self.out = place_of(step.writes[0])
        if product.then is not None:
            terms, self.epilogue.low, self.epilogue.high = product.then
            self.epilogue.channels = channels_of(outline(product.b))
            check_shape(outline(terms), (4 * self.epilogue.channels,))
            self.terms = place_of(terms)

    cdef Epilogue epilogue_in(self, const Frame* frame) noexcept nogil:
        cdef Epilogue epilogue = self.epilogue
        epilogue.terms = at(frame, self.terms) if epilogue.channels else NULL
        return epilogue


@cython.final
cdef class MatmulStep(ProductStep):
    cdef MatmulJob job
    cdef bint is_column  # which `simplify` turns into a row

    def __init__(self, step):
        ProductStep.__init__(self, step)
        product = step.settings
        self.work = describe_matmul(&self.job, outline(product.a), outline(product.b))
        self.job.first.adds, self.is_column = product.adds, channels_of(outline(product.b)) == 1
        if self.is_column:
            self.a, self.b = self.b, self.a
        if product.panels is not None:
            self.job.first.b = in_panels(NULL, self.job.first.depth, self.job.a.itemsize)
            self.job.first.b_is_packed, self.job.method = True, TILES

    cdef int run(self, Frame* frame) except -1 nogil:
        cdef MatmulJob job = self.job
        cdef Epilogue epilogue = self.epilogue_in(frame)
        job.a.data = job.first.a.data = at(frame, self.a)
        job.b.data = job.first.b.data = at(frame, self.b)
        job.first.c.data = at(frame, self.out)
        job.first.epilogue = NULL if self.is_column else &epilogue
        divide(&job, threads_in(frame, self.work))
        run_job(frame, matmul_worker, &job, job.a.size * job.down * job.across, self.work)
        if job.out_of_memory:
            return no_memory()
        if self.is_column:
            finish(&epilogue, 0, job.first.c.data, 1, job.first.columns, 1, job.a.itemsize)
        return 0


@cython.final
cdef class ConvolveStep(ProductStep):
    """The images are row-major and among their zeros, and the filters are packed."""
    cdef ConvolveJob job

    def __init__(self, step):
        ProductStep.__init__(self, step)
        product = step.settings
        cdef Operand x = outline(product.a)
        c, m = channels_of(x), channels_of(outline(product.b))
        check_shape(x, (x.shape[0], *product.window.input, c))
        describe_convolution(&self.job, x, product.window, c, m)
        self.job.unknown, self.job.by_tables = OUTPUT, HAS_VECTOR_TILE
        self.job.filters_are_packed, self.work = True, work_of_convolution(&self.job)

    cdef int run(self, Frame* frame) except -1 nogil:
        cdef ConvolveJob job = self.job
        cdef Epilogue epilogue = self.epilogue_in(frame)
        job.x, job.filters, job.y = at(frame, self.a), at(frame, self.b), at(frame, self.out)
        job.epilogue = &epilogue
        run_job(frame, convolve_worker, &job, job.g.batch * job.g.targets, self.work)
        return no_memory() if job.out_of_memory else 0
