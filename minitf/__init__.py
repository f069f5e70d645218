"""minitf: the core of TensorFlow.js, in Python that a student can read.

>>> import minitf as tf
>>> tf.grad(lambda x: x * x)(3.0)
Tensor(6., dtype=float32)
"""

import typing as _typing

from minitf.autodiff.checkpointing import *
from minitf.autodiff.custom import custom_grad as custom_grad
from minitf.autodiff.custom import primitive as primitive
from minitf.autodiff.gradcheck import gradcheck as gradcheck
from minitf.autodiff.gradient_tape import GradientTape as GradientTape
from minitf.autodiff.variable_grads import variable_grads as variable_grads
from minitf.backends import dtype_names as _dtype_names
from minitf.backends import get_backend as get_backend
from minitf.backends import get_num_threads as get_num_threads
from minitf.backends import set_backend as set_backend
from minitf.backends import set_num_threads as set_num_threads
from minitf.backends.dtype_names import complex64 as complex64
from minitf.backends.dtype_names import float32 as float32
from minitf.backends.dtype_names import float64 as float64
from minitf.backends.dtype_names import int32 as int32
from minitf.backends.dtype_names import int64 as int64
from minitf.core import methods as _methods
from minitf.core.dtypes import default_dtype as default_dtype
from minitf.core.forward_mode import jvp as jvp
from minitf.core.gradients import *
from minitf.core.tensor import Tensor as Tensor
from minitf.core.variable import Variable as Variable
from minitf.ops.compat.deprecated import *
from minitf.ops.compat.ranked import *
from minitf.ops.compat.strict import *
from minitf.ops.indexing.gathering import *
from minitf.ops.indexing.masking import *
from minitf.ops.indexing.scans import *
from minitf.ops.indexing.scattering import *
from minitf.ops.indexing.searching import *
from minitf.ops.indexing.segments import *
from minitf.ops.indexing.sorting import *
from minitf.ops.indexing.strided_slice import *
from minitf.ops.linalg.contraction import *
from minitf.ops.linalg.norms import *
from minitf.ops.linalg.products import *
from minitf.ops.math.arithmetic import *
from minitf.ops.math.casting import *
from minitf.ops.math.comparison import *
from minitf.ops.math.complex_numbers import *
from minitf.ops.math.gamma import *
from minitf.ops.math.reductions import *
from minitf.ops.math.rounding import *
from minitf.ops.math.spread import *
from minitf.ops.math.unary import *
from minitf.ops.nn.activations import *
from minitf.ops.nn.attention import *
from minitf.ops.nn.averaging import *
from minitf.ops.nn.convolution import *
from minitf.ops.nn.dropout import *
from minitf.ops.nn.local_response import *
from minitf.ops.nn.losses import Reduction as Reduction
from minitf.ops.nn.normalization import *
from minitf.ops.nn.pooling import *
from minitf.ops.nn.probabilities import *
from minitf.ops.nn.recurrent import *
from minitf.ops.ragged.ragged import *
from minitf.ops.random.distributions import *
from minitf.ops.random.sampling import *
from minitf.ops.shape.blocks import *
from minitf.ops.shape.buffer import TensorBuffer as TensorBuffer
from minitf.ops.shape.constructors import *
from minitf.ops.shape.creation import *
from minitf.ops.shape.grids import *
from minitf.ops.shape.joining import *
from minitf.ops.shape.padding import *
from minitf.ops.shape.shapes import *
from minitf.ops.shape.slicing import *
from minitf.ops.shape.triangles import *
from minitf.ops.signal.spectral import *
from minitf.ops.signal.tapers import *
from minitf.runtime.debugging import *
from minitf.runtime.memory import *
from minitf.runtime.printing import *
from minitf.runtime.profiling import *
from minitf.support import dispatch as _dispatch
from minitf.support import lazy as _lazy
from minitf.support import supplied as _supplied
from minitf.train import AdadeltaOptimizer as AdadeltaOptimizer
from minitf.train import AdagradOptimizer as AdagradOptimizer
from minitf.train import AdamaxOptimizer as AdamaxOptimizer
from minitf.train import AdamOptimizer as AdamOptimizer
from minitf.train import AdamWOptimizer as AdamWOptimizer
from minitf.train import MomentumOptimizer as MomentumOptimizer
from minitf.train import NadamOptimizer as NadamOptimizer
from minitf.train import Optimizer as Optimizer
from minitf.train import RMSPropOptimizer as RMSPropOptimizer
from minitf.train import SGDOptimizer as SGDOptimizer

