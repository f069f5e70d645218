"""Ops on batches of images, and on boxes within them."""

from minitf.ops.image.boxes import *
from minitf.ops.image.colour import *
from minitf.ops.image.resizing import *
from minitf.ops.image.warping import *
from minitf.support.dispatch import accept_symbolic as _accept_symbolic
from minitf.support.javascript import javascript_module as _javascript_module

_accept_symbolic(__name__)
_javascript_module(__name__)
