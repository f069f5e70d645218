"""Layers. Each class also answers to its snake_case name: `tf.layers.dense` is `Dense`."""

from minitf.layers.affine import Dense as Dense
from minitf.layers.base import Layer as Layer
from minitf.layers.cells import *
from minitf.layers.convolutional import *
from minitf.layers.depthwise import *
from minitf.layers.framing import *
from minitf.layers.merging import *
from minitf.layers.network import InputLayer as InputLayer
from minitf.layers.network import input as input
from minitf.layers.nonlinear import *
from minitf.layers.normalizing import *
from minitf.layers.pooling_layers import *
from minitf.layers.recurrent import *
from minitf.layers.regularization_layers import *
from minitf.layers.reshaping import *
from minitf.layers.sequences import *
from minitf.layers.wrappers import *
from minitf.support.javascript import javascript_module as _javascript_module

dense = Dense
input_layer = InputLayer

_javascript_module(__name__)
