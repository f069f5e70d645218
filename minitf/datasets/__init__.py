"""Small data sets to learn on."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.datasets.handwriting import Dataset, digits

__all__ = ["Dataset", "digits"]

_javascript_module(__name__)
