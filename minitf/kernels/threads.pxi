# Sharing work among threads.
#
# A kernel describes its work in a struct (the job) and cuts it into numbered tasks. What a task
# computes never depends on which thread runs it, so any number of threads gives the same bits.

ctypedef void (*Worker)(void* job, Py_ssize_t first, Py_ssize_t last) noexcept nogil

cdef enum:
    # Work is counted in additions. Below this much, waking threads costs more than it saves.
    PARALLEL_WORK = 65536

cdef int thread_count = default_thread_count()
cdef bint forked = False
cdef double paused_until = 0


def set_num_threads(int count):
    global thread_count
    thread_count = count


def get_num_threads():
    return 1 if forked else thread_count


def pause_threads(double seconds):
    """Keep the kernels on one thread for a while, to leave the cores to another library."""
    global paused_until
    paused_until = monotonic() + seconds


def _after_fork():
    # A child inherits OpenMP's list of threads but not the threads, and would wait for ever.
    global forked
    forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


cdef int threads_for(double work) except -1:
    if work < PARALLEL_WORK or forked or monotonic() < paused_until:
        return 1
    return thread_count


cdef int run_tasks(Worker worker, void* job, Py_ssize_t tasks, double work) except -1:
    """Run tasks 0 to `tasks` - 1, giving each thread one range of them."""
    cdef int threads = threads_for(work)
    if work < PARALLEL_WORK:
        worker(job, 0, tasks)  # too brief to be worth giving up the GIL
    else:
        with nogil:
            share_out(worker, job, tasks, threads)
    return 0


cdef void share_out(Worker worker, void* job, Py_ssize_t tasks, int threads) noexcept nogil:
    cdef Py_ssize_t share = ceil_div(tasks, threads)
    cdef Py_ssize_t first
    if share == tasks:
        worker(job, 0, tasks)  # prange costs over a microsecond, even on one thread
        return
    # The team is always the same size, since OpenMP ends and restarts threads to resize it.
    for first in prange(0, tasks, share, num_threads=threads, schedule="static"):
        worker(job, first, min(first + share, tasks))
