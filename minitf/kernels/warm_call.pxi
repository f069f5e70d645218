# A jitted function's commonest call: on plain tensors like the last ones, and perhaps the very
# same objects, such as a model, with nothing changed.
#
# `Jitted.call` gives the same answer. But its Python takes longer than a small program does.


@cython.final
cdef class WarmCall:
    cdef tuple expected, readers, values
    cdef list read, written
    cdef object masked_ids, fill
    cdef Executable executable
    cdef readonly Py_ssize_t successes

    def __init__(self, expected, masked_ids, readers, values, executable, read, written, fill):
        self.expected = tuple(expected)  # for each argument, a layout or a weak reference
        # Most readers are `partial(getattr, owner, name)`, which is quicker done than called.
        self.readers = tuple([
            each.args if getattr(each, "func", None) is builtins.getattr else each
            for each in readers
        ])
        self.values, self.masked_ids, self.fill = tuple(values), masked_ids, fill
        self.executable, self.read, self.written = executable, read, written

    def run(self, tuple args):
        """The function's result, or NotImplemented, and then nothing has changed."""
        try:
            tensors = self.tensors_in(args)
            if tensors is None or not self.is_current():
                return NotImplemented
            results, storages = self.executable.run(tensors + self.read, None)
        except Exception:
            return NotImplemented
        for variable, storage in zip(self.written, <list>storages):
            PyObject_GenericSetAttr(variable, "storage", storage)
        self.successes += 1
        return self.fill(iter(results))

    cdef list tensors_in(self, tuple args):
        """None unless the arguments are as expected."""
        cdef tuple layout
        cdef list tensors = []
        if len(args) != len(self.expected):
            return None
        for x, expected in zip(args, self.expected):
            if type(expected) is not tuple:
                if x is None or x is not expected():
                    return None
                continue
            layout = expected
            if type(x) is not layout[0] or (self.masked_ids and id(x) in self.masked_ids):
                return None
            if x.shape != layout[1] or x.strides != layout[2] or x.dtype is not layout[3]:
                return None
            tensors.append(x)
        return tensors

    cdef bint is_current(self) except -1:
        cdef Py_ssize_t i
        for i in range(len(self.readers)):
            reader = self.readers[i]
            if type(reader) is tuple:
                now = getattr((<tuple>reader)[0], (<tuple>reader)[1])
            else:
                now = reader()
            if now is not self.values[i]:
                return False
        return True
