"""Ops on batches of images, and on boxes within them."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.ops.boxes import *
from minitf.ops.colour import *
from minitf.ops.resizing import *
from minitf.ops.warping import *

_javascript_module(__name__)
