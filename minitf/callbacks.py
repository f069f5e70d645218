"""Code for `fit` to run along the way."""

from minitf.layers.training.callbacks import Callback as Callback
from minitf.layers.training.history import History as History
from minitf.layers.training.monitoring import EarlyStopping as EarlyStopping
from minitf.layers.training.monitoring import ReduceLROnPlateau as ReduceLROnPlateau
from minitf.layers.training.recording import CSVLogger as CSVLogger
from minitf.layers.training.recording import ModelCheckpoint as ModelCheckpoint
from minitf.support.javascript import javascript_module as _javascript_module

csv_logger = CSVLogger
early_stopping = EarlyStopping
model_checkpoint = ModelCheckpoint
reduce_lr_on_plateau = ReduceLROnPlateau

_javascript_module(__name__)
