"""Tensors as grids of cells: their values, their strides, and how they broadcast."""
