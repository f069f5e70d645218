# The optimizers' updates, rounded step for step as their formulas in minitf/train are.
#
# Each is a few short loops over one block, which stays in the cache from one loop to the next. One
# long loop would have too many pointers for the compiler to check for overlap.

cdef enum UpdateRule:
    DESCENT
    MOMENTUM
    NESTEROV
    ADAM

cdef enum:
    MAX_UPDATED = 3  # a value, and up to two tensors of state

cdef struct UpdateJob:
    UpdateRule rule
    DType dtype
    Py_ssize_t size
    char* gradient
    char* old[MAX_UPDATED]
    char* out[MAX_UPDATED]
    double rate, beta1, beta2, correction, epsilon  # beta1 is also the momentum


cdef inline void add_scaled(Py_ssize_t n, real* out, real* a, real* b, real scale) noexcept nogil:
    for i in range(n):
        out[i] = a[i] + b[i] * scale


cdef void adam_block(UpdateJob* job, Py_ssize_t n, real** out, real** old, real* g) noexcept nogil:
    cdef real beta1 = job.beta1, rest1 = 1 - job.beta1, beta2 = job.beta2, rest2 = 1 - job.beta2
    cdef real rate = job.rate, correction = job.correction, epsilon = job.epsilon, size
    cdef real* m = out[1]
    cdef real* v = out[2]
    for i in range(n):
        m[i] = old[1][i] * beta1 + g[i] * rest1
    for i in range(n):
        v[i] = old[2][i] * beta2 + g[i] * g[i] * rest2
    for i in range(n):
        size = libm.sqrtf(v[i] / correction) if real is float else libm.sqrt(v[i] / correction)
        out[0][i] = old[0][i] - m[i] / (size + epsilon) * rate


cdef void update_block(UpdateJob* job, Py_ssize_t start, real* gradient) noexcept nogil:
    cdef Py_ssize_t n = min(<Py_ssize_t>BLOCK, job.size - start)
    cdef real* old[MAX_UPDATED]
    cdef real* out[MAX_UPDATED]
    cdef real[BLOCK] ahead
    cdef real* direction = gradient
    for i in range(MAX_UPDATED):
        old[i], out[i] = <real*>job.old[i] + start, <real*>job.out[i] + start
    if job.rule == ADAM:
        adam_block(job, n, &out[0], &old[0], gradient)
        return
    if job.rule != DESCENT:
        direction = out[1]
        add_scaled(n, direction, gradient, old[1], <real>job.beta1)
    if job.rule == NESTEROV:
        direction = ahead
        add_scaled(n, direction, gradient, out[1], <real>job.beta1)
    add_scaled(n, out[0], old[0], direction, <real>-job.rate)


cdef void update_worker(void* context, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef UpdateJob* job = <UpdateJob*>context
    cdef Py_ssize_t task
    for task in range(first, last):
        if job.dtype == FLOAT32:
            update_block(job, task * BLOCK, <float*>job.gradient + task * BLOCK)
        else:
            update_block(job, task * BLOCK, <double*>job.gradient + task * BLOCK)


cdef list run_update(UpdateJob* job, gradient, tuple updated):
    """New storage for each of `updated`, which is the value and then its state."""
    cdef tuple shape = gradient.shape
    cdef Operand slope = held_flat(gradient, shape)
    cdef list old = [held_flat(x, shape) for x in updated]
    job.dtype, job.size = dtype_of(slope.storage), size_of(shape)
    job.gradient = first_element(slope)
    cdef list out = [allocate(job.size, job.dtype) for _ in old]
    cdef Py_ssize_t i, count = len(old)
    for i in range(MAX_UPDATED):  # the places that a rule does not use repeat the others
        job.old[i], job.out[i] = first_element(old[i % count]), data_of(out[i % count])
    run_tasks(update_worker, job, ceil_div(job.size, BLOCK), <double>job.size * count)
    return out


def sgd_update(value, gradient, double rate):
    cdef UpdateJob job
    job.rule, job.rate = DESCENT, rate
    return run_update(&job, gradient, (value,))


def momentum_update(value, gradient, velocity, double rate, double momentum, bint nesterov):
    cdef UpdateJob job
    job.rule, job.rate, job.beta1 = NESTEROV if nesterov else MOMENTUM, rate, momentum
    return run_update(&job, gradient, (value, velocity))


def adam_update(
    value, gradient, m, v, steps, double rate, double beta1, double beta2, double epsilon
):
    """The next value, m, v and count of steps."""
    cdef UpdateJob job
    cdef int32_t t = plus[int32_t]((<int32_t*>first_element(hold(steps)))[0], 1)
    job.rule, job.beta1, job.beta2, job.epsilon = ADAM, beta1, beta2, epsilon
    job.rate, job.correction = rate / (1 - libm.pow(beta1, t)), 1 - libm.pow(beta2, t)
    return run_update(&job, gradient, (value, m, v)) + [filled(1, INT32, t)]
