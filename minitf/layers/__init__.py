"""Layers. Each class also answers to its snake_case name: `tf.layers.dense` is `Dense`."""

from types import ModuleType as _ModuleType

from minitf.layers.base.layer import Layer as Layer
from minitf.layers.catalog.affine import Dense as Dense
from minitf.layers.catalog.cells import *
from minitf.layers.catalog.convolutional import *
from minitf.layers.catalog.depthwise import *
from minitf.layers.catalog.framing import *
from minitf.layers.catalog.merging import *
from minitf.layers.catalog.noise import *
from minitf.layers.catalog.nonlinear import *
from minitf.layers.catalog.normalization import *
from minitf.layers.catalog.pooling import *
from minitf.layers.catalog.recurrent import *
from minitf.layers.catalog.reshaping import *
from minitf.layers.catalog.sequences import *
from minitf.layers.catalog.wrappers import *
from minitf.layers.models.network import InputLayer as InputLayer
from minitf.layers.models.network import input as input
from minitf.support.javascript import javascript_module as _javascript_module

dense = Dense
input_layer = InputLayer

_javascript_module(__name__)


def __dir__() -> list[str]:
    """Importing a subpackage makes it an attribute of this one, but it is not a public name."""
    return [name for name, value in globals().items() if not isinstance(value, _ModuleType)]
