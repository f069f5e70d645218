"""Plumbing that knows nothing of tensors, and that a reader of `core/` can pass over."""
