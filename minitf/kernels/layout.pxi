# Reading strided memory as if it were flat.
#
# Compilers vectorise loops over adjacent elements, so those are the only loops that the kernels
# have. `read` finds them a block of adjacent elements: in place if it can, or else as a copy
# small enough to stay in the first-level cache.

cdef extern from "platform.h" nogil:
    void prefetch(const char* address)

cdef enum:
    BLOCK = 1024  # elements
    PREFETCHED_SIZE = 65536  # elements. Anything smaller is likely to be in the cache already
    LOOK_AHEAD = 1024  # elements
    MAX_RANK = 64  # enough for any shape: 64 axes longer than 1 would hold 2**64 elements
    SHORT_ROW = 8  # a loop this short spends longer on starting than on running

cdef struct Layout:
    char* data  # the first element
    Py_ssize_t itemsize
    Py_ssize_t size
    int rank
    Py_ssize_t[MAX_RANK] shape
    Py_ssize_t[MAX_RANK] strides

# Rows and columns anywhere in memory. Steps count elements.
cdef struct Matrix:
    char* data
    Py_ssize_t row_step
    Py_ssize_t column_step


cdef inline void clear_axes(Layout* layout) noexcept nogil:
    """Leave one element. It has an axis of length 1, so that there is always a last axis."""
    layout.size = layout.rank = layout.shape[0] = layout.strides[0] = 1


cdef inline void add_axis(Layout* layout, Py_ssize_t length, Py_ssize_t stride) noexcept nogil:
    """Append an axis, merging it with the last if together they step evenly through memory."""
    cdef int last = layout.rank - 1
    if length == 1:
        return
    if layout.size == 1 or layout.strides[last] == length * stride:
        layout.shape[last] *= length
        layout.strides[last] = stride
    else:
        layout.shape[last + 1] = length
        layout.strides[last + 1] = stride
        layout.rank += 1
    layout.size *= length


cdef int start_layout(Layout* layout, Operand x) except -1:
    """Point `layout` at the first element of `x`."""
    layout.itemsize = cnp.PyArray_ITEMSIZE(x.storage)
    layout.data = first_element(x)
    clear_axes(layout)
    return 0


cdef int describe(Layout* layout, Operand x) except -1:
    """Fill in `layout` from `x`, which is not empty and has passed `size_of`."""
    cdef tuple shape = x.shape, strides = x.strides
    start_layout(layout, x)
    for axis in range(len(shape)):
        add_axis(layout, shape[axis], strides[axis])
    return 0


cdef inline Py_ssize_t distance(const Layout* layout, Py_ssize_t index) noexcept nogil:
    """In bytes, from the first element to the one that comes `index`th in row-major order."""
    cdef Py_ssize_t position = 0
    cdef int axis
    for axis in range(layout.rank - 1, 0, -1):
        position += index % layout.shape[axis] * layout.strides[axis]
        index //= layout.shape[axis]
    return (position + index * layout.strides[0]) * layout.itemsize


cdef inline char* address(const Layout* layout, Py_ssize_t index) noexcept nogil:
    return layout.data + distance(layout, index)


cdef inline Py_ssize_t period(const Layout* layout) noexcept nogil:
    """After how many elements the layout repeats itself. Broadcasting makes that early."""
    return layout.size // layout.shape[0] if layout.strides[0] == 0 else layout.size


# A copy cares only for the width of an element.
ctypedef fused word:
    uint8_t
    uint32_t
    uint64_t


