"""Small data sets to learn on, and readers for your own."""

from minitf.datasets.folders import ImageFolder, image_folder
from minitf.datasets.handwriting import Dataset, digits
from minitf.datasets.idx import read_idx
from minitf.support.javascript import javascript_module as _javascript_module

__all__ = ["Dataset", "ImageFolder", "digits", "image_folder", "read_idx"]


def __dir__() -> list[str]:
    return __all__  # and not the files of this package, which are its attributes too


_javascript_module(__name__)
