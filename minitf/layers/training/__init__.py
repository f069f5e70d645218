"""What `compile`, `fit` and `evaluate` do."""