cdef inline void copy_row(
    word* target, Py_ssize_t target_step, const word* source, Py_ssize_t step, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i
    cdef word value = source[0]
    if target_step == 1 and step == 1:
        for i in range(n):
            target[i] = source[i]
    elif target_step == 1 and step == 0:
        for i in range(n):
            target[i] = value
    else:
        for i in range(n):
            target[i * target_step] = source[i * step]


cdef void copy_words(
    word* first, Matrix target, Matrix source, Py_ssize_t rows, Py_ssize_t columns
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(rows):
        copy_row(
            first + row * target.row_step, target.column_step,
            <word*>source.data + row * source.row_step, source.column_step, columns,
        )


cdef inline Matrix transposed(Matrix matrix) noexcept nogil:
    return Matrix(matrix.data, matrix.column_step, matrix.row_step)


cdef void copy_matrix(
    Matrix target, Matrix source, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t itemsize
) noexcept nogil:
    if columns < SHORT_ROW and columns < rows:
        target, source, rows, columns = transposed(target), transposed(source), columns, rows
    if itemsize == 4:
        copy_words(<uint32_t*>target.data, target, source, rows, columns)
    elif itemsize == 8:
        copy_words(<uint64_t*>target.data, target, source, rows, columns)
    else:
        copy_words(<uint8_t*>target.data, target, source, rows, columns)


cdef inline void move_rows(
    char* target, Py_ssize_t target_step, const char* source, Py_ssize_t source_step,
    Py_ssize_t rows, Py_ssize_t length, Py_ssize_t move,
) noexcept nogil:
    cdef Py_ssize_t row, done, last = length - move
    for row in range(rows):
        memcpy(target + row * target_step, source + row * source_step, move)
        done = move
        while done < last:
            memcpy(target + row * target_step + done, source + row * source_step + done, move)
            done += move
        # The last move may overlap the one before it.
        memcpy(target + row * target_step + last, source + row * source_step + last, move)


cdef inline void copy_rows(
    char* target, Py_ssize_t target_step, const char* source, Py_ssize_t source_step,
    Py_ssize_t rows, Py_ssize_t length,
) noexcept nogil:
    """Copy short rows of 4 bytes or more. All counts but `rows` are in bytes.

    A memcpy of a constant size is an instruction or two, where any other is a library call.
    """
    if length >= 32:
        move_rows(target, target_step, source, source_step, rows, length, 32)
    elif length >= 16:
        move_rows(target, target_step, source, source_step, rows, length, 16)
    elif length >= 8:
        move_rows(target, target_step, source, source_step, rows, length, 8)
    else:
        move_rows(target, target_step, source, source_step, rows, length, 4)


cdef enum Direction:
    TO_BUFFER
    FROM_BUFFER


cdef void transfer(
    const Layout* layout, char* data, Py_ssize_t start, Py_ssize_t n, char* buffer,
    Direction direction,
) noexcept nogil:
    """Copy elements `start` to `start + n - 1` of `data`, in as many whole rows as there are."""
    cdef int last = layout.rank - 1, above = max(last - 1, 0)
    cdef Py_ssize_t width = layout.shape[last], height = layout.shape[above]
    cdef Py_ssize_t rows, columns
    cdef Matrix strided, flat
    while n > 0:
        rows, columns = 1, min(n, width - start % width)
        if columns == width:
            rows = min(n // width, height - start // width % height)
        strided.data = data + distance(layout, start)
        strided.row_step, strided.column_step = layout.strides[above], layout.strides[last]
        flat = Matrix(buffer, columns, 1)
        if direction == TO_BUFFER:
            copy_matrix(flat, strided, rows, columns, layout.itemsize)
        else:
            copy_matrix(strided, flat, rows, columns, layout.itemsize)
        buffer += rows * columns * layout.itemsize
        start += rows * columns
        n -= rows * columns


cdef inline bint is_adjacent(const Layout* layout, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    cdef int last = layout.rank - 1
    if layout.strides[last] != 1:
        return False
    return last == 0 or start % layout.shape[last] + n <= layout.shape[last]


cdef inline void* read(
    const Layout* layout, Py_ssize_t start, Py_ssize_t n, void* buffer
) noexcept nogil:
    """Elements `start` to `start + n - 1`, side by side: in place, or else copied to `buffer`."""
    if is_adjacent(layout, start, n):
        return address(layout, start)
    transfer(layout, layout.data, start, n, <char*>buffer, TO_BUFFER)
    return buffer
