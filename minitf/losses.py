"""Loss functions."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.ops.losses import *

_javascript_module(__name__)
