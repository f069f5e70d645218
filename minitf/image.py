"""Ops on batches of images, and on boxes within them."""

from minitf.ops.boxes import *
from minitf.ops.colour import *
from minitf.ops.resizing import *
from minitf.ops.warping import *
from minitf.support.javascript import javascript_module as _javascript_module

_javascript_module(__name__)
