"""Keras's own files: .h5, .keras, and weights alone.

`hdf5` takes the arrays out of a file, and `loading` has `io/layered` assemble the model. Its
weights are then put in place by `lists` or by `trees`, one for each of Keras's two layouts.
"""
