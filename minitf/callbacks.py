"""Code for `fit` to run along the way."""

from minitf.layers.history import History as History
from minitf.layers.hooks import Callback as Callback
from minitf.layers.hooks import EarlyStopping as EarlyStopping
from minitf.support.javascript import javascript_module as _javascript_module

early_stopping = EarlyStopping

_javascript_module(__name__)
