"""Layers joined into a graph, and the plan by which that graph runs."""
