"""Files of named tensors. For whole models, see `tf.load_model` and `Model.save`."""

from minitf.io.dictionaries import load_weights as load_weights
from minitf.io.dictionaries import save_weights as save_weights
from minitf.io.files import limits as limits
from minitf.support.javascript import javascript_module as _javascript_module

__all__ = ["load_weights", "save_weights"]

_javascript_module(__name__)


def __dir__() -> list[str]:
    """Importing a module of this package makes it an attribute, but it is not a public name."""
    return [*__all__, "limits"]
