"""Frozen TensorFlow graphs, as the TensorFlow.js converter writes them.

`nodes` checks each node against the `table` of ops, whose rows are in the files named `*_ops`, and
`library` does so for the functions that they call. `linking` and `frames` turn them into the
runner's nodes, and `reading` makes a `Graph` of those.
"""
