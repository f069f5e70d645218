"""The workloads as each library's users would write them.

Each module has `native(array)`, `KERNELS` (functions of native arrays, by name), and `training`,
which returns a function that takes one step and returns the loss.
"""
