"""Loss functions."""

from minitf.layers.settings.crossentropies import BinaryCrossentropy as BinaryCrossentropy
from minitf.layers.settings.crossentropies import CategoricalCrossentropy as CategoricalCrossentropy
from minitf.layers.settings.crossentropies import (
    SparseCategoricalCrossentropy as SparseCategoricalCrossentropy,
)
from minitf.layers.settings.losses import binary_crossentropy as binary_crossentropy
from minitf.layers.settings.losses import categorical_crossentropy as categorical_crossentropy
from minitf.layers.settings.losses import (
    sparse_categorical_crossentropy as sparse_categorical_crossentropy,
)
from minitf.ops.nn.losses import *
from minitf.support.dispatch import accept_symbolic as _accept_symbolic
from minitf.support.javascript import javascript_module as _javascript_module

_accept_symbolic(__name__)
_javascript_module(__name__)
