"""Code for `fit` to run along the way."""

from minitf.core.javascript import javascript_module as _javascript_module
from minitf.layers.history import History as History
from minitf.layers.hooks import Callback as Callback
from minitf.layers.hooks import EarlyStopping as EarlyStopping

early_stopping = EarlyStopping

_javascript_module(__name__)