if _typing.TYPE_CHECKING:
    from minitf import callbacks as callbacks
    from minitf import constraints as constraints
    from minitf import datasets as datasets
    from minitf import fused as fused
    from minitf import image as image
    from minitf import initializers as initializers
    from minitf import io as io
    from minitf import layers as layers
    from minitf import linalg as linalg
    from minitf import losses as losses
    from minitf import math as math
    from minitf import metrics as metrics
    from minitf import regularizers as regularizers
    from minitf import signal as signal
    from minitf import sparse as sparse
    from minitf import spectral as spectral
    from minitf import string as string
    from minitf import train as train
    from minitf.codegen.exporting import export as export
    from minitf.io.graph_model import GraphModel as GraphModel
    from minitf.io.loading import load_graph_model as load_graph_model
    from minitf.io.loading import load_layers_model as load_layers_model
    from minitf.io.loading import load_model as load_model
    from minitf.layers.base.symbolic import SymbolicTensor as SymbolicTensor
    from minitf.layers.models.model import Model as Model
    from minitf.layers.models.model import model as model
    from minitf.layers.models.network import input as input
    from minitf.layers.models.sequential import Sequential as Sequential
    from minitf.layers.models.sequential import sequential as sequential
    from minitf.program.jacobians import hessian as hessian
    from minitf.program.jacobians import jacobian as jacobian
    from minitf.program.jit import jit as jit
    from minitf.program.vmap import vmap as vmap
    from minitf.visual.explanation import explain as explain
    from minitf.visual.grids.broadcast_pictures import explain_broadcast as explain_broadcast
    from minitf.visual.grids.layout_pictures import explain_layout as explain_layout
    from minitf.visual.traced_program import trace as trace

__version__ = "0.1.0"
bool = _dtype_names.bool_
newaxis = None

_dispatch.accept_symbolic(__name__)
_methods.bind(Tensor)
_supplied.homes["apply_op"] = "minitf.layers.operations.layer"
_supplied.homes["save_model"] = "minitf.io.saving"
_supplied.homes["save_model_weights"] = "minitf.io.model_weights"
_supplied.homes["load_model_weights"] = "minitf.io.model_weights"
_supplied.homes["tensor_html"] = "minitf.visual.grids.tensor_view"
_lazy.load_on_first_use(
    __name__,
    namespaces=[
        "callbacks",
        "constraints",
        "datasets",
        "fused",
        "image",
        "initializers",
        "io",
        "layers",
        "linalg",
        "losses",
        "math",
        "metrics",
        "regularizers",
        "signal",
        "sparse",
        "spectral",
        "string",
        "train",
    ],
    homes={
        "input": "minitf.layers.models.network",
        "model": "minitf.layers.models.model",
        "Model": "minitf.layers.models.model",
        "sequential": "minitf.layers.models.sequential",
        "Sequential": "minitf.layers.models.sequential",
        "SymbolicTensor": "minitf.layers.base.symbolic",
        "load_model": "minitf.io.loading",
        "load_layers_model": "minitf.io.loading",
        "load_graph_model": "minitf.io.loading",
        "GraphModel": "minitf.io.graph_model",
        "jit": "minitf.program.jit",
        "vmap": "minitf.program.vmap",
        "jacobian": "minitf.program.jacobians",
        "hessian": "minitf.program.jacobians",
        "export": "minitf.codegen.exporting",
        "explain": "minitf.visual.explanation",
        "explain_broadcast": "minitf.visual.grids.broadcast_pictures",
        "explain_layout": "minitf.visual.grids.layout_pictures",
        "trace": "minitf.visual.traced_program",
    },
)
