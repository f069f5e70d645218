"""Ops on symbolic tensors. Each call becomes a layer that holds the op's name and its arguments."""
