"""The first values of weights. Each class also answers to its snake_case name."""

from minitf.layers.initializing import Constant as Constant
from minitf.layers.initializing import GlorotNormal as GlorotNormal
from minitf.layers.initializing import GlorotUniform as GlorotUniform
from minitf.layers.initializing import HeNormal as HeNormal
from minitf.layers.initializing import HeUniform as HeUniform
from minitf.layers.initializing import Identity as Identity
from minitf.layers.initializing import Initializer as Initializer
from minitf.layers.initializing import LecunNormal as LecunNormal
from minitf.layers.initializing import LecunUniform as LecunUniform
from minitf.layers.initializing import Ones as Ones
from minitf.layers.initializing import Orthogonal as Orthogonal
from minitf.layers.initializing import RandomNormal as RandomNormal
from minitf.layers.initializing import RandomUniform as RandomUniform
from minitf.layers.initializing import TruncatedNormal as TruncatedNormal
from minitf.layers.initializing import VarianceScaling as VarianceScaling
from minitf.layers.initializing import Zeros as Zeros
from minitf.support.javascript import javascript_module as _javascript_module

zeros = Zeros
ones = Ones
constant = Constant
identity = Identity
random_uniform = RandomUniform
random_normal = RandomNormal
truncated_normal = TruncatedNormal
variance_scaling = VarianceScaling
glorot_uniform = GlorotUniform
glorot_normal = GlorotNormal
he_uniform = HeUniform
he_normal = HeNormal
lecun_uniform = LecunUniform
lecun_normal = LecunNormal
orthogonal = Orthogonal

_javascript_module(__name__)
