"""The textbook: tensors, primitives and both modes of automatic differentiation.

Read `layout`, `tensor`, `recorders`, `primitive`, `tape`, `gradients` and `forward_mode`, in
that order. The other modules support those.
"""
