"""Frozen TensorFlow graphs, as the TensorFlow.js converter writes them.

`nodes` checks each node against the `table` of ops, whose rows are in the files named `*_ops`.
`reading` makes a `Graph` of them.
"""
