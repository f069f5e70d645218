"""Code for `fit` to run along the way."""

from minitf.layers.training.callbacks import Callback as Callback
from minitf.layers.training.callbacks import EarlyStopping as EarlyStopping
from minitf.layers.training.history import History as History
from minitf.support.javascript import javascript_module as _javascript_module

early_stopping = EarlyStopping

_javascript_module(__name__)
