"""Small data sets to learn on."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.datasets.handwriting import Dataset, digits
from minitf.datasets.idx import read_idx

__all__ = ["Dataset", "digits", "read_idx"]

_javascript_module(__name__)
