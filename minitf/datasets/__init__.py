"""Small data sets to learn on."""

from minitf.datasets.handwriting import Dataset, digits
from minitf.datasets.idx import read_idx
from minitf.support.javascript import javascript_module as _javascript_module

__all__ = ["Dataset", "digits", "read_idx"]

_javascript_module(__name__)
